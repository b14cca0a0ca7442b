/* What keeps a ref from moving, besides its own value. Starts no process. */
#pragma once

#include "base/json.h"
#include "sandbox/git/refs.h"

/* Adds the branch that a working tree is on, or is rebasing. Its own git folder is `folder`. */
MUST_CHECK enum status git_branches_of_worktree(int git_fd, const char *folder,
                                                struct string_list *branches, struct error *error);

/* Adds the branches that the repository's other working trees have checked out. */
MUST_CHECK enum status git_branches_elsewhere(struct git_fds folders, struct string_list *branches,
                                              struct error *error);

/*
 * STATUS_CONFLICT if the move of this name concerns a branch that is checked out `elsewhere`, or
 * makes a ref that would have to be a folder of another, or lie in one. `moves` is by name.
 */
MUST_CHECK enum status git_check_move(const struct git_refs *refs,
                                      const struct string_list *elsewhere, const json_t *moves,
                                      const char *name, struct error *error);
