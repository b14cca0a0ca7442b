/* What erasure reads and changes in the database. */
#pragma once

#include "approvals/store/log.h"

/* From `first` on, the records of up to `limit` payloads that are not erased. May repeat one. */
MUST_CHECK enum status store_records_with_content(struct store *store, int64_t first, int64_t limit,
                                                  struct store_indexes *records,
                                                  struct error *error);

/* The records that have a payload of this name, not erased. */
MUST_CHECK enum status store_records_with_payload(struct store *store, const char *name,
                                                  struct store_indexes *records,
                                                  struct error *error);

/* The record's payload of this name, or with NULL all of them. */
MUST_CHECK enum status store_payloads_erase(struct store *store, int64_t record, const char *name,
                                            struct error *error);

/* Whether a usable grant, a running plan or a living interpreter draws on the action. */
MUST_CHECK enum status store_action_is_drawn_on(struct store *store, const char *action,
                                                const char *agent, const char *plan,
                                                int64_t interpreter_id, int64_t now_ms, bool *is,
                                                struct error *error);

/* Erased actions whose files may still be on disk. */
MUST_CHECK enum status store_leftover_add(struct store *store, const char *action,
                                          struct error *error);
MUST_CHECK enum status store_leftovers_read(struct store *store, int64_t limit,
                                            struct string_list *actions, struct error *error);
MUST_CHECK enum status store_leftover_remove(struct store *store, const char *action,
                                             struct error *error);
