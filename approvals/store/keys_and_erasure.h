/* The tables behind keys, erasure and restores. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"

struct store_indexes {
    int64_t *items;
    size_t count;
};

void store_indexes_release(struct store_indexes *indexes);
#define AUTO_INDEXES CLEANUP(store_indexes_release)

MUST_CHECK enum status store_indexes_add(struct store_indexes *indexes, int64_t index,
                                         struct error *error);

MUST_CHECK enum status store_rotation_add(struct store *store, int64_t record, struct error *error);

/* Oldest first. */
MUST_CHECK enum status store_rotations_read(struct store *store, struct store_indexes *records,
                                            struct error *error);

#define MARK_CHECKPOINT_SENT "checkpoint_sent" /* a time */
#define MARK_MOVED "moved"                     /* a time */
#define MARK_RESTORED "restored"               /* a record */
#define MARK_UNSCRUBBED "unscrubbed"           /* an erasure whose bytes may still be in a file */

/* 0 if it was never set. */
MUST_CHECK enum status store_mark_read(struct store *store, const char *name, int64_t *value,
                                       struct error *error);
MUST_CHECK enum status store_mark_write(struct store *store, const char *name, int64_t value,
                                        struct error *error);

struct store_legal_holds {
    struct store_legal_hold {
        struct id id;
        struct id subject;
        int64_t record;
    } * items;
    size_t count;
};

void store_legal_holds_release(struct store_legal_holds *holds);
#define AUTO_LEGAL_HOLDS CLEANUP(store_legal_holds_release)

MUST_CHECK enum status store_legal_holds_read(struct store *store, struct store_legal_holds *holds,
                                              struct error *error);
MUST_CHECK enum status
store_legal_hold_add(struct store *store, const struct store_legal_hold *hold, struct error *error);
MUST_CHECK enum status store_legal_hold_remove(struct store *store, const char *id,
                                               struct error *error);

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

MUST_CHECK enum status store_definition_is_current(struct store *store, int64_t record, bool *is,
                                                   struct error *error);

MUST_CHECK enum status store_leftover_add(struct store *store, const char *action,
                                          struct error *error);
MUST_CHECK enum status store_leftovers_read(struct store *store, int64_t limit,
                                            struct string_list *actions, struct error *error);
MUST_CHECK enum status store_leftover_remove(struct store *store, const char *action,
                                             struct error *error);

/* The ids of all grants that can still be used. */
MUST_CHECK enum status store_grants_alive(struct store *store, int64_t now_ms,
                                          struct string_list *ids, struct error *error);

/* Ends every session, invite and challenge; with a person, only theirs, and drops their password.
 */
MUST_CHECK enum status store_forget_ways_in(struct store *store, const char *person,
                                            struct error *error);
