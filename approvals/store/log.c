#include "approvals/store/log.h"

#include <inttypes.h>

#include "approvals/store/driver.h"
#include "base/list.h"

#define RECORDS_PER_PAGE 2000 /* a server sends a whole answer at once */

static enum status read_head(void *context, const struct store_value *row, struct error *error)
{
    struct store_head *head = context;
    head->size = row[0].integer;
    head->generation = row[1].integer;
    head->policy_record = row[2].integer;
    head->reload_record = row[3].integer;
    if (!slice_copy_into(row[4].bytes, head->checkpoint, sizeof head->checkpoint)) {
        return fail(error, STATUS_CORRUPT, "the stored checkpoint is too long");
    }
    return STATUS_OK;
}

enum status store_head_read(struct store *store, struct store_head *head, struct error *error)
{
    head->size = -1;
    TRY(store_select(store,
                     PLAIN_STATEMENT("SELECT size, generation, policy_record, reload_record,"
                                     " checkpoint FROM head"),
                     read_head, head, error));
    return head->size < 0 ? fail(error, STATUS_CORRUPT, "the log's head is missing") : STATUS_OK;
}

enum status store_head_write(struct store *store, const struct store_head *head,
                             struct error *error)
{
    return store_change_one(store,
                            STATEMENT("UPDATE head SET size = ?1, generation = ?2,"
                                      " policy_record = ?3, reload_record = ?4, checkpoint = ?5",
                                      store_integer(head->size), store_integer(head->generation),
                                      store_integer(head->policy_record),
                                      store_integer(head->reload_record),
                                      store_text(head->checkpoint)),
                            error);
}

enum status store_record_add(struct store *store, int64_t index, struct slice leaf,
                             const struct hash *hashes, size_t hash_count, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO records VALUES (?1, ?2, ?3)", store_integer(index),
                                  store_slice(leaf),
                                  store_blob(hashes, hash_count * sizeof *hashes)),
                        error);
}

enum status store_record_count(struct store *store, int64_t *count, struct error *error)
{
    int64_t highest = -1;
    TRY(store_select_integer(store, PLAIN_STATEMENT("SELECT MAX(record) FROM records"), &highest,
                             error));
    *count = highest + 1;
    return STATUS_OK;
}

struct subtree_search {
    unsigned level;
    struct hash *hash;
    bool found;
};

static enum status read_subtree(void *context, const struct store_value *row, struct error *error)
{
    (void)error;
    struct subtree_search *search = context;
    struct slice stored = slice_from(row[0].bytes, (size_t)search->level * HASH_SIZE);
    search->found = stored.length >= HASH_SIZE;
    if (search->found) {
        memcpy(search->hash->bytes, stored.data, HASH_SIZE);
    }
    return STATUS_OK;
}

enum status store_subtree_read(void *store, unsigned level, int64_t position, struct hash *hash,
                               struct error *error)
{
    int64_t last_leaf = ((position + 1) << level) - 1;
    struct subtree_search search = {.level = level, .hash = hash};
    TRY(store_select(
        store, STATEMENT("SELECT hashes FROM records WHERE record = ?1", store_integer(last_leaf)),
        read_subtree, &search, error));
    if (!search.found) {
        return fail(error, STATUS_CORRUPT, "record %" PRId64 " is missing", last_leaf);
    }
    return STATUS_OK;
}

struct leaf_walk {
    store_leaf_reader *reader;
    void *context;
    int64_t next;
};

static enum status read_leaf(void *context, const struct store_value *row, struct error *error)
{
    struct leaf_walk *walk = context;
    if (row[0].integer != walk->next) {
        return STATUS_OK; /* past a gap, which the caller reports */
    }
    walk->next++;
    return walk->reader(walk->context, row[1].bytes, error);
}

enum status store_records_read(struct store *store, int64_t first, int64_t end,
                               store_leaf_reader *reader, void *context, struct error *error)
{
    struct leaf_walk walk = {reader, context, first};
    while (walk.next < end) {
        int64_t page_end = end - walk.next > RECORDS_PER_PAGE ? walk.next + RECORDS_PER_PAGE : end;
        TRY(store_select(store,
                         STATEMENT("SELECT record, leaf FROM records"
                                   " WHERE record >= ?1 AND record < ?2 ORDER BY record",
                                   store_integer(walk.next), store_integer(page_end)),
                         read_leaf, &walk, error));
        if (walk.next < page_end) {
            return fail(error, STATUS_CORRUPT, "record %" PRId64 " is missing", walk.next);
        }
    }
    return STATUS_OK;
}

enum status store_payload_add(struct store *store, size_t position,
                              const struct audit_payload *payload, struct error *error)
{
    int64_t slot = store_payload_slot(payload->record, position);
    return store_change(store,
                        STATEMENT("INSERT INTO payloads VALUES (?1, ?2, ?3, ?4)",
                                  store_integer(slot), store_text(payload->name),
                                  store_blob(payload->salt, sizeof payload->salt),
                                  store_slice(payload->data)),
                        error);
}

struct payload_walk {
    store_payload_reader *reader;
    void *context;
    int64_t record;
};

static enum status read_payload(void *context, const struct store_value *row, struct error *error)
{
    const struct payload_walk *walk = context;
    struct audit_payload payload = {
        .record = walk->record, .name = row[0].bytes.data, .data = row[2].bytes};
    if (row[1].bytes.length != sizeof payload.salt) {
        return fail(error, STATUS_CORRUPT, "a payload of record %" PRId64 " has lost its salt",
                    walk->record);
    }
    memcpy(payload.salt, row[1].bytes.data, sizeof payload.salt);
    return walk->reader(walk->context, &payload, error);
}

enum status store_payloads_read(struct store *store, int64_t index, store_payload_reader *reader,
                                void *context, struct error *error)
{
    struct payload_walk walk = {reader, context, index};
    return store_select(store,
                        STATEMENT("SELECT name, salt, data FROM payloads"
                                  " WHERE slot >= ?1 AND slot < ?2 AND data IS NOT NULL"
                                  " ORDER BY slot",
                                  store_integer(index * AUDIT_MOST_PAYLOADS),
                                  store_integer((index + 1) * AUDIT_MOST_PAYLOADS)),
                        read_payload, &walk, error);
}

enum status store_payload_read(struct store *store, int64_t index, const char *name,
                               store_payload_reader *reader, void *context, struct error *error)
{
    struct payload_walk walk = {reader, context, index};
    return store_select(store,
                        STATEMENT("SELECT name, salt, data FROM payloads"
                                  " WHERE slot >= ?1 AND slot < ?2 AND name = ?3"
                                  " AND data IS NOT NULL",
                                  store_integer(index * AUDIT_MOST_PAYLOADS),
                                  store_integer((index + 1) * AUDIT_MOST_PAYLOADS),
                                  store_text(name)),
                        read_payload, &walk, error);
}

#define SOME_VALUES                                                                               \
    "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20," \
    " ?21, ?22, ?23, ?24, ?25, ?26, ?27, ?28, ?29, ?30)"

static enum status select_some(struct store *store, const char *sql, const int64_t *keys,
                               size_t count, store_row_reader *reader, void *context,
                               struct error *error)
{
    struct store_value values[STORE_SOME];
    for (size_t at = 0; at < STORE_SOME; at++) {
        values[at] = store_integer(at < count ? keys[at] : -1);
    }
    return count == 0 ? STATUS_OK
                      : store_select(store, &(struct store_statement){sql, values, STORE_SOME},
                                     reader, context, error);
}

static enum status read_any_leaf(void *context, const struct store_value *row, struct error *error)
{
    const struct leaf_walk *walk = context;
    return walk->reader(walk->context, row[0].bytes, error);
}

enum status store_records_read_some(struct store *store, const int64_t *indexes, size_t count,
                                    store_leaf_reader *reader, void *context, struct error *error)
{
    return select_some(store, "SELECT leaf FROM records WHERE record IN " SOME_VALUES, indexes,
                       count, read_any_leaf, &(struct leaf_walk){reader, context, 0}, error);
}

static enum status read_any_payload(void *context, const struct store_value *row,
                                    struct error *error)
{
    struct payload_walk *walk = context;
    walk->record = row[3].integer / AUDIT_MOST_PAYLOADS;
    return row[2].kind == STORE_NULL
               ? walk->reader(walk->context, &(struct audit_payload){.record = walk->record}, error)
               : read_payload(walk, row, error);
}

enum status store_payloads_read_some(struct store *store, const int64_t *slots, size_t count,
                                     store_payload_reader *reader, void *context,
                                     struct error *error)
{
    return select_some(store,
                       "SELECT name, salt, data, slot FROM payloads WHERE slot IN " SOME_VALUES
                       " AND (data IS NULL OR length(data) <= 262144)",
                       slots, count, read_any_payload, &(struct payload_walk){reader, context, 0},
                       error);
}

void store_indexes_release(struct store_indexes *indexes)
{
    free(indexes->items);
    *indexes = (struct store_indexes){0};
}

enum status store_indexes_add(struct store_indexes *indexes, int64_t index, struct error *error)
{
    int64_t *added = LIST_PUSH(indexes->items, indexes->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = index;
    return STATUS_OK;
}

static enum status read_index(void *indexes, const struct store_value *row, struct error *error)
{
    return store_indexes_add(indexes, row[0].integer, error);
}

enum status store_rotation_add(struct store *store, int64_t record, struct error *error)
{
    return store_change(
        store, STATEMENT("INSERT INTO rotations VALUES (?1)", store_integer(record)), error);
}

enum status store_rotations_read(struct store *store, struct store_indexes *records,
                                 struct error *error)
{
    return store_select(store, PLAIN_STATEMENT("SELECT record FROM rotations ORDER BY record"),
                        read_index, records, error);
}
