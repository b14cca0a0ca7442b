/* What a model reads of its draft. Each takes an action's view, as model_text.h does. */
#pragma once

#include "base/json.h"

/* The first words on a submission; NULL where those for any action will do. */
const char *draft_text_opening(const json_t *view);

/* The result of one of the four draft tools. */
void draft_text_result(struct buffer *out, const json_t *view);

/* For the end of any result: what was left out, the draft's notice, and what to do next. */
void draft_text_remarks(struct buffer *out, const json_t *view);
