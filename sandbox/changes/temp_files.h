/* The new files of a set, written out in full before any of them is put in place. */
#pragma once

#include "sandbox/changes/set.h"

/* Up to this many entries are synced one by one; more, by syncing their file system once. */
#define TEMP_FILES_SYNCED_SINGLY 32

struct temp_file_name {
    char text[24];
};

/* The name, within CHANGES_TEMP_FOLDER, of the temporary file for the entry with this index. */
struct temp_file_name temp_files_name(size_t index);

/* Writes and syncs a temporary file for each file and link not yet done, and checks its hash. */
MUST_CHECK enum status temp_files_write(int workspace_fd, int contents_fd, struct change_set *set,
                                        const bool *done, int *temp_files_fd, struct error *error);

/* Removes the folder and the temporary files in it, if it is there. */
MUST_CHECK enum status temp_files_remove(int workspace_fd, struct error *error);
