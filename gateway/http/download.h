/* Replies that are saved as files, whole or by `Range`. */
#pragma once

#include "gateway/http/request.h"

/* The bytes from `start` up to `end`, of `size`. */
struct download_range {
    int64_t start;
    int64_t end;
    int64_t size;
    bool is_partial; /* a range was asked for. It is empty if it starts past the end */
};

/* `header` is the value of `Range`, or NULL. STATUS_MALFORMED unless it is one range of bytes. */
MUST_CHECK enum status download_range_parse(const char *header, int64_t size,
                                            struct download_range *range, struct error *error);

/* Replies with 416. */
MUST_CHECK enum status download_refuse_range(struct request *request,
                                             const struct download_range *range,
                                             struct error *error);

/* After a reply with those bytes: gives it the code and the headers that say so. */
MUST_CHECK enum status download_mark_range(struct request *request,
                                           const struct download_range *range, struct error *error);

/* Appends the value of `Content-Disposition`. The name may be anybody's. */
void download_append_disposition(struct buffer *out, struct slice name);

/* After a reply: has it saved under `name`, and never run as a page. */
MUST_CHECK enum status download_mark(struct request *request, struct slice name,
                                     struct error *error);
