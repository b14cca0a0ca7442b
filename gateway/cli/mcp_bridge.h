/* Carries one message of a stdio client to the gateway's /mcp, and what comes back to stdout. */
#pragma once

#include <stdatomic.h>

#include "gateway/cli/client.h"

#define MCP_BRIDGE_LABEL_LIMIT 128

/* What a handshake settled, to be repeated with each later message. Empty before one. */
struct mcp_bridge_session {
    char id[MCP_BRIDGE_LABEL_LIMIT + 1];
    char version[MCP_BRIDGE_LABEL_LIMIT + 1];
};

/* One message on its way to the gateway. */
struct mcp_bridge_relay {
    const struct client *client; /* borrowed for its token */
    const char *url;             /* borrowed: that of /mcp, with its query */
    struct mcp_bridge_session session;
    struct buffer line;
    json_t *message;          /* the line; NULL if it is not JSON, which the gateway will say */
    atomic_bool is_abandoned; /* hang up, and print no more */
};

/* Blocks. A request gets its response even if the gateway gives none. May update `session`. */
void mcp_bridge_carry(struct mcp_bridge_relay *relay);

/* Prints a message on one line. Any thread may. NULL is skipped. */
void mcp_bridge_print(const json_t *message);
