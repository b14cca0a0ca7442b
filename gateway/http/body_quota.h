/* Large bodies, in and out, count against their caller's quota, with all strangers as one. */
#pragma once

#include "gateway/http/request.h"

/* Adds a piece to `request->body`. */
MUST_CHECK enum status body_quota_keep(struct request *request, struct slice bytes,
                                       struct error *error);

/* Frees `request->body`. */
void body_quota_release(struct request *request);

/* For a handler that keeps `request->json` while it waits: counts that in place of the body. */
MUST_CHECK enum status body_quota_keep_json(struct request *request, struct error *error);

/* Counts a reply, in place of any earlier one. */
MUST_CHECK enum status body_quota_count_reply(struct request *request, size_t bytes,
                                              struct error *error);

/* Gives back all that the request holds. */
void body_quota_end(struct request *request);
