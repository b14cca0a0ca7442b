/* A job's spool: the folder in which what it left behind outlives a crash. */
#pragma once

#include "base/error.h"

/* Makes the spool and a folder in it, both private, and opens the latter. */
MUST_CHECK enum status spool_make(const char *spool, const char *name, int *folder_fd,
                                  struct error *error);

/* Syncs that folder and those that spool_make() may have made for it. Sync its files first. */
MUST_CHECK enum status spool_sync(int folder_fd, struct error *error);

/* Removes that folder with its files, and the spool too if nothing else is in it. */
void spool_discard(const char *spool, const char *name);

/* spool_make() for a set's contents, which also opens that file, empty. */
MUST_CHECK enum status spool_make_contents(const char *spool, int *folder_fd, int *contents_fd,
                                           struct error *error);
