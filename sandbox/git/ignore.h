/*
 * Which paths git would ignore, by the `.gitignore` files, `info/exclude` and indexes of one tree.
 * It starts no process, and works in any namespace.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct git_ignore;

/* Borrows `tree_fd`, which may be O_PATH. Files are read when they are first needed. */
MUST_CHECK enum status git_ignore_open(int tree_fd, struct git_ignore **ignore,
                                       struct error *error);
void git_ignore_close(struct git_ignore *ignore);
DEFINE_CLEANUP(cleanup_git_ignore, struct git_ignore, git_ignore_close)
#define AUTO_GIT_IGNORE CLEANUP(cleanup_git_ignore)

/*
 * The path need not be in the tree. A tracked file is never ignored, nor a folder that holds one,
 * so all that lies in an ignored folder is ignored. Quickest in the order of a walk.
 */
MUST_CHECK enum status git_ignore_test(struct git_ignore *ignore, const char *path, bool is_folder,
                                       bool *is_ignored, struct error *error);
