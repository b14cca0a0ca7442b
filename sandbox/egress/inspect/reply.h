/* Makes the bytes that the client gets from a server's reply: scrubbed, and framed anew. No I/O. */
#pragma once

#include "base/http_client.h"
#include "base/scrub.h"
#include "sandbox/egress/inspect/request_head.h"

enum reply_framing {
    REPLY_NOT_BEGUN = 0,
    REPLY_BODILESS,
    REPLY_SIZED,
    REPLY_CHUNKED,
    REPLY_UNTIL_CLOSE,
};

/* Begin with reply_make(). */
struct reply {
    struct buffer out; /* for the caller to write and empty */
    enum reply_framing framing;

    /* Private. */
    struct scrub_stream scrubbing;
    struct buffer scrubbed;
};

/* The scrubber is borrowed, and NULL where there is no secret. With one, bodies come unpacked. */
struct reply reply_make(const struct scrubber *scrubber);
void reply_release(struct reply *reply);
#define AUTO_REPLY CLEANUP(reply_release)

bool reply_is_scrubbed(const struct reply *reply);

/* Fails, having made nothing, for a reply that cannot be passed on. */
MUST_CHECK enum status reply_begin(struct reply *reply, const struct request_head *request,
                                   const struct http_client_response *response, bool is_last,
                                   struct error *error);
MUST_CHECK enum status reply_add(struct reply *reply, struct slice bytes, struct error *error);

/* Not for one that broke off. */
MUST_CHECK enum status reply_end(struct reply *reply, struct error *error);
