/* What the MCP server and its stdio bridge both know of JSON-RPC and of MCP's revisions. */
#pragma once

#include "base/json.h"

#define MCP_MODERN_VERSION "2026-07-28"
#define MCP_BATCH_VERSION "2025-03-26" /* the only one with batches, and the default */

#define MCP_META_VERSION "io.modelcontextprotocol/protocolVersion"
#define MCP_META_CAPABILITIES "io.modelcontextprotocol/clientCapabilities"
#define MCP_META_SERVER "io.modelcontextprotocol/serverInfo"
#define MCP_TASKS "io.modelcontextprotocol/tasks"

#define MCP_HEADER_VERSION "MCP-Protocol-Version"
#define MCP_HEADER_SESSION "Mcp-Session-Id"
#define MCP_HEADER_METHOD "Mcp-Method"
#define MCP_HEADER_NAME "Mcp-Name"

#define MCP_QUERY_REQUESTER "on_behalf_of"
#define MCP_QUERY_DRAFT "draft"
#define MCP_QUERY_WORKSPACE "workspace"

#define MCP_ID_LIMIT 1024 /* bytes of a request's id or progress token */
#define MCP_MESSAGE_LIMIT (256 * MIB)

enum mcp_code {
    MCP_PARSE_ERROR = -32700,
    MCP_INVALID_REQUEST = -32600,
    MCP_UNKNOWN_METHOD = -32601,
    MCP_INVALID_PARAMS = -32602,
    MCP_INTERNAL_ERROR = -32603,
    MCP_HEADER_MISMATCH = -32020,
    MCP_CAPABILITY_MISSING = -32021,
    MCP_UNSUPPORTED_VERSION = -32022,
};

/* Newest first. All but the first begin with a handshake. */
extern const char *const MCP_VERSIONS[5];

bool mcp_is_handshake_version(struct slice version);

/* Whether the value can be a request's id, or a progress token. */
bool mcp_is_id(const json_t *value);

/* The message's id, borrowed; NULL if it has no valid one. */
json_t *mcp_id_of(const json_t *message);

/* A member of the message's `params._meta`, borrowed; or NULL. */
json_t *mcp_meta(const json_t *message, const char *key);

/* What the Mcp-Name header must repeat; NULL for a message that names nothing. */
const char *mcp_name_of(const json_t *message);

/* A new error response. `id` may be NULL. Takes over `data`, which may be. NULL without memory. */
json_t *mcp_error(json_t *id, enum mcp_code code, const char *message, json_t *data);
