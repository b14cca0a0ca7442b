/* The index over who approved an action, or the one whose grant or plan covers it. */
#pragma once

#include "approvals/store/store.h"

MUST_CHECK enum status store_approver_add(struct store *store, const char *person,
                                          const char *action, struct error *error);

/* Gives an action the approvers of its plan or, if `plan` is NULL, of its grant's action. */
MUST_CHECK enum status store_approvers_inherit(struct store *store, const char *action,
                                               const char *plan, const char *grant,
                                               struct error *error);
