/*
 * A reply that is made piece by piece. It holds no thread, and the next piece is made only once the
 * client has taken the last, so a slow reader costs one piece of memory.
 */
#pragma once

#include "gateway/http/request.h"

/* A piece should end once it is this long. */
#define STREAM_PIECE_BYTES (32 * KIB)

/* Lives in the request's state. */
struct stream {
    struct buffer piece;
    bool has_ended; /* this piece is the last */

    /* If set, the next piece waits for this topic to change, or for the time. See waiters.h. */
    const char *topic;
    uint64_t version;
    int64_t until_ms;

    /* Borrowed, and sent as the last piece if the gateway stops during a wait. May be empty. */
    struct slice last_words;

    /* Its own. */
    struct request *request;
    request_step *fill;
    size_t sent_bytes;
};

/*
 * Replies with 200. `fill` runs on a worker to make each piece, which may be empty. If it fails,
 * the connection breaks, so that the client cannot take a part for the whole.
 */
MUST_CHECK enum status stream_start(struct request *request, struct stream *stream,
                                    const char *media_type, request_step *fill,
                                    struct error *error);

/* The same for `size` bytes, or MHD_SIZE_UNKNOWN, in pieces of up to half a megabyte. */
MUST_CHECK enum status stream_start_download(struct request *request, struct stream *stream,
                                             uint64_t size, const char *media_type,
                                             request_step *fill, struct error *error);
void stream_release(struct stream *stream);

/*
 * request_read() for `fill`. A stream can outlive its caller's token, session or role, so this
 * admits the request anew. The route must have no {parts}.
 */
MUST_CHECK enum status stream_read(struct request *request, struct transaction *transaction,
                                   struct error *error);
