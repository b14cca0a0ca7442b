/* The tool behind every SERVER__TOOL. */
#pragma once

#include "gateway/tools/tool.h"

void mcp_call_run(const struct tool_call *call, struct tool_result *outcome);

/* If it is a server's tool, names the server and the definition, whose hash goes in `definition`.
 */
void mcp_call_describe(struct upstreams *upstreams, const char *tool, struct hash_text *definition,
                       struct run_description *description);
