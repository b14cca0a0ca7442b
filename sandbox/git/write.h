/*
 * Writes to a private git folder, which may be hostile, while nobody else does. Nothing is synced.
 * STATUS_CONFLICT if something of another type is in the way.
 */
#pragma once

#include "sandbox/paths/beneath.h"

/* Opens the folder that is to hold `path`, and makes it if need be. */
MUST_CHECK enum status git_make_parent(int folder_fd, const char *path, int *parent_fd,
                                       struct error *error);

/* Puts a file in place by a rename, and makes the folders on the way. */
MUST_CHECK enum status git_write_file(int folder_fd, const char *path, struct slice contents,
                                      struct error *error);

/* A NULL value removes the ref. */
MUST_CHECK enum status git_write_ref(int git_fd, const char *name, const char *value,
                                     struct error *error);
