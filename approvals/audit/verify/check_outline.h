/* People are shown a large set's totals, commits and refs from its outline, which no digest binds.
 */
#pragma once

#include "approvals/model/action.h"

/* STATUS_CONFLICT unless it agrees with the set, where both are at hand. */
MUST_CHECK enum status check_outline(const struct action *action, struct error *error);
