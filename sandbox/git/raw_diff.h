/* Reads what git prints with `--raw -z --no-renames`. */
#pragma once

#include "base/slice.h"

#define GIT_RAW_DIFF_WORDS "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"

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

/* Takes the next record. False, with nothing taken, at the end or at a commit's heading. */
bool git_raw_diff_next(struct slice *records, struct diff_record *record);
