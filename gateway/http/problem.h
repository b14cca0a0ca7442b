/* Failures as RFC 9457 problem details. */
#pragma once

#include "gateway/http/request.h"

/* Replaces any reply with one for the request's status and error. False without memory. */
bool problem_reply(struct request *request);

/* The 503 for when no other reply can be made, so make it beforehand. NULL without memory. */
struct MHD_Response *problem_make_last_resort(void);
