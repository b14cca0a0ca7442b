/* The tool behind every SERVER__TOOL. */
#pragma once

#include "gateway/tools/tool.h"

void mcp_call_run(const struct tool *tool, const struct tool_call *call,
                  struct tool_result *outcome);

/* Adds `server`, and the hash of the `definition` if one is known. Reads only the cache. */
MUST_CHECK enum status mcp_call_describe(const struct tools *tools,
                                         const struct policy_action *asked, json_t *context,
                                         struct error *error);
