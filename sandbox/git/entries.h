/* The entries of an index, as git lists them. For a phase. */
#pragma once

#include "sandbox/git/run.h"

#define GIT_MODE_OF_SUBMODULE "160000"

struct git_entry {
    struct slice id;
    const char *path;
    bool is_blob;
    bool is_merged;
    bool is_skipped; /* skip-worktree */
};

/* Lists the index of the git folder, for git_next_entry(). */
MUST_CHECK enum status git_list_entries(const struct git *git, struct buffer *entries,
                                        struct error *error);
bool git_next_entry(struct slice *entries, struct git_entry *entry);

/* Gives a clean git folder the index and the shallow commits of a view. */
MUST_CHECK enum status git_adopt_index(const struct git *git, int git_fd, struct error *error);
