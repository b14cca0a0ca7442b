/* The new files of a set, written out in full before any of them is put in place. */
#pragma once

#include "sandbox/changes/set.h"

/* Up to this many entries are synced one by one; more, by syncing their file system once. */
#define DRAFTS_SYNCED_SINGLY 32

struct draft_name {
    char text[24];
};

/* The name, within CHANGES_DRAFTS_FOLDER, of the draft for the entry with this index. */
struct draft_name drafts_name(size_t index);

/* Writes and syncs a draft for each file and link not yet done, checking it against its hash. */
MUST_CHECK enum status drafts_write(int workspace_fd, int contents_fd, struct change_set *set,
                                    const bool *done, int *drafts_fd, struct error *error);

/* Removes the folder and the drafts in it, if it is there. */
MUST_CHECK enum status drafts_remove(int workspace_fd, struct error *error);
