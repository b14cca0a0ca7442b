/*
 * What lets git work although a tracked path is hidden and its blobs are missing: skip-worktree in
 * the index, a sparse checkout that leaves the path out, and the settings of a partial clone.
 */
#pragma once

#include "sandbox/git/run.h"
#include "sandbox/paths/path_map.h"

/* Both are empty where no hidden path was ever tracked. */
struct git_marks {
    struct buffer index; /* in place of the view's; empty if that has no hidden path */
    struct buffer patterns;
};

struct git_marks git_marks_make(void);
void git_marks_release(struct git_marks *marks);
#define AUTO_GIT_MARKS CLEANUP(git_marks_release)

/* For a phase, after git_adopt_index(). `entries` is from git_list_entries(). */
MUST_CHECK enum status git_marks_find(const struct git *git, const struct hidden *hidden,
                                      struct slice entries, struct git_marks *marks,
                                      struct error *error);

/* Puts them in a view, and adds to what its git must have among its settings. Starts no process. */
MUST_CHECK enum status git_marks_write(const struct git_marks *marks, int git_fd,
                                       struct buffer *settings, struct error *error);
