/* Which results a later step of a plan must not trust. Shared with `audit verify`. */
#pragma once

#include "approvals/model/action.h"

/* Whether what the action gave came from the network or an upstream server, or was fed by that. */
bool untrusted_result(const struct action *action);

/* Whether a call may have left such data in its interpreter. */
bool untrusted_state(const struct action *call);
