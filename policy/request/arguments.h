/* The arguments of an `http_request`, whether the agent or its code sends it. Private to policy/.
 */
#pragma once

#include "base/json.h"

/* Checks the method, the headers and the body, and brings the arguments into their one form. */
MUST_CHECK enum status request_settle(json_t *args, struct error *error);
