/* Reads a file of lines from somebody else: each ends in a newline, and has a limit. */
#pragma once

#include "base/buffer.h"

struct lines {
    const char *name;
    int fd;
    int64_t number; /* of the line last read, from 1 */
    struct buffer line;
    char chunk[64 * KIB];
    struct slice unread; /* within the chunk */
};

/* Release the lines after a failure too. */
MUST_CHECK enum status lines_open(const char *folder, const char *name, size_t longest,
                                  struct lines *lines, struct error *error);
void lines_release(struct lines *lines);

/* Leaves the next line, without its newline, in `lines->line`. */
MUST_CHECK enum status lines_next(struct lines *lines, bool *found, struct error *error);

/* The last line, or the end of it if it is longer than a chunk. Only before lines_next(). */
MUST_CHECK enum status lines_peek_last(struct lines *lines, struct slice *line,
                                       struct error *error);
