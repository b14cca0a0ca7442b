/* The paths at which two commits differ, or a commit and the index. For a phase. */
#pragma once

#include "sandbox/git/draft/sides.h"

enum diff_end {
    OLD_END,
    NEW_END
};

struct diff_record {
    struct slice summary;  /* all but the path */
    struct slice modes[2]; /* by `enum diff_end`; "000000" where there is nothing */
    struct slice ids[2];
    const char *path;
};

/* Either commit may be NULL, for none. */
MUST_CHECK enum status draft_diff_commits(const struct draft_sides *sides, const char *from,
                                          const char *to, struct buffer *records,
                                          struct error *error);

/* Against the index of the clean git folder. */
MUST_CHECK enum status draft_diff_index(const struct draft_sides *sides, const char *commit,
                                        struct buffer *records, struct error *error);

bool draft_diff_next(struct slice *records, struct diff_record *record);
