/* The tool http_request, which runs in the gateway because that is where the secrets are. */
#pragma once

#include "gateway/tools/tool.h"

void http_request_run(const struct tool *tool, const struct tool_call *call,
                      struct tool_result *outcome);

/* Adds `secrets`: the names of those that the request will carry. */
MUST_CHECK enum status http_request_describe(const struct tools *tools,
                                             const struct policy_action *asked, json_t *context,
                                             struct error *error);
