/* The other nodes, as this one knows them: by what they commit to the database. */
#pragma once

#include "gateway/config/state_dir.h"
#include "gateway/notify/delivery_threads.h"
#include "gateway/runtime/waiters.h"

/* Those on this node who must hear what the others do. */
struct cluster_audience {
    struct writer *writer;
    struct waiters *waiters;
    struct delivery_threads *delivery_threads;
};

struct cluster_listener;

/* Starts a thread that passes the other nodes' notices on. On SQLite it does nothing. */
MUST_CHECK enum status cluster_listener_start(const struct state *state,
                                              struct cluster_audience audience,
                                              struct cluster_listener **listener,
                                              struct error *error);

/* While the writer is still there. NULL is skipped. */
void cluster_listener_stop(struct cluster_listener *listener);
