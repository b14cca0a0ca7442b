#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/file.h>

#include "approvals/store/driver.h"
#include "base/clock.h"
#include "base/file.h"

FILE_EMBED(migration_0001, "migrations/sqlite/0001_initial.sql")
FILE_EMBED(migration_0002, "migrations/sqlite/0002_holds.sql")
FILE_EMBED(migration_0003, "migrations/sqlite/0003_sign_in.sql")
FILE_EMBED(migration_0004, "migrations/sqlite/0004_outbox.sql")
FILE_EMBED(migration_0005, "migrations/sqlite/0005_definitions.sql")
FILE_EMBED(migration_0006, "migrations/sqlite/0006_long_tasks.sql")
FILE_EMBED(migration_0007, "migrations/sqlite/0007_custody.sql")
FILE_EMBED(migration_0008, "migrations/sqlite/0008_search.sql")
FILE_EMBED(migration_0009, "migrations/sqlite/0009_drafts.sql")
FILE_EMBED(migration_0010, "migrations/sqlite/0010_approvers.sql")
FILE_EMBED(migration_0011, "migrations/sqlite/0011_draft_calls.sql")
FILE_EMBED(migration_0012, "migrations/sqlite/0012_requests.sql")

/* In order. A released migration is never edited. */
static struct slice (*const MIGRATIONS[])(void) = {
    migration_0001, migration_0002, migration_0003, migration_0004, migration_0005, migration_0006,
    migration_0007, migration_0008, migration_0009, migration_0010, migration_0011, migration_0012,
};

#define LOCK_PATIENCE_MS (5 * SECOND_MS)
#define LOCK_POLL_US 500
#define SCRUB_PATIENCE_MS (30 * SECOND_MS)
#define SCRUB_TRY_MS 100

struct connection {
    sqlite3 *database;
    int turnstile_fd;
    int64_t busy_since_ms;
    bool is_in_transaction;

    /* Every distinct statement is prepared once. Their texts are all in the source, so few. */
    struct prepared {
        uint64_t sql_hash;
        sqlite3_stmt *statement;
    } * prepared;
    size_t prepared_count;
};

static enum status fail_database(const struct connection *connection, struct error *error)
{
    int code = sqlite3_errcode(connection->database);
    int cause = sqlite3_system_errno(connection->database);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0) {
        errno = cause;
        error_set_errno(error, "database: %s", sqlite3_errmsg(connection->database));
    } else {
        error_set(error, "database: %s", sqlite3_errmsg(connection->database));
    }
    return STATUS_UNAVAILABLE;
}

static enum status prepare(struct connection *connection, const char *sql, sqlite3_stmt **statement,
                           struct error *error)
{
    uint64_t sql_hash = store_hash_sql(sql);
    for (size_t at = 0; at < connection->prepared_count; at++) {
        *statement = connection->prepared[at].statement;
        if (connection->prepared[at].sql_hash == sql_hash &&
            strcmp(sqlite3_sql(*statement), sql) == 0) {
            return STATUS_OK;
        }
    }
    if (sqlite3_prepare_v3(connection->database, sql, -1, SQLITE_PREPARE_PERSISTENT, statement,
                           NULL) != SQLITE_OK) {
        return fail_database(connection, error);
    }
    struct prepared *kept = LIST_PUSH(connection->prepared, connection->prepared_count);
    if (kept == NULL) {
        sqlite3_finalize(*statement);
        return fail_memory(error);
    }
    *kept = (struct prepared){sql_hash, *statement};
    return STATUS_OK;
}

static int bind_value(sqlite3_stmt *statement, int place, const struct store_value *value)
{
    switch (value->kind) {
    case STORE_INTEGER:
        return sqlite3_bind_int64(statement, place, value->integer);
    case STORE_REAL:
        return sqlite3_bind_double(statement, place, value->real);
    case STORE_TEXT:
        return sqlite3_bind_text64(statement, place, value->bytes.data, value->bytes.length,
                                   SQLITE_STATIC, SQLITE_UTF8);
    case STORE_BLOB:
        return sqlite3_bind_blob64(statement, place, value->bytes.data, value->bytes.length,
                                   SQLITE_STATIC);
    case STORE_NULL:
        break;
    }
    return sqlite3_bind_null(statement, place);
}

/* False without memory. */
static bool read_column(sqlite3_stmt *statement, int column, struct store_value *value)
{
    int type = sqlite3_column_type(statement, column);
    *value = (struct store_value){.bytes = slice_of("")};
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        value->kind = type == SQLITE_INTEGER ? STORE_INTEGER : STORE_REAL;
        value->integer = sqlite3_column_int64(statement, column);
        value->real = sqlite3_column_double(statement, column);
    } else if (type != SQLITE_NULL) {
        const void *data = type == SQLITE_TEXT ? sqlite3_column_text(statement, column)
                                               : sqlite3_column_blob(statement, column);
        value->kind = type == SQLITE_TEXT ? STORE_TEXT : STORE_BLOB;
        value->bytes = slice_make(data, (size_t)sqlite3_column_bytes(statement, column));
        return data != NULL || sqlite3_errcode(sqlite3_db_handle(statement)) != SQLITE_NOMEM;
    }
    return true;
}

static enum status read_row(sqlite3_stmt *statement, store_row_reader *reader, void *context,
                            struct error *error)
{
    struct store_value row[STORE_MOST_COLUMNS] = {0};
    int count = sqlite3_column_count(statement);
    for (int column = 0; column < count && column < STORE_MOST_COLUMNS; column++) {
        if (!read_column(statement, column, &row[column])) {
            return fail_memory(error);
        }
    }
    return reader(context, row, error);
}

static void rewind_statement(sqlite3_stmt *statement)
{
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}
DEFINE_CLEANUP(cleanup_statement, sqlite3_stmt, rewind_statement)

static enum status run(void *opaque, const struct store_statement *wanted, store_row_reader *reader,
                       void *context, int64_t *changed_rows, struct error *error)
{
    struct connection *connection = opaque;
    /* SQLite rolls back by itself after some failures, and would then commit each statement alone.
     */
    if (connection->is_in_transaction && sqlite3_get_autocommit(connection->database)) {
        return fail(error, STATUS_UNAVAILABLE, "database: a failure has ended the transaction");
    }
    sqlite3_stmt *prepared = NULL;
    TRY(prepare(connection, wanted->sql, &prepared, error));
    CLEANUP(cleanup_statement) sqlite3_stmt *statement = prepared;
    for (size_t at = 0; at < wanted->value_count; at++) {
        if (bind_value(statement, (int)at + 1, &wanted->values[at]) != SQLITE_OK) {
            return fail_database(connection, error);
        }
    }
    int result = sqlite3_step(statement);
    for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
        if (reader != NULL) {
            TRY(read_row(statement, reader, context, error));
        }
    }
    if (result != SQLITE_DONE) {
        return fail_database(connection, error);
    }
    if (changed_rows != NULL) {
        *changed_rows = sqlite3_changes(connection->database);
    }
    return STATUS_OK;
}

static enum status run_plain(struct connection *connection, const char *sql, struct error *error)
{
    return run(connection, PLAIN_STATEMENT(sql), NULL, NULL, NULL, error);
}

static enum status run_script(struct connection *connection, const char *sql, struct error *error)
{
    if (sqlite3_exec(connection->database, sql, NULL, NULL, NULL) != SQLITE_OK) {
        return fail_database(connection, error);
    }
    return STATUS_OK;
}

static bool pause_unless_past(int64_t since_ms)
{
    usleep(LOCK_POLL_US);
    return clock_steady_ms() - since_ms < LOCK_PATIENCE_MS;
}

static int wait_while_busy(void *opaque, int attempt)
{
    struct connection *connection = opaque;
    if (attempt == 0) {
        connection->busy_since_ms = clock_steady_ms();
    }
    return pause_unless_past(connection->busy_since_ms);
}

/*
 * SQLite has no queue for its write lock, so a busy gateway would starve a command beside it.
 * Whoever waits for that lock holds the turnstile, which keeps the other from taking it again.
 */
static enum status begin_writing(struct connection *connection, struct error *error)
{
    int64_t since_ms = clock_steady_ms();
    while (flock(connection->turnstile_fd, LOCK_EX | LOCK_NB) != 0) {
        if (!pause_unless_past(since_ms)) {
            return fail(error, STATUS_UNAVAILABLE, "database: another process holds its lock");
        }
    }
    enum status status = run_plain(connection, "BEGIN IMMEDIATE", error);
    flock(connection->turnstile_fd, LOCK_UN);
    return status;
}

static void rollback(void *opaque)
{
    struct connection *connection = opaque;
    struct error ignored;
    connection->is_in_transaction = false;
    if (!sqlite3_get_autocommit(connection->database)) {
        run_plain(connection, "ROLLBACK", &ignored);
    }
}

static enum status begin(void *opaque, enum store_access access, struct error *error)
{
    struct connection *connection = opaque;
    rollback(connection); /* in case the last one failed */
    TRY(access == STORE_READ ? run_plain(connection, "BEGIN", error)
                             : begin_writing(connection, error));
    connection->is_in_transaction = true;
    return STATUS_OK;
}

static enum status commit(void *opaque, struct error *error)
{
    struct connection *connection = opaque;
    TRY(run_plain(connection, "COMMIT", error));
    connection->is_in_transaction = false;
    return STATUS_OK;
}

static enum status now(void *connection, int64_t *wall_ms, struct error *error)
{
    (void)connection;
    (void)error;
    *wall_ms = clock_wall_ms();
    return STATUS_OK;
}

static enum status read_version(void *version, const struct store_value *row, struct error *error)
{
    (void)error;
    *(int64_t *)version = row[0].integer;
    return STATUS_OK;
}

static enum status schema_version(void *connection, int64_t *version, struct error *error)
{
    return run(connection, PLAIN_STATEMENT("PRAGMA user_version"), read_version, version, NULL,
               error);
}

static int64_t newest_version(void)
{
    return COUNT_OF(MIGRATIONS);
}

static enum status migrate(void *connection, int64_t version, struct error *error)
{
    char stamp[64];
    snprintf(stamp, sizeof stamp, "PRAGMA user_version = %" PRId64, version);
    TRY(run_script(connection, MIGRATIONS[version - 1]().data, error));
    return run_script(connection, stamp, error);
}

static enum status scan(void *connection, const char *table, store_row_reader *reader,
                        void *context, struct error *error)
{
    char sql[64];
    snprintf(sql, sizeof sql, "SELECT * FROM %s", table);
    return run(connection, PLAIN_STATEMENT(sql), reader, context, NULL, error);
}

/* Emptying the write-ahead log keeps writers out while it waits for readers, so each try is short.
 */
static enum status scrub(void *opaque, struct error *error)
{
    struct connection *connection = opaque;
    int64_t until_ms = clock_steady_ms() + SCRUB_PATIENCE_MS;
    sqlite3_busy_timeout(connection->database, SCRUB_TRY_MS);
    int result = SQLITE_OK;
    while ((result = sqlite3_wal_checkpoint_v2(connection->database, NULL,
                                               SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL)) ==
               SQLITE_BUSY &&
           clock_steady_ms() < until_ms) {
        usleep(SCRUB_TRY_MS * 1000);
    }
    enum status status = result == SQLITE_OK ? STATUS_OK : fail_database(connection, error);
    sqlite3_busy_handler(connection->database, wait_while_busy, connection);
    return status;
}

static void close_connection(void *opaque)
{
    struct connection *connection = opaque;
    for (size_t at = 0; at < connection->prepared_count; at++) {
        sqlite3_finalize(connection->prepared[at].statement);
    }
    free(connection->prepared);
    sqlite3_close(connection->database);
    fd_close(&connection->turnstile_fd);
    free(connection);
}

static enum status prepare_to_write(struct connection *connection, const char *location,
                                    struct error *error)
{
    struct file_path turnstile;
    TRY(file_path_format(&turnstile, error, "%s-turnstile", location));
    connection->turnstile_fd = open(turnstile.text, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (connection->turnstile_fd < 0) {
        return fail_errno(error, "cannot open %s", turnstile.text);
    }
    int64_t version = 0;
    TRY(schema_version(connection, &version, error));
    if (version <= (int64_t)COUNT_OF(MIGRATIONS)) {
        TRY(run_script(connection, "PRAGMA journal_mode = WAL", error));
    }
    return run_script(connection, "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON", error);
}

/* Its count of memory in use takes a lock at every allocation. */
__attribute__((constructor)) static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static enum status open_connection(const char *location, enum store_access access, void **opened,
                                   struct error *error)
{
    /* Made here, since SQLite would let others read it. Its -wal and -shm files take this mode. */
    if (access == STORE_CREATE) {
        enum status status = file_create(location, slice_of(""), 0600, error);
        if (status != STATUS_OK && status != STATUS_CONFLICT) {
            return status;
        }
    }
    struct connection *connection = calloc(1, sizeof *connection);
    if (connection == NULL) {
        return fail_memory(error);
    }
    connection->turnstile_fd = -1;
    *opened = connection;
    if (sqlite3_open_v2(location, &connection->database,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        return fail_database(connection, error);
    }
    sqlite3_busy_handler(connection->database, wait_while_busy, connection);
    TRY(run_script(connection, "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY", error));
    return access == STORE_READ ? run_script(connection, "PRAGMA query_only = ON", error)
                                : prepare_to_write(connection, location, error);
}

const struct store_driver STORE_SQLITE = {
    .open = open_connection,
    .close = close_connection,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .run = run,
    .scan = scan,
    .scrub = scrub,
    .now = now,
    .schema_version = schema_version,
    .migrate = migrate,
    .newest_version = newest_version,
};
