#include <inttypes.h>

#include "approvals/store/driver.h"
#include "approvals/store/location.h"

uint64_t store_hash_sql(const char *sql)
{
    size_t length = strlen(sql);
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        hash = hash * 31 + (unsigned char)sql[at];
    }
    return hash;
}

static enum status read_version(struct store *store, int64_t *version, struct error *error)
{
    TRY(store->driver->schema_version(store->connection, version, error));
    if (*version > store->driver->newest_version()) {
        return fail(error, STATUS_INVALID,
                    "the database is in format %" PRId64 " and this Assent knows up to %" PRId64
                    "; use a newer Assent",
                    *version, store->driver->newest_version());
    }
    return STATUS_OK;
}

static enum status migrate(struct store *store, struct error *error)
{
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    while (version < store->driver->newest_version()) {
        TRY(store_begin(store, STORE_WRITE, error));
        /* Another process may have got there first. */
        TRY(read_version(store, &version, error));
        if (version < store->driver->newest_version()) {
            version++;
            TRY(store->driver->migrate(store->connection, version, error));
        }
        TRY(store_commit(store, error));
    }
    return STATUS_OK;
}

enum status store_open(const char *location, enum store_access access, struct store **store,
                       struct error *error)
{
    CLEANUP(cleanup_store) struct store *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return fail_memory(error);
    }
    opened->driver = store_location_is_url(location) ? &STORE_POSTGRESQL : &STORE_SQLITE;
    enum status status = opened->driver->open(location, access, &opened->connection, error);
    if (status == STATUS_OK && access != STORE_READ) {
        status = migrate(opened, error);
    }
    if (status != STATUS_OK) {
        return fail_within(error, status, "%s", store_location_name(location).text);
    }
    *store = TAKE(opened);
    return STATUS_OK;
}

void store_close(struct store *store)
{
    if (store->connection != NULL) {
        store->driver->close(store->connection);
    }
    free(store);
}

enum status store_begin(struct store *store, enum store_access access, struct error *error)
{
    return store->driver->begin(store->connection, access, error);
}

enum status store_commit(struct store *store, struct error *error)
{
    return store->driver->commit(store->connection, error);
}

enum status store_scrub(struct store *store, struct error *error)
{
    return store->driver->scrub == NULL ? STATUS_OK
                                        : store->driver->scrub(store->connection, error);
}

enum status store_exists(const char *location, bool *exists, struct error *error)
{
    if (!store_location_is_url(location)) {
        *exists = access(location, F_OK) == 0;
        return STATUS_OK;
    }
    CLEANUP(cleanup_store) struct store *store = NULL;
    enum status status = store_open(location, STORE_READ, &store, error);
    *exists = status == STATUS_OK;
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

bool store_is_shared(const struct store *store)
{
    return store->driver->notify != NULL;
}

void store_rollback(struct store *store)
{
    store->driver->rollback(store->connection);
}

enum status store_now(struct store *store, int64_t *wall_ms, struct error *error)
{
    return store->driver->now(store->connection, wall_ms, error);
}

uint64_t store_write_count(const struct store *store)
{
    return store->write_count;
}

enum status store_select(struct store *store, const struct store_statement *statement,
                         store_row_reader *reader, void *context, struct error *error)
{
    return store->driver->run(store->connection, statement, reader, context, NULL, error);
}

static enum status read_integer(void *number, const struct store_value *row, struct error *error)
{
    (void)error;
    if (row[0].kind != STORE_NULL) {
        *(int64_t *)number = row[0].integer;
    }
    return STATUS_OK;
}

enum status store_select_integer(struct store *store, const struct store_statement *statement,
                                 int64_t *number, struct error *error)
{
    return store_select(store, statement, read_integer, number, error);
}

static enum status read_string(void *strings, const struct store_value *row, struct error *error)
{
    return string_list_add(strings, row[0].bytes, error);
}

enum status store_select_strings(struct store *store, const struct store_statement *statement,
                                 struct string_list *strings, struct error *error)
{
    return store_select(store, statement, read_string, strings, error);
}

enum status store_change(struct store *store, const struct store_statement *statement,
                         struct error *error)
{
    store->write_count++;
    return store->driver->run(store->connection, statement, NULL, NULL, NULL, error);
}

enum status store_change_one(struct store *store, const struct store_statement *statement,
                             struct error *error)
{
    int64_t changed_rows = 0;
    store->write_count++;
    if (store->driver->change_one != NULL) {
        return store->driver->change_one(store->connection, statement, error);
    }
    TRY(store->driver->run(store->connection, statement, NULL, NULL, &changed_rows, error));
    if (changed_rows != 1) {
        return fail(error, STATUS_CORRUPT, "a row changed while the log's head was locked");
    }
    return STATUS_OK;
}
