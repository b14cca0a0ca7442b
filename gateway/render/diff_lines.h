/* Reads one file's diff as its bytes come, and gives each line of its hunks ready to be shown. */
#pragma once

#include "base/text.h"

struct diff_line {
    char sign;           /* '+', '-' or ' '; 0 for a hunk's heading or another remark */
    uint64_t old_number; /* each is 0 where the line is not on that side */
    uint64_t new_number;
    struct slice text;
    struct slice counterpart; /* the line that it replaces or is replaced by; or empty */

    /* TEXT_EXACT where only a character that hides nothing tells it from a line that it replaces.
     */
    enum text_layout layout;
    bool has_odd_return; /* it ends in CRLF among lines that end in LF */
};

/* Set `visit`, and `context` if it needs one. The rest starts as zeros. */
struct diff_reader {
    void (*visit)(void *context, const struct diff_line *line);
    void *context;

    struct buffer partial; /* a line whose end has not come */
    struct buffer removed; /* the lines of one change, which are compared before they are given */
    struct buffer added;
    uint64_t old_number;
    uint64_t new_number;
    bool has_begun;
    bool is_in_heading;
    bool has_seen[2]; /* lines that end in LF, and in CRLF, in this change or just before it */
};

void diff_reader_release(struct diff_reader *reader);
#define AUTO_DIFF_READER CLEANUP(diff_reader_release)

MUST_CHECK enum status diff_reader_feed(struct diff_reader *reader, struct slice bytes,
                                        struct error *error);
MUST_CHECK enum status diff_reader_finish(struct diff_reader *reader, struct error *error);
