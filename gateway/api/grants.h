#pragma once

#include "gateway/http/request.h"

/* Adds the agent's usable grants to the array. */
MUST_CHECK enum status api_push_grants(const struct transaction *transaction,
                                       const struct principal *agent, json_t *array,
                                       struct error *error);
