/* One server while the gateway serves: a thread keeps its link up and its tools known. */
#pragma once

#include <pthread.h>

#include "gateway/gateway.h"
#include "gateway/mcp/client/connection.h"

struct upstream {
    struct gateway *gateway;
    struct link_owner owner;
    struct scrubber scrubber;
    struct string_list hidden;
    struct hash_text identity;
    int64_t first_list_due_ms;
    int stop_fd;
    pthread_t keeper;
    bool has_keeper;

    pthread_mutex_t lock; /* guards the rest, and is never held across I/O */
    pthread_cond_t wake;
    json_t *tools;      /* a set of definitions.h, and always in the log */
    struct link *link;  /* or NULL */
    struct error fault; /* why the last attempt failed; empty if it did not */

    /* Attempts to connect and list, counted. */
    int64_t begun;
    int64_t ended;
    int64_t wanted;
    int64_t retry_ms; /* before which none begins, on clock_steady_ms() */
    bool is_alerted;
    bool is_stopping;
};

/* The thread's body. The context of both of these is a struct upstream. */
void *keeper_main(void *context);

/* Fits `link_owner.alert`. */
void keeper_alert(void *context);

/* A new reference to the set. Does not block. */
json_t *keeper_tools(struct upstream *upstream);

/*
 * Waits, as long as the exchange allows, for a link that works, and holds it. With `afresh`, the
 * tools have been listed since this call. NULL, with the cause in the exchange, if there is none.
 */
struct link *keeper_await_link(struct upstream *upstream, bool afresh, struct exchange *exchange);
