/* A request's body, on its way from the client: through memory, through a file, or straight on. */
#pragma once

#include "base/crypto.h"
#include "sandbox/egress/inspect/chunks.h"
#include "sandbox/egress/inspect/client_stream.h"
#include "sandbox/egress/inspect/request_head.h"

/* Begin with request_body_make(). */
struct request_body {
    struct buffer start; /* all of it, or one byte more than can stand in a question */
    bool is_read;        /* to its end, from the client */

    /* Private. */
    struct client_stream *stream;
    const struct request_head *head;
    struct chunks chunks;
    uint64_t read_bytes;
    uint64_t given_bytes;
    int file_fd; /* borrowed */
    int64_t stored_bytes;
    struct hash hash;
};

struct request_body request_body_make(struct client_stream *stream,
                                      const struct request_head *head);
void request_body_release(struct request_body *body);

MUST_CHECK enum status request_body_read_start(struct request_body *body, struct error *error);

/*
 * Writes all of it to an empty file, from which it is then given. STATUS_TOO_LARGE once the bodies
 * that this process has stored, and not released, are past the limit together.
 */
MUST_CHECK enum status request_body_spool(struct request_body *body, int file_fd,
                                          int64_t limit_bytes, struct error *error);

/* Puts `body`, or `body_sha256` and `body_bytes`, once it is read; nothing for an empty one. */
MUST_CHECK enum status request_body_describe(const struct request_body *body, json_t *args,
                                             struct error *error);

/* -1 if that is not known yet. */
int64_t request_body_size(const struct request_body *body);

/* Gives the next bytes, from the very first. None at the end. */
MUST_CHECK enum status request_body_give(struct request_body *body, char *room, size_t size,
                                         size_t *count, struct error *error);
