/* One server while the gateway serves: a thread keeps its connection up and its tools known. */
#pragma once

#include <pthread.h>

#include "gateway/mcp/client/connection.h"
#include "gateway/mcp/client/upstream.h"

struct upstream {
    struct writer *writer;
    struct waiters *waiters;
    struct mcp_connection_owner owner;
    struct scrubber scrubber;
    struct string_list hidden;
    struct hash_text identity;
    int64_t first_list_due_ms;
    int64_t list_limit_ms;
    int stop_fd;
    pthread_t supervisor;
    bool has_supervisor;

    pthread_mutex_t lock; /* guards the rest, and is never held across I/O */
    pthread_cond_t wake;
    json_t *tools;                     /* a set of definitions.h, and always in the log */
    struct mcp_connection *connection; /* or NULL */
    struct error fault;                /* why the last attempt failed; empty if it did not */

    /* Attempts to connect and list, counted. */
    int64_t begun;
    int64_t ended;
    int64_t wanted;
    int64_t retry_ms; /* before which none begins, on clock_steady_ms() */
    bool is_alerted;
    bool is_stopping;
};

/* The thread's body. The context of both of these is a struct upstream. */
void *supervisor_main(void *context);

/* Fits `mcp_connection_owner.alert`. */
void supervisor_alert(void *context);

/* A new reference to the set. Does not block. */
json_t *supervisor_tools(struct upstream *upstream);

/*
 * Waits, as long as the request allows, for a connection that works, and holds it. With `afresh`,
 * the tools have been listed since this call. NULL, with the cause in the request, if there is
 * none.
 */
struct mcp_connection *supervisor_await_connection(struct upstream *upstream, bool afresh,
                                                   struct mcp_request *mcp_request);
