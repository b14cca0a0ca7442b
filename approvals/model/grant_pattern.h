/* The `match` from which an approver starts, to widen a grant beyond one action's arguments. */
#pragma once

#include "approvals/model/action.h"

/*
 * The narrowest conditions that cover the action and that a grant may have. Leaves NULL if there
 * are none, as for a command that sets a variable or redirects to a file.
 */
MUST_CHECK enum status grant_pattern_suggest(const struct action *action, json_t **match,
                                             struct error *error);
