/*
 * An action's files, where every node can reach them. On a shared database they lie in that, and in
 * a node's `staged` folder only while it works on them. On SQLite they never leave the state
 * folder.
 */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/config/state_dir.h"

/*
 * Each moves files of `staged/ACTION` into a shared database, and else does nothing. They wait for
 * the writer: until `is_abandoned` if that is given, and else for one try.
 */
MUST_CHECK enum status blob_store_keep_staged(const struct state *state, struct writer *writer,
                                              const char *action, const atomic_bool *is_abandoned,
                                              struct error *error);
MUST_CHECK enum status blob_store_keep_artifacts(const struct state *state, struct writer *writer,
                                                 const char *action,
                                                 const atomic_bool *is_abandoned,
                                                 struct error *error);

/* Copies back what blob_store_keep_staged() moved. */
MUST_CHECK enum status blob_store_fetch_staged(const struct state *state, const char *action,
                                               struct error *error);

/* `name` must be a plain file name. STATUS_NOT_FOUND if it is no longer stored. */
MUST_CHECK enum status blob_store_open_artifact(const struct state *state, const char *action,
                                                const char *name, int *fd, struct error *error);

/* Copies the files of a state folder, or of a backup, into a shared database that nobody serves. */
MUST_CHECK enum status blob_store_import(const char *folder, const char *location,
                                         struct error *error);

/* Copies a shared database's artifacts into a backup. */
MUST_CHECK enum status blob_store_export(const struct state *state, const char *folder,
                                         struct error *error);
