/* What an agent may do, for GET /v1/me and for the MCP tool that says the same. */
#pragma once

#include "gateway/http/request.h"

/* After request_read(), for a caller that is an agent. Release `me` after a failure too. */
MUST_CHECK enum status api_describe_permissions(const struct request *request,
                                                const struct transaction *transaction, json_t **me,
                                                struct error *error);
