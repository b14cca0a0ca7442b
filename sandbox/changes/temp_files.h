/* The new files of a set, written out in full before any of them is put in place. */
#pragma once

#include "sandbox/changes/set.h"

/* Up to this many entries are synced one by one; more, by syncing their file system once. */
#define TEMP_FILES_SYNCED_SINGLY 32

struct temp_file_name {
    char text[64];
};

/* Names within CHANGES_TEMP_FOLDER: of an entry's new file, and of what it moves out of the way. */
struct temp_file_name temp_files_name(const struct change *change);
struct temp_file_name temp_files_aside_name(const struct change *change);

struct temp_files {
    int workspace_fd;
    int contents_fd;   /* -1 if the spool has none */
    int attributes_fd; /* the socket to attributes_serve() */
    int fd;            /* of the folder, or -1 */
};

/* Opens the folder, if an apply that was cut off has left it. */
MUST_CHECK enum status temp_files_open(struct temp_files *files, struct error *error);

/* Removes what such an apply can have left of an entry's new file outside the folder. */
void temp_files_remove_stray(int workspace_fd, const struct change *change);

/* Writes and syncs a temporary file for each file and link not yet done, and checks its hash. */
MUST_CHECK enum status temp_files_write(struct temp_files *files, const struct change_set *set,
                                        const bool *done, struct error *error);

/* Removes a temporary file, or a repository that was being put together, if it is there. */
MUST_CHECK enum status temp_files_remove_one(int fd, const char *name, struct error *error);

/* Removes the temporary files, and the folder unless something that was moved aside is in it. */
MUST_CHECK enum status temp_files_remove(const struct temp_files *files, struct error *error);
