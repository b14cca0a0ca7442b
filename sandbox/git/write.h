/* Writes to a private git folder, which may be hostile, while nobody else does. Nothing is synced. */
#pragma once

#include "sandbox/paths/beneath.h"

/* Puts a file in place by a rename, and makes the folders on the way. */
MUST_CHECK enum status git_write_file(int folder_fd, const char *path, struct slice contents,
                                      struct error *error);

/* A NULL value removes the ref. */
MUST_CHECK enum status git_write_ref(int git_fd, const char *name, const char *value,
                                     struct error *error);
