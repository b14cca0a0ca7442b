/*
 * Nobody approves their own work, and a draft holds the work of many calls. So whoever is barred
 * from a call that may have written to it is barred from its submissions too, until that work has
 * landed. The writer and the verifier both ask these of an action's newest record.
 */
#pragma once

#include "approvals/model/action.h"

/* Whether it starts or ends such a call. */
bool draft_barred_is_extended(const struct action *action);

/* If it says that the whole draft has landed: the record before which calls bar nobody. Else 0. */
int64_t draft_barred_lifted_before(const struct action *action);
