/*
 * Makes a folder of the workspace lie wholly in the overlay's upper layer, where it can be renamed.
 * For a sandbox's first process, which works through the overlay with the rights that code has.
 */
#pragma once

#include <stdbool.h>

/* The name that a folder has meanwhile, and that of the note of it in the sandbox's /tmp. */
#define COPY_UP_TWIN ".assent-renaming"

/*
 * The folder keeps its path, files, modes, times and attributes, but it and the folders in it are
 * new ones. After a failure, which leaves errno set, it holds what it held.
 */
bool copy_up_folder(int parent_fd, const char *name);

/* Puts together a folder that an earlier sandbox with the same /tmp was killed in the middle of. */
void copy_up_recover(void);
