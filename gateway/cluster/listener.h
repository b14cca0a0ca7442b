/* The other nodes, as this one knows them: by what they commit to the database. */
#pragma once

#include "gateway/gateway.h"

/* Before anything looks for a workspace. On SQLite there are no peers, and both do nothing. */
MUST_CHECK enum status peers_agree_on_workspaces(struct state *state, struct error *error);

/* A thread that passes their notices on to this node's waiters, couriers and writer. */
MUST_CHECK enum status peers_start(struct gateway *gateway, struct peers **peers,
                                   struct error *error);

/* While the writer is still there. NULL is skipped. */
void peers_stop(struct peers *peers);
