/*
 * The part of the host log that lists requests to inspected hosts. For each one:
 *
 *   request_log_open()     once its method and URL are known, before the gateway is asked
 *   request_log_hold()     if it waits for people: give it as the `on_held` of the question
 *   request_log_send()     before any of it leaves
 *   request_log_close()    before the client sees the reply's head, or the refusal
 */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "base/url.h"

#define REQUEST_LOG_LIMIT 10000 /* different ones, between two readings */
#define REQUEST_LOG_TEXT_LIMIT (4 * MIB)
#define REQUEST_LOG_OPEN_LIMIT 1024

/* The method, URL, action and refusal, each with a NUL after it. */
#define REQUEST_TEXT_SIZE (URL_SIZE_LIMIT + 2 * KIB)

/* One that has no reply yet. */
struct open_request {
    atomic_uint version; /* odd while it changes */
    atomic_int stage;
    char action[64];
    char method[64];
    char url[URL_SIZE_LIMIT + 1];
};

struct closed_request {
    _Atomic int64_t last_ms; /* on the steady clock */
    atomic_uint count;       /* its top bit is set once it has been given */
    uint32_t hash;
    uint64_t text_at;
    uint32_t text_length;
    int status;
};

/* Two rings, whose positions only rise. What has been given is kept until its room is needed. */
struct request_log {
    _Atomic uint64_t first_kept;
    _Atomic uint64_t first_untold;
    _Atomic uint64_t end;
    uint64_t text_end;
    _Atomic uint64_t left_out; /* for lack of room, since the last reading */
    atomic_size_t open_count;  /* the most that there have been */
    struct closed_request closed[REQUEST_LOG_LIMIT];
    char text[REQUEST_LOG_TEXT_LIMIT];
    struct open_request open[REQUEST_LOG_OPEN_LIMIT];
};

/* NULL if too many are open, which is counted. The other calls take NULL too. */
struct open_request *request_log_open(struct request_log *log, const char *method, const char *url);

void request_log_hold(void *request, const char *action, const char *reason);

/* `action` may be NULL or empty, here and below. */
void request_log_send(struct open_request *request, const char *action);

struct request_end {
    int status; /* the server's; 0 if it gave none */
    const char *action;
    const char *refusal; /* why it was not sent, for the record and the agent; or NULL */
};

void request_log_close(struct request_log *log, struct open_request *request,
                       const struct request_end *end);

/* For a question that was no request: it is listed only while it waits. */
void request_log_forget(struct open_request *request);

/*
 * Puts `requests` and `requests_more` in `hosts`, if there are any: those that ended after
 * `since_ms` or have not been given, and those still open. Readers must take turns.
 */
MUST_CHECK enum status request_log_read(struct request_log *log, int64_t since_ms, bool tells,
                                        json_t *hosts, struct error *error);
