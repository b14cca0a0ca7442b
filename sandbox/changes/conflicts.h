/* Compares a stored change set with the workspace as it is now. Changes nothing. */
#pragma once

#include "sandbox/changes/set.h"

/* STATUS_CONFLICT, naming the path, unless every entry finds what it replaces. */
MUST_CHECK enum status conflicts_check(int workspace_fd, const struct change_set *set,
                                       struct error *error);

/*
 * The same, also accepting whatever an apply that was cut off can have left. `done` has an item
 * for each entry, and says which are in their new state already.
 */
MUST_CHECK enum status conflicts_find_progress(int workspace_fd, const struct change_set *set,
                                               bool *done, struct error *error);
