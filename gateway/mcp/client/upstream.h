/* The MCP proxy: the servers of `mcp_servers`, whose tools appear as SERVER__TOOL. */
#pragma once

#include "gateway/gateway.h"

/* The topic of gateway/runtime/waiters.h that changes whenever a server was asked for its tools. */
#define UPSTREAMS_TOPIC "upstreams"

/* Loads credentials, and the definitions last logged. Before the writer, which rechecks actions. */
MUST_CHECK enum status upstreams_prepare(struct gateway *gateway, struct error *error);

/* After the writer. Waits for no server. */
MUST_CHECK enum status upstreams_start(struct gateway *gateway, struct error *error);

/* After the runners, and before the writer. */
void upstreams_stop(struct gateway *gateway);

/* Once no other thread is left. */
void upstreams_free(struct gateway *gateway);

/*
 * A new array of the definitions now known, each as its server gave it but for `name`, which is
 * SERVER__TOOL. Each has an object as `inputSchema`, and no optional field that clients would
 * refuse. Reads a cache, so any thread may call it.
 */
MUST_CHECK enum status upstreams_list_tools(const struct gateway *gateway, json_t **tools,
                                            struct error *error);

/*
 * Just after the start, a first list may be on its way that would define this tool, or (with NULL)
 * that of a server without any. Then gives the clock_steady_ms() until which to wait for
 * UPSTREAMS_TOPIC; else 0.
 */
int64_t upstreams_first_list_due_ms(const struct gateway *gateway, const char *tool);
