/*
 * One HTTP request, as handlers see it.
 *
 * A handler is a step. It replies, or fails, which becomes a problem reply, or hands the request to
 * the writer, a worker or the waiters, and names the step that goes on afterwards. Steps run on
 * HTTP threads and must not block.
 */
#pragma once

#include <microhttpd.h>

#include "approvals/ledger/writer.h"
#include "approvals/model/action.h"
#include "base/log.h"
#include "gateway/auth/auth.h"
#include "gateway/http/connections.h"
#include "gateway/http/remote_address.h"
#include "gateway/runtime/waiters.h"
#include "gateway/runtime/workers.h"

#define REQUEST_MOST_PARAMETERS 3
#define REQUEST_PARAMETER_LIMIT 511

/* What the server works with. Does not change while it serves. */
struct http_parts {
    const struct config *config;
    const char *url; /* where people find the gateway, without a final slash */
    struct ledger *ledger;
    struct writer *writer;
    struct workers *workers;
    struct waiters *waiters;
    struct auth *auth;
    const struct route *routes;
    size_t route_count;
};

struct request;
typedef enum status request_step(struct request *request, struct error *error);

struct request {
    const struct http_parts *parts;
    const struct services *services; /* for the handlers; the server only passes it on */
    const struct route *route;
    char parameters[REQUEST_MOST_PARAMETERS][REQUEST_PARAMETER_LIMIT + 1]; /* the route's {parts} */
    struct buffer body;
    struct remote_address remote;
    char id[LOG_REQUEST_ID_LIMIT + 1];

    struct snapshot *snapshot;      /* as of the last request_read() */
    struct id caller_id;            /* empty on public routes */
    const struct principal *caller; /* within `snapshot` */
    enum policy_via via;
    struct session session; /* open if the caller came with its cookie */

    /* The record in which an admin was handed the caller's way in, by invite or new token; or 0. */
    int64_t issued_record;

    /* For a handler to keep between steps; released with the request. */
    json_t *json;
    struct action action;
    void *state;
    void (*release_state)(void *state);
    int64_t retry_after_ms;
    const char *worker_share; /* whose share of the workers it uses, if not its caller's */

    /* With ROUTE_STREAMS_BODY: gets each piece, in place of `body`, and keeps its own limit. */
    enum status (*take_body)(struct request *request, struct slice bytes, struct error *error);

    /* The server's own. */
    struct http_server *server;
    struct MHD_Connection *connection;
    struct http_connection *client;
    int64_t began_us;
    int64_t admitted_ms;
    size_t received_bytes;
    size_t kept_bytes; /* these two count against the quota until the request ends */
    size_t reply_bytes;
    struct quota *quota;
    request_step *next;
    request_step *work;
    bool is_paused;
    enum status status;
    struct error error;
    char allowed_methods[48];
    unsigned code;
    struct MHD_Response *response;
    struct waiter waiter;
    struct worker_task task;
    struct auth_lane *lane;
    enum status refusal; /* which a route's `refuse` is to log; its cause is in `error` */
    struct writer_command *command;
};

/* For the server: runs the next step and queues its reply, if there is one yet. */
enum MHD_Result request_proceed(struct request *request);

/* For a worker: runs `request->work`, with the request's id on the lines that it logs. */
MUST_CHECK enum status request_do_work(struct request *request, struct error *error);

void request_free(struct request *request);

/* Reading the request. Each of these two gives NULL for what is absent. */
const char *request_header(const struct request *request, const char *name);
const char *request_query(const struct request *request, const char *name);

/* A whole number within bounds; `number` keeps its value if the parameter is absent or empty. */
MUST_CHECK enum status request_query_integer(const struct request *request, const char *name,
                                             int64_t least, int64_t most, int64_t *number,
                                             struct error *error);

/* Content-Length, or 0. */
uint64_t request_declared_bytes(const struct request *request);

/* `from` and `to`. */
MUST_CHECK enum status request_query_range(const struct request *request, struct audit_range *range,
                                           struct error *error);

/* Parses the body into `request->json` and checks its fields. An empty body is an empty object. */
MUST_CHECK enum status request_parse(struct request *request, const struct json_field *fields,
                                     size_t count, struct error *error);

/* Allocates `request->state`, zeroed. `release`, which may be NULL, frees what it holds. */
MUST_CHECK void *request_make_state(struct request *request, size_t size, void (*release)(void *));

/*
 * Begins a read transaction, and brings `snapshot` and `caller` up to date with it. Fails if the
 * caller has been disabled, their token replaced or their session ended meanwhile.
 */
MUST_CHECK enum status request_read(struct request *request, struct transaction *transaction,
                                    struct error *error);

/* Replying. A NULL value is a failed allocation. */
MUST_CHECK enum status request_reply_json(struct request *request, unsigned code,
                                          const json_t *value, struct error *error);
MUST_CHECK enum status request_reply(struct request *request, unsigned code, const char *media_type,
                                     struct slice body, struct error *error);

/* A 200 whose body lasts as long as the process, and so is not copied. */
MUST_CHECK enum status request_reply_lasting(struct request *request, const char *media_type,
                                             struct slice body, struct error *error);

/* Takes over the response, which is NULL without memory. */
MUST_CHECK enum status request_reply_with(struct request *request, unsigned code,
                                          const char *media_type, struct MHD_Response *response,
                                          struct error *error);

/* Takes over the descriptor of a regular file, and offers it to be saved under `name`. */
MUST_CHECK enum status request_reply_file(struct request *request, int fd, const char *media_type,
                                          const char *name, struct error *error);

/* After a reply. */
MUST_CHECK enum status request_add_header(struct request *request, const char *name,
                                          const char *value, struct error *error);

/*
 * Handing over. After any of these has succeeded the step must return at once. `then` runs unless
 * what was handed over failed.
 */

/* `apply` gets the request as its context. */
MUST_CHECK enum status request_write(struct request *request, writer_step *apply,
                                     request_step *then, struct error *error);

/* `work` runs on a worker, where it may block, and may reply. `then` may be NULL if it does. */
MUST_CHECK enum status request_work(struct request *request, request_step *work, request_step *then,
                                    struct error *error);

/* See waiters.h. The topic must outlast the wait; the body does not. `request->waiter.is_over` says
 * how it ended. */
MUST_CHECK enum status request_wait(struct request *request, const char *topic, uint64_t version,
                                    int64_t until_ms, request_step *then, struct error *error);

/* For anything else: pause, then have request_resume() called with the request once, on any thread.
 */
MUST_CHECK enum status request_pause(struct request *request, request_step *then,
                                     struct error *error);
void request_resume(void *context, enum status status, const struct error *error);
