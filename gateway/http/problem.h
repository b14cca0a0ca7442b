/* Failures as RFC 9457 problem details. */
#pragma once

#include "gateway/http/request.h"

/* Replaces any reply with one for the request's status and error. False without memory. */
bool problem_reply(struct request *request);

/* For a code that no status stands for. */
MUST_CHECK enum status problem_reply_as(struct request *request, unsigned code, const char *detail,
                                        struct error *error);

/* The 503 for when no other reply can be made, so make it beforehand. NULL without memory. */
struct MHD_Response *problem_make_last_resort(void);
