/* MCP over a connection, in either generation of the protocol. */
#pragma once

#include "gateway/mcp/client/connection.h"

/*
 * Agrees on a version, and starts listening for changes. Some older servers die of being asked
 * for the modern protocol, so without `probes` that is tried second. `stop_fd` cuts it short.
 */
MUST_CHECK enum status session_begin(struct mcp_connection *connection, bool probes, int stop_fd,
                                     struct error *error);

/* Takes over `params`. MCP_REQUEST_ANSWERED leaves an object as the answer's `result`. */
void session_request(struct mcp_connection *connection, const char *method, json_t *params,
                     struct mcp_request *mcp_request);

/* A new array of what the server lists, from all pages, not yet scrubbed. */
MUST_CHECK enum status session_list_tools(struct mcp_connection *connection, int64_t until_ms,
                                          int stop_fd, json_t **tools, struct error *error);
