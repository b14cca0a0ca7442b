/*
 * Replaces and removes files without destroying what somebody else has just written there.
 *
 * No call renames over a file only if it is unchanged. So the file is moved aside, in the same step
 * that puts its successor in place, and is read there. If it is not what the set replaces, it goes
 * back. Each function gives STATUS_CONFLICT then.
 */
#pragma once

#include "sandbox/changes/set.h"

struct swap_folders {
    int workspace_fd;
    int temp_files_fd;
};

/* Puts the entry's temporary file in place, where the set expects a file, a link or nothing. */
MUST_CHECK enum status swap_in(struct swap_folders folders, const struct change *change,
                               struct error *error);

/* Removes the entry's old file or link. */
MUST_CHECK enum status swap_out(struct swap_folders folders, const struct change *change,
                                struct error *error);

/* Ends either of them, if it was cut off. */
MUST_CHECK enum status swap_settle(struct swap_folders folders, const struct change *change,
                                   struct error *error);
