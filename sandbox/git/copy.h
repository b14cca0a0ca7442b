/* Copies the small files of a repository into a view. */
#pragma once

#include "sandbox/git/repository.h"

#define GIT_COPY_COUNT_LIMIT 100000
#define GIT_COPY_BYTES_LIMIT (512 * MIB)

struct git_copy {
    const struct git_repository *repository;
    const struct hidden *hidden;
    const char *state_folder;
    int git_fd;     /* the view's empty `.git` */
    int64_t *bytes; /* counted up, against the limit */
};

/* With the sandbox's user's rights on files. `digest`, unless NULL, stands for all that was copied.
 */
MUST_CHECK enum status git_copy_small_files(const struct git_copy *copy, struct hash *digest,
                                            struct error *error);

/* The one file of an interactive rebase that holds a diff. */
#define GIT_REBASE_PATCH "rebase-merge/patch"

/* Whether a path in a git folder is known to hold nothing of any tracked file's contents. */
bool git_holds_no_contents(const char *path);
