/* One HTTP request to an MCP server, and the messages in its reply: JSON, or a stream of events. */
#pragma once

#include "gateway/mcp/client/connection.h"

#define MCP_HTTP_SESSION_SIZE 1024

struct mcp_http_transfer {
    /* Borrowed. */
    struct mcp_connection *connection;
    const char *method;
    const json_t *message; /* or NULL */
    const char *session;   /* empty: none */
    bool is_listening;     /* alerts the connection's owner once the stream is open */

    long status; /* 0 if no reply began */
    char new_session[MCP_HTTP_SESSION_SIZE];
};

/* Blocks until the message is answered, the reply ends, or the request may wait no longer. */
void mcp_http_transfer_run(struct mcp_http_transfer *transfer, struct mcp_request *mcp_request);
