/* Fingerprints of files in a draft, for any node that has to hold a call for people. */
#pragma once

#include "gateway/pipeline/draft_questions.h"

/* Does SANDBOX_HASH_FILES wherever the call's draft is. Blocks. */
void draft_pins_take(const struct tool_call *call, json_t *args, struct tool_result *outcome);

draft_answerer draft_pins_answer;
