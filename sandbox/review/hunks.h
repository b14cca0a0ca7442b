/* A diff as the hunks of the unified format, with three lines of context. */
#pragma once

#include "sandbox/review/diff.h"

/* Where text goes. `write` gives false once it wants no more. */
struct text_sink {
    bool (*write)(void *context, struct slice bytes);
    void *context;
};

/* Each heading ends with the last line above it that may start a function, as in git's. */
void hunks_write(const struct diff *diff, struct text_sink sink);

/* With bare headings. Stops once `out` holds `limit` bytes and one more, which tells of the cut. */
void hunks_append(const struct diff *diff, size_t limit, struct buffer *out);
