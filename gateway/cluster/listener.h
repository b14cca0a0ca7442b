/* The other nodes, as this one knows them: by what they commit to the database. */
#pragma once

#include "gateway/gateway.h"

/* Before anything looks for a workspace. On SQLite there are no peers, and both do nothing. */
MUST_CHECK enum status cluster_agree_on_workspaces(struct state *state, struct error *error);

/* A thread that passes their notices on to this node's waiters, delivery threads and writer. */
MUST_CHECK enum status cluster_listener_start(struct gateway *gateway,
                                              struct cluster_listener **cluster_listener,
                                              struct error *error);

/* While the writer is still there. NULL is skipped. */
void cluster_listener_stop(struct cluster_listener *cluster_listener);
