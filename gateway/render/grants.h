/* Standing grants as JSON. */
#pragma once

#include "approvals/ledger/ledger.h"

/* Adds each of the agent's grants that has not ended to one array. `suspended` may be NULL. */
MUST_CHECK enum status render_grants(const struct transaction *transaction,
                                     const struct principal *agent, json_t *live, json_t *suspended,
                                     struct error *error);
