/* Compares a stored change set with the workspace as it is now. Changes nothing. */
#pragma once

#include "sandbox/changes/set.h"

/* Whether what is `present` at `path` is the entry's old state, or that git index refreshed. */
bool conflicts_is_old(const struct change *change, const struct change_state *present,
                      int folder_fd, const char *path);

/* Says that the path has changed, and gives STATUS_CONFLICT. */
MUST_CHECK enum status conflicts_report(const char *path, struct error *error);

/* That, unless every entry finds what it replaces, in the folder that the run saw. */
MUST_CHECK enum status conflicts_check(int workspace_fd, const struct change_set *set,
                                       struct error *error);

/*
 * The same, also accepting whatever an apply that was cut off can have left. `done` has an item
 * for each entry, and says which are in their new state already.
 */
MUST_CHECK enum status conflicts_find_progress(int workspace_fd, struct change_set *set, bool *done,
                                               struct error *error);

/* After that, a last look at what is not done, which reads no file and so takes next to no time. */
MUST_CHECK enum status conflicts_check_again(int workspace_fd, const struct change_set *set,
                                             const bool *done, struct error *error);
