/* Runs the four tools that are about a draft as a whole. */
#pragma once

#include "gateway/tools/tool.h"

/* For show_draft, submit_draft and update_draft. */
void draft_tools_run(const struct tool_call *call, enum sandbox_task task,
                     struct tool_result *outcome);

/* Only answers. The draft ends as that answer is recorded, and its files go after the commit. */
void draft_tools_discard(const struct tool_call *call, struct tool_result *outcome);

/* For a person: shows the draft, with a review file in `call->spool`. See SANDBOX_LOOK. */
void draft_tools_look(const struct tool_call *call, struct tool_result *outcome);
