/* The MCP proxy: the servers of `mcp_servers`, whose tools appear as SERVER__TOOL. */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/config/state_dir.h"
#include "gateway/runtime/waiters.h"

/* The topic of gateway/runtime/waiters.h that changes whenever a server was asked for its tools. */
#define UPSTREAMS_TOPIC "upstreams"

struct upstreams;
struct upstream;

/*
 * Loads the definitions last logged. Before the writer, which rechecks actions. Free them after a
 * failure too.
 */
MUST_CHECK enum status upstreams_new(const struct state *state, struct upstreams **upstreams,
                                     struct error *error);

/* After the writer. Waits for no server. */
MUST_CHECK enum status upstreams_start(struct upstreams *upstreams, struct writer *writer,
                                       struct waiters *waiters, struct error *error);

/* After the runners, and before the writer. NULL is skipped, here and below. */
void upstreams_stop(struct upstreams *upstreams);

/* Once no other thread is left. */
void upstreams_free(struct upstreams *upstreams);

/* The server that SERVER__TOOL names, or NULL. `own_name` gets TOOL. */
struct upstream *upstreams_find(struct upstreams *upstreams, const char *tool,
                                const char **own_name);

/*
 * A new array of the definitions now known, each as its server gave it but for `name`, which is
 * SERVER__TOOL. Each has an object as `inputSchema`, and no optional field that clients would
 * refuse. Reads a cache, so any thread may call it.
 */
MUST_CHECK enum status upstreams_list_tools(struct upstreams *upstreams, json_t **tools,
                                            struct error *error);

/*
 * Just after the start, a first list may be on its way that would define this tool, or (with NULL)
 * that of a server without any. Then gives the clock_steady_ms() until which to wait for
 * UPSTREAMS_TOPIC; else 0.
 */
int64_t upstreams_first_list_due_ms(struct upstreams *upstreams, const char *tool);
