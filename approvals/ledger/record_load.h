/* Reads records back from the store, with their payloads checked against their hashes. */
#pragma once

#include "approvals/model/entries.h"
#include "approvals/store/store.h"

/* Each fills a zeroed entry: the first with the record alone, the second with its payloads too. */
MUST_CHECK enum status record_load_bare(struct store *store, int64_t index,
                                        struct audit_entry *entry, struct error *error);
MUST_CHECK enum status record_load(struct store *store, int64_t index, struct audit_entry *entry,
                                   struct error *error);

/* The same with one payload alone. */
MUST_CHECK enum status record_load_only(struct store *store, int64_t index, const char *name,
                                        struct audit_entry *entry, struct error *error);

/* The record at `newest` and all that its `previous` fields lead to, oldest first. */
MUST_CHECK enum status record_load_chain(struct store *store, int64_t newest,
                                         struct entries *entries, struct error *error);

/* The same, but a set that has an outline is left unread. */
MUST_CHECK enum status record_load_outlined_chain(struct store *store, int64_t newest,
                                                  struct entries *entries, struct error *error);

/* Makes a failure to parse a stored record STATUS_CORRUPT: it is damage, not the caller's mistake.
 */
MUST_CHECK enum status record_load_blame(enum status status, int64_t index, struct error *error);
