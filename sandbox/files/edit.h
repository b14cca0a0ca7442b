/* What edit_file makes of a file's bytes. */
#pragma once

#include "base/json.h"

/*
 * Appends `before` with the `old` of `args` replaced by its `new`. All other bytes stay as they
 * are. A failure's message tells how to mend the call, and quotes nothing of the file.
 */
MUST_CHECK enum status edit_text(struct slice before, const json_t *args, struct buffer *after,
                                 struct error *error);

/* Going by its byte order mark. */
bool edit_is_utf16(struct slice bytes);
