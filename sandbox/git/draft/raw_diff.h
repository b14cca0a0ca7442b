/* The paths at which two commits differ, or a commit and the index. For a phase. */
#pragma once

#include "sandbox/git/draft/sides.h"
#include "sandbox/git/raw_diff.h"

/* Either commit may be NULL, for none. */
MUST_CHECK enum status draft_diff_commits(const struct draft_sides *sides, const char *from,
                                          const char *to, struct buffer *records,
                                          struct error *error);

/* Against the index of the clean git folder. */
MUST_CHECK enum status draft_diff_index(const struct draft_sides *sides, const char *commit,
                                        struct buffer *records, struct error *error);
