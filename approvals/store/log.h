/* The log's tables: its head, its records and their payloads. */
#pragma once

#include "approvals/audit/record.h"
#include "approvals/store/store.h"

struct store_head {
    int64_t size;
    int64_t generation;
    int64_t policy_record;
    int64_t reload_record;
    char checkpoint[1024];
};

MUST_CHECK enum status store_head_read(struct store *store, struct store_head *head,
                                       struct error *error);
MUST_CHECK enum status store_head_write(struct store *store, const struct store_head *head,
                                        struct error *error);

/* `hashes` are those that audit_tree_append() gave for this leaf. */
MUST_CHECK enum status store_record_add(struct store *store, int64_t index, struct slice leaf,
                                        const struct hash *hashes, size_t hash_count,
                                        struct error *error);

/* One more than the highest index stored. */
MUST_CHECK enum status store_record_count(struct store *store, int64_t *count, struct error *error);

/* An audit_subtree_reader over a store. */
MUST_CHECK enum status store_subtree_read(void *store, unsigned level, int64_t position,
                                          struct hash *hash, struct error *error);

typedef enum status store_leaf_reader(void *context, struct slice leaf, struct error *error);

/* In order, from `first` up to but not including `end`. */
MUST_CHECK enum status store_records_read(struct store *store, int64_t first, int64_t end,
                                          store_leaf_reader *reader, void *context,
                                          struct error *error);

/* `position` counts a record's payloads from 0, in the order of their names. */
MUST_CHECK enum status store_payload_add(struct store *store, size_t position,
                                         const struct audit_payload *payload, struct error *error);

typedef enum status store_payload_reader(void *context, const struct audit_payload *payload,
                                         struct error *error);

/* Those of one record that are not erased, in the order of their names. */
MUST_CHECK enum status store_payloads_read(struct store *store, int64_t index,
                                           store_payload_reader *reader, void *context,
                                           struct error *error);

/* The same for the payload of this name alone. */
MUST_CHECK enum status store_payload_read(struct store *store, int64_t index, const char *name,
                                          store_payload_reader *reader, void *context,
                                          struct error *error);

static inline int64_t store_payload_slot(int64_t record, size_t position)
{
    return record * AUDIT_MOST_PAYLOADS + (int64_t)position;
}

/* One statement reads up to this many scattered rows, and so spares a server's round trips. */
#define STORE_SOME 30

/* Each gives them in any order. */
MUST_CHECK enum status store_records_read_some(struct store *store, const int64_t *indexes,
                                               size_t count, store_leaf_reader *reader,
                                               void *context, struct error *error);

/* An erased payload has no name. Large ones are passed over, since all come in one answer. */
MUST_CHECK enum status store_payloads_read_some(struct store *store, const int64_t *slots,
                                                size_t count, store_payload_reader *reader,
                                                void *context, struct error *error);

/* Indexes of records. */
struct store_indexes {
    int64_t *items;
    size_t count;
};

void store_indexes_release(struct store_indexes *indexes);
#define AUTO_INDEXES CLEANUP(store_indexes_release)

MUST_CHECK enum status store_indexes_add(struct store_indexes *indexes, int64_t index,
                                         struct error *error);

/* The records that rotated the log's key. */
MUST_CHECK enum status store_rotation_add(struct store *store, int64_t record, struct error *error);

/* Oldest first. */
MUST_CHECK enum status store_rotations_read(struct store *store, struct store_indexes *records,
                                            struct error *error);
