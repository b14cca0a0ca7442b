/* Standing grants as JSON. */
#pragma once

#include "approvals/ledger/ledger.h"

/* Adds the agent's usable grants to the array. */
MUST_CHECK enum status render_grants(const struct transaction *transaction,
                                     const struct principal *agent, json_t *array,
                                     struct error *error);
