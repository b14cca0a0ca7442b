/* What the policy now in force says to a proxy's question, and whether that needs a record. */
#pragma once

#include "gateway/pipeline/requests/code_request.h"

/* For a worker, once the question has come whole. Sets the request's `verdict`. */
MUST_CHECK enum status code_request_decide(struct code_request *request, struct error *error);
