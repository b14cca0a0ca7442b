/* An entry's section of a patch, made from the diff in the log, which may be cut. */
#pragma once

#include "base/json.h"

#define CHANGE_EXCERPT_LIMIT (4 * MIB) /* two logged diffs, with every byte mended */

/* For an entry that change_list_order() gave. Appends nothing where git would see no change. */
void change_excerpt_append(struct buffer *out, const json_t *change);
