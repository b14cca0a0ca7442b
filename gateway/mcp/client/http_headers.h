/* The headers of a request to an MCP server over HTTP. */
#pragma once

#include "gateway/mcp/client/connection.h"

/* Appends a line for each. `session` may be empty, and `message` and the tool's `schema` NULL. */
MUST_CHECK enum status mcp_http_headers_append(const struct mcp_connection *connection,
                                               const char *session, const json_t *message,
                                               const json_t *schema, struct buffer *headers,
                                               struct error *error);
