/* Reads a file of lines from somebody else: each ends in a newline, and has a limit. */
#pragma once

#include "base/buffer.h"

struct line_place {
    int64_t number; /* of the line last read, from 1 */
    int64_t offset; /* of the next */
};

struct line_reader {
    const char *name;
    int fd;
    struct line_place place;
    struct buffer line;
    char chunk[32 * KIB];
    struct slice unread; /* within the chunk */
};

/* Release the lines after a failure too. */
MUST_CHECK enum status line_reader_open(const char *folder, const char *name, size_t longest,
                                        struct line_reader *lines, struct error *error);
void line_reader_release(struct line_reader *lines);

/* Leaves the next line, without its newline, in `lines->line`. */
MUST_CHECK enum status line_reader_next(struct line_reader *lines, bool *found,
                                        struct error *error);

/* Goes back, or on, to where it or another reader of the file once stood. */
void line_reader_seek(struct line_reader *lines, struct line_place place);
