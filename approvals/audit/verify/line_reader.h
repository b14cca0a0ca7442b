/* Reads a file of lines from somebody else: each ends in a newline, and has a limit. */
#pragma once

#include "base/buffer.h"

struct lines_place {
    int64_t number; /* of the line last read, from 1 */
    int64_t offset; /* of the next */
};

struct lines {
    const char *name;
    int fd;
    struct lines_place place;
    struct buffer line;
    char chunk[32 * KIB];
    struct slice unread; /* within the chunk */
};

/* Release the lines after a failure too. */
MUST_CHECK enum status lines_open(const char *folder, const char *name, size_t longest,
                                  struct lines *lines, struct error *error);
void lines_release(struct lines *lines);

/* Leaves the next line, without its newline, in `lines->line`. */
MUST_CHECK enum status lines_next(struct lines *lines, bool *found, struct error *error);

/* Goes back, or on, to where it or another reader of the file once stood. */
void lines_seek(struct lines *lines, struct lines_place place);
