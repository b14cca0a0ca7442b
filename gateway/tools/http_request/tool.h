/* The tool http_request, which runs in the gateway because that is where the secrets are. */
#pragma once

#include "gateway/tools/tool.h"

void http_request_run(const struct tool_call *call, struct tool_result *outcome);

/* Adds the names of the secrets that the request will carry. */
MUST_CHECK enum status http_request_name_secrets(const struct secrets *secrets,
                                                 const struct policy_action *asked,
                                                 struct string_list *names, struct error *error);
