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

/* An artifact or a review file, by its plain name. STATUS_NOT_FOUND if it is no longer stored. */
MUST_CHECK enum status blob_store_open(const struct state *state, const char *action,
                                       const char *name, int *fd, struct error *error);

/* A file of an action, staged or kept. `store` is in a transaction. */
struct blob {
    const struct config *config;
    struct store *store;
    const char *action;
    const char *name;
};

/* Appends a range of it, and copies no more. STATUS_NOT_FOUND if it is no longer stored. */
MUST_CHECK enum status blob_store_read(const struct blob *blob, int64_t offset, size_t length,
                                       struct buffer *out, struct error *error);

/* Adds the names of the review files in an action's folder. */
MUST_CHECK enum status blob_store_list_reviews(const char *folder, struct string_list *names,
                                               struct error *error);

/* Copies the files of a state folder, or of a backup, into a shared database that nobody serves. */
MUST_CHECK enum status blob_store_import(const char *folder, const char *location,
                                         struct error *error);

/* Copies a shared database's artifacts into a backup, and open actions' review files as such. */
MUST_CHECK enum status blob_store_export(const struct state *state, const char *folder,
                                         struct error *error);
