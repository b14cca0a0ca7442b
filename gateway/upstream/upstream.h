/* The MCP proxy: the servers of `mcp_servers`, whose tools appear as SERVER__TOOL. */
#pragma once

#include "gateway/gateway.h"

/*
 * A new array of the definitions now known, each as its server gave it but for `name`, which is
 * SERVER__TOOL. Each has an object as `inputSchema`. Reads a cache, so any thread may call it.
 */
MUST_CHECK enum status upstreams_list_tools(const struct gateway *gateway, json_t **tools,
                                            struct error *error);
