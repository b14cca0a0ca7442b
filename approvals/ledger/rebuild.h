/* Rebuilds what the ledger keeps in memory from the database, which is the truth. */
#pragma once

#include "approvals/audit/checkpoint.h"
#include "approvals/model/snapshot.h"
#include "approvals/store/log.h"

/* From record 0, for the caller to free; stays NULL if the log is empty. */
MUST_CHECK enum status rebuild_origin(struct store *store, char **origin, struct error *error);

/*
 * Brings `tree` up to the head, in time that does not grow with the log. STATUS_CORRUPT unless the
 * checkpoint is this key's, the newest records lead to its root, and the log holds `tree` whole.
 */
MUST_CHECK enum status rebuild_tree(struct store *store, const struct store_head *head,
                                    const struct audit_key *key, struct audit_tree *tree,
                                    struct error *error);

/* `known`, which may be NULL, saves compiling its policy again. */
MUST_CHECK enum status rebuild_snapshot(struct store *store, const struct store_head *head,
                                        const struct snapshot *known, struct snapshot **snapshot,
                                        struct error *error);
