/* The MCP server: an agent's tools, for the handshake revisions and for 2026-07-28. */
#pragma once

#include "gateway/http/request.h"

request_step mcp_serve;
