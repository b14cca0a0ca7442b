/*
 * A backup is a folder: the files at the top of the state folder, the artifacts, the database as
 * an SQLite file whichever kind it is, and last of all its checkpoint.
 */
#pragma once

#include "approvals/retention/restore.h"
#include "gateway/config/state_dir.h"

/* While the gateway serves, or not. Gives the number of records. */
MUST_CHECK enum status backup_make(const struct state *state, const char *folder, int64_t *size,
                                   struct error *error);

/* Into a state folder that has no log. Files that are there already stay as they are. */
MUST_CHECK enum status backup_restore(const char *backup, const char *state_folder,
                                      struct restore_tally *tally, struct error *error);

/* From SQLite to a PostgreSQL database that holds no log. The old one is left, closed to writing.
 */
MUST_CHECK enum status backup_migrate(struct state *state, const char *url, struct store_head *head,
                                      struct error *error);
