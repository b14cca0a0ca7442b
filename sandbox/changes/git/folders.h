/* Opens the `.git` of a folder, for a supervisor. */
#pragma once

#include "sandbox/git/refs.h"
#include "sandbox/git/repository.h"

#define GIT_NO_FDS ((struct git_fds){-1, -1})

void git_fds_close(struct git_fds *fds);
#define AUTO_GIT_FDS CLEANUP(git_fds_close)

/* In a tree, whatever it holds. Leaves `fds` closed unless it is a folder. */
MUST_CHECK enum status git_fds_open_plain(int tree_fd, const char *folder, struct git_fds *fds,
                                          struct error *error);

/* Where a `.git` file leads, if that is a submodule's folder in the tree; else the `.git` itself.
 */
MUST_CHECK enum status git_folder_locate(int tree_fd, const char *folder, struct file_path *path,
                                         struct error *error);

/* Like git_fds_open_plain(), for that folder. */
MUST_CHECK enum status git_fds_open_located(int tree_fd, const char *folder, struct git_fds *fds,
                                            struct error *error);

/* In the workspace, where it may also lead elsewhere. Leaves `fds` closed if there is none. */
MUST_CHECK enum status git_fds_open_real(const struct sandbox_job *job, struct owner owner,
                                         const char *folder, struct git_fds *fds, bool *is_outside,
                                         struct error *error);

/* For a git_phase's `lenders`: the job, if the repository borrows objects; else NULL. */
const struct sandbox_job *git_fds_lenders(struct git_fds fds, const struct sandbox_job *job);

/* Which of the two holds a path such as "refs/heads/main". */
int git_fds_holder(struct git_fds fds, const char *path);
