/* The diffs of a plan's known write_file steps, which its approvers see with the plan. */
#pragma once

#include "gateway/tools/tool.h"

/*
 * By step, the changes that it would make to the files of `pins`, for each such step that the
 * policy asks about. One that is left out is asked about by itself, with its diff. Blocks.
 */
MUST_CHECK enum status plan_previews_make(const struct tool_call *plan,
                                          const struct policy_decision *decision,
                                          const json_t *pins, json_t **previews,
                                          struct error *error);
