/*
 * Fingerprints of files in a draft. Any node may have to hold a call for people, and only the
 * draft's own can read its files, so the others put their question to it through the database.
 */
#pragma once

#include "gateway/pipeline/pipeline.h"

/* Does SANDBOX_HASH_FILES wherever the call's draft is. Blocks. */
void draft_pins_take(const struct tool_call *call, json_t *args, struct tool_result *outcome);

/* Has workers answer what store_pin_requests_take() gave. */
void draft_pins_answer_later(const struct pipeline *pipeline, json_t *questions);
