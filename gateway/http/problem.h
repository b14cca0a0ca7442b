/* Failures as RFC 9457 problem details. */
#pragma once

#include "gateway/http/request.h"

/* Replaces any reply with one for the request's status and error. False without memory. */
bool problem_reply(struct request *request);
