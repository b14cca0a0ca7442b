/* The hunks of a unified diff. */
#pragma once

#include "base/buffer.h"

/*
 * Both append to `out`, and stop once it holds more than `limit` bytes, by at most DIFF_OVERSHOOT.
 */
#define DIFF_OVERSHOOT (8 * KIB)

/* By the system's `diff`. False, with `out` as it was, if that is missing or takes too long. */
bool diff_compare(struct slice old, struct slice new, size_t limit, struct buffer *out);

/* One hunk that removes every old line and adds every new one. */
void diff_replace(struct slice old, struct slice new, size_t limit, struct buffer *out);
