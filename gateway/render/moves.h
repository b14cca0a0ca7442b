/*
 * Finds the files that have only moved, in a set that was logged without counts. Every other had
 * its renames paired when it was described.
 */
#pragma once

#include "base/json.h"

/*
 * For `changes` in `holder`, and in the items of its `commits`, `refs` and `staged`. Where a file
 * is deleted and one with the same bytes and mode is added, the first gets `renamed_to` and the
 * second `renamed_from`. Only `holder` itself is changed: what it held is copied, and may be
 * shared.
 */
MUST_CHECK enum status moves_mark(json_t *holder, struct error *error);

/* "PATH (KIND)", or "PATH ([edited and ]moved from OTHER)", on one line whatever they hold. */
void moves_append_name(struct buffer *out, const json_t *change);
