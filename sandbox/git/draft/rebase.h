/* Puts as many of a line of commits on top of another as fit. For a phase. */
#pragma once

#include "sandbox/git/replay.h"

struct rebased {
    bool follows;       /* `tip` came after `base`. If not, no commit was tried */
    bool is_whole;      /* every commit fitted */
    struct git_id last; /* the last one that did, or `base` */
    struct git_id tip;  /* what it has become */
};

/* Any of the three may be NULL. `moved` gets the new id of each commit that fitted, by its old one.
 */
MUST_CHECK enum status draft_rebase(const struct git *git, struct git_replay line, json_t *moved,
                                    struct rebased *result, struct error *error);

/* What a ref's value has become, given `moved`: a commit's new id, or that of a copy of its tag. */
MUST_CHECK enum status draft_rebase_value(const struct git *git, const char *value,
                                          const json_t *moved, struct git_id *result,
                                          struct error *error);
