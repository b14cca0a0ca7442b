/* What read_file and search_files gave, in the words that a model should read. */
#pragma once

#include "base/json.h"

/* Both take an action's view, which has a result. */
void file_text_append_read(struct buffer *out, const json_t *view);
void file_text_append_matches(struct buffer *out, const json_t *view);
