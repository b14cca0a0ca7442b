/*
 * The requests that wait for answers on one stream, and which of them an answer or an error ends.
 * The caller guards all of it with one lock.
 */
#pragma once

#include "base/json.h"

/* On its caller's stack. */
struct open_request {
    int64_t id;
    uint64_t place; /* in the order of sending, from 1 */
    int done_fd;
    bool may_be_unread; /* a parse error that named no request may have been about this one */
    bool is_over;
    json_t *answer;
    struct error flaw; /* if it is over without an answer */
    struct open_request *next;
};

struct open_requests {
    struct open_request *first;
    size_t abandoned_count; /* of requests that were given up, and may yet be answered */
    uint64_t last_sent;     /* these three are places */
    uint64_t last_answered;
    uint64_t last_abandoned;
    size_t unread_count; /* of the requests that may be unread, so many are */
};

void open_requests_add(struct open_requests *requests, struct open_request *request);

/* `is_lost`: it was sent, and has no answer. */
void open_requests_remove(struct open_requests *requests, struct open_request *request,
                          bool is_lost);

/*
 * Ends the request with this id and no other: with the message, which it moves, or the flaw. False
 * unless it answers a request, which may be one that was given up.
 */
bool open_requests_answer(struct open_requests *requests, int64_t id, json_t **message,
                          const struct error *flaw);

/* For a parse error that names no request. */
void open_requests_note_parse_error(struct open_requests *requests);

/* These signal `done_fd`, and end nothing. */
void open_requests_wake(const struct open_requests *requests, int64_t id);
void open_requests_wake_all(const struct open_requests *requests);
