/* Cuts a stream into lines, in bounded memory. */
#pragma once

#include "base/buffer.h"

/* Start with a buffer whose limit is that of one line. */
struct lines {
    struct buffer line; /* marked as failed if the line is too long, and the rest passed over */
    size_t length;      /* with what is passed over */
    bool is_whole;
};

/* Takes bytes off `rest`. True if they end a line, which lasts until the next call. */
static inline bool lines_next(struct lines *lines, struct slice *rest)
{
    if (lines->is_whole) {
        buffer_reset(&lines->line);
        lines->length = 0;
    }
    struct slice part;
    lines->is_whole = slice_cut(rest, '\n', &part);
    buffer_append(&lines->line, part);
    lines->length += part.length;
    return lines->is_whole;
}
