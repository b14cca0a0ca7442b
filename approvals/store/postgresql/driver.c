/* Transactions on PostgreSQL. Writes are queued, and travel with the next read or the commit. */
#include <inttypes.h>
#include <stdio.h>

#include "approvals/store/location.h"
#include "approvals/store/postgresql/connection.h"
#include "approvals/store/postgresql/migrations.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/file.h"

FILE_EMBED(own_tables, "migrations/postgresql/driver.sql")

/*
 * The lock on the log's head. An advisory lock is granted in order of asking and, unlike one on
 * the row, costs a transaction that ends up writing nothing no sync.
 */
#define LOCK_HEAD "SELECT pg_advisory_xact_lock(1634956133, hashtext(current_schema()))"
#define NOW_MS "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
#define CHANNEL "'assent_' || md5(current_schema())"

#define LOOK_UP_MS (30 * SECOND_MS)
#define LOOK_UP_PAUSE_US 100000
#define ROWS_PER_FETCH 200

struct connection {
    char *url;
    struct pg_connection pg;
    bool is_in_transaction;
    bool has_written;
    PGresult *opening; /* the time and the schema's version, as the transaction began */

    /* Each commit that writes stores these two, which is how it is looked up. */
    int64_t identity;
    int64_t commit_count;
};

static enum status queue_plain(struct connection *connection, const char *sql, struct error *error)
{
    return pg_connection_queue(&connection->pg, PLAIN_STATEMENT(sql),
                               (struct pg_result_handling){0}, error);
}

static enum status ask(struct connection *connection, const struct store_statement *statement,
                       PGresult **result, struct error *error)
{
    TRY(pg_connection_queue(&connection->pg, statement,
                            (struct pg_result_handling){.result = result}, error));
    return pg_connection_exchange(&connection->pg, error);
}

static enum status read_pair(void *pair, const struct store_value *row, struct error *error)
{
    (void)error;
    ((int64_t *)pair)[0] = row[0].integer;
    ((int64_t *)pair)[1] = row[1].integer;
    return STATUS_OK;
}

/* Without a row it is 0. */
static enum status ask_integer(struct connection *connection,
                               const struct store_statement *statement, int64_t *number,
                               struct error *error)
{
    AUTO_RESULT PGresult *result = NULL;
    int64_t pair[2] = {0};
    TRY(ask(connection, statement, &result, error));
    TRY(postgresql_read_rows(result, read_pair, pair, error));
    *number = pair[0];
    return STATUS_OK;
}

static enum status run(void *opaque, const struct store_statement *statement,
                       store_row_reader *reader, void *context, int64_t *changed_rows,
                       struct error *error)
{
    struct connection *connection = opaque;
    if (!connection->is_in_transaction) {
        TRY(pg_connection_connect(&connection->pg, connection->url, error));
    }
    connection->has_written |= !slice_starts_with(slice_of(statement->sql), "SELECT");
    if (connection->is_in_transaction && reader == NULL && changed_rows == NULL) {
        return pg_connection_queue(&connection->pg, statement, (struct pg_result_handling){0},
                                   error);
    }
    AUTO_RESULT PGresult *result = NULL;
    TRY(ask(connection, statement, &result, error));
    if (changed_rows != NULL) {
        *changed_rows = strtoll(PQcmdTuples(result), NULL, 10);
    }
    return reader == NULL ? STATUS_OK : postgresql_read_rows(result, reader, context, error);
}

static enum status scan(void *connection, const char *table, store_row_reader *reader,
                        void *context, struct error *error)
{
    char sql[128];
    snprintf(sql, sizeof sql, "DECLARE all_%s NO SCROLL CURSOR FOR SELECT * FROM %s", table, table);
    TRY(queue_plain(connection, sql, error));
    snprintf(sql, sizeof sql, "FETCH %d FROM all_%s", ROWS_PER_FETCH, table);
    for (int count = ROWS_PER_FETCH; count == ROWS_PER_FETCH;) {
        AUTO_RESULT PGresult *result = NULL;
        TRY(ask(connection, PLAIN_STATEMENT(sql), &result, error));
        TRY(postgresql_read_rows(result, reader, context, error));
        count = PQntuples(result);
    }
    return STATUS_OK;
}

static enum status change_one(void *opaque, const struct store_statement *statement,
                              struct error *error)
{
    struct connection *connection = opaque;
    connection->has_written = true;
    TRY(pg_connection_queue(&connection->pg, statement,
                            (struct pg_result_handling){.changes_one_row = true}, error));
    return connection->is_in_transaction ? STATUS_OK
                                         : pg_connection_exchange(&connection->pg, error);
}

/* Read committed, since a snapshot would be taken before the lock is granted. */
static enum status queue_locking(struct connection *connection, struct error *error)
{
    TRY(queue_plain(connection, "BEGIN ISOLATION LEVEL READ COMMITTED", error));
    TRY(queue_plain(connection, "SET LOCAL idle_in_transaction_session_timeout = '4s'", error));
    return queue_plain(connection, LOCK_HEAD, error);
}

static enum status begin(void *opaque, enum store_access access, struct error *error)
{
    struct connection *connection = opaque;
    TRY(pg_connection_connect(&connection->pg, connection->url, error));
    connection->is_in_transaction = true;
    connection->has_written = false;
    PQclear(TAKE(connection->opening));
    TRY(access == STORE_READ
            ? queue_plain(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", error)
            : queue_locking(connection, error));
    return pg_connection_queue(&connection->pg,
                               PLAIN_STATEMENT("SELECT " NOW_MS ", version FROM assent_schema"),
                               (struct pg_result_handling){.result = &connection->opening}, error);
}

static void rollback(void *opaque)
{
    struct connection *connection = opaque;
    struct error ignored;
    if (connection->is_in_transaction &&
        (queue_plain(connection, "ROLLBACK", &ignored) != STATUS_OK ||
         pg_connection_send(&connection->pg, &ignored) != STATUS_OK)) {
        pg_connection_close(&connection->pg);
    }
    connection->is_in_transaction = false;
}

/* Once the lock is granted, the transaction in doubt has ended, one way or the other. */
static enum status look_up_commit(struct connection *connection, bool *is_committed,
                                  struct error *error)
{
    int64_t stored_count = 0;
    TRY(pg_connection_connect(&connection->pg, connection->url, error));
    TRY(queue_locking(connection, error));
    TRY(ask_integer(connection,
                    STATEMENT("SELECT count FROM assent_commits WHERE connection = ?1",
                              store_integer(connection->identity)),
                    &stored_count, error));
    *is_committed = stored_count == connection->commit_count;
    return STATUS_OK;
}

static enum status resolve_doubt(struct connection *connection, struct error *error)
{
    int64_t since_ms = clock_steady_ms();
    for (;;) {
        struct error obstacle;
        bool is_committed = false;
        connection->is_in_transaction = true;
        enum status status = look_up_commit(connection, &is_committed, &obstacle);
        rollback(connection);
        if (status == STATUS_OK) {
            return is_committed ? STATUS_OK : STATUS_UNAVAILABLE;
        }
        if (clock_steady_ms() - since_ms > LOOK_UP_MS) {
            return fail(error, STATUS_UNAVAILABLE,
                        "it is not known whether this was recorded, so look before repeating it: "
                        "%s",
                        obstacle.message);
        }
        usleep(LOOK_UP_PAUSE_US);
    }
}

static enum status commit(void *opaque, struct error *error)
{
    struct connection *connection = opaque;
    if (connection->has_written) {
        TRY(pg_connection_queue(
            &connection->pg,
            STATEMENT("INSERT INTO assent_commits VALUES (?1, ?2, now())"
                      " ON CONFLICT (connection) DO UPDATE SET count = ?2, time = now()",
                      store_integer(connection->identity),
                      store_integer(++connection->commit_count)),
            (struct pg_result_handling){0}, error));
    }
    /* Every write is answered and checked before the commit is asked for. */
    TRY(pg_connection_exchange(&connection->pg, error));
    TRY(queue_plain(connection, "COMMIT", error));
    connection->is_in_transaction = false;
    enum status status = pg_connection_exchange(&connection->pg, error);
    return status == STATUS_OK || !connection->has_written ? status
                                                           : resolve_doubt(connection, error);
}

static enum status now(void *opaque, int64_t *wall_ms, struct error *error)
{
    struct connection *connection = opaque;
    if (!connection->is_in_transaction) {
        TRY(pg_connection_connect(&connection->pg, connection->url, error));
        return ask_integer(connection, PLAIN_STATEMENT("SELECT " NOW_MS), wall_ms, error);
    }
    if (connection->opening == NULL) {
        TRY(pg_connection_exchange(&connection->pg, error));
    }
    int64_t pair[2] = {0};
    TRY(postgresql_read_rows(connection->opening, read_pair, pair, error));
    *wall_ms = pair[0];
    if (pair[1] != postgresql_newest_version()) {
        return fail(error, STATUS_UNAVAILABLE,
                    "the database is now in format %" PRId64 " and this Assent uses %" PRId64
                    "; upgrade this node",
                    pair[1], postgresql_newest_version());
    }
    return STATUS_OK;
}

static enum status schema_version(void *connection, int64_t *version, struct error *error)
{
    return ask_integer(connection, PLAIN_STATEMENT("SELECT version FROM assent_schema"), version,
                       error);
}

static enum status migrate(void *opaque, int64_t version, struct error *error)
{
    struct connection *connection = opaque;
    TRY(pg_connection_run_script(&connection->pg, postgresql_migration(version), error));
    return change_one(connection,
                      STATEMENT("UPDATE assent_schema SET version = ?1", store_integer(version)),
                      error);
}

static enum status notify(void *opaque, struct slice notice, struct error *error)
{
    struct connection *connection = opaque;
    return pg_connection_queue(&connection->pg,
                               STATEMENT("SELECT pg_notify(" CHANNEL ", ?1)", store_slice(notice)),
                               (struct pg_result_handling){0}, error);
}

static enum status start_listening(void *opaque, struct error *error)
{
    struct connection *connection = opaque;
    return pg_connection_run_script(&connection->pg,
                                    "DO $$ BEGIN EXECUTE 'LISTEN ' || " CHANNEL "; END $$", error);
}

static enum status await_notices(void *opaque, int stop_fd, int span_ms,
                                 store_notice_reader *reader, void *context, struct error *error)
{
    struct connection *connection = opaque;
    return pg_connection_await_notices(&connection->pg, stop_fd, span_ms, reader, context, error);
}

static void close_connection(void *opaque)
{
    struct connection *connection = opaque;
    pg_connection_close(&connection->pg);
    PQclear(connection->opening);
    free(connection->url);
    free(connection);
}

static enum status make_own_tables(struct connection *connection, struct error *error)
{
    const char *encoding = PQparameterStatus(connection->pg.session, "server_encoding");
    if (!slice_is(slice_of(encoding), "UTF8")) {
        return fail(error, STATUS_INVALID, "the database must be made with ENCODING 'UTF8'");
    }
    TRY(queue_locking(connection, error));
    TRY(pg_connection_run_script(&connection->pg, own_tables().data, error));
    TRY(queue_plain(connection, "COMMIT", error));
    return pg_connection_exchange(&connection->pg, error);
}

static enum status open_connection(const char *url, enum store_access access, void **opened,
                                   struct error *error)
{
    TRY(store_location_check_url(url, error));
    struct connection *connection = calloc(1, sizeof *connection);
    *opened = connection;
    if (connection == NULL || (connection->url = strdup(url)) == NULL) {
        return fail_memory(error);
    }
    TRY(random_fill(&connection->identity, sizeof connection->identity, error));
    TRY(pg_connection_connect(&connection->pg, url, error));
    int64_t is_set_up = 0;
    TRY(ask_integer(connection, PLAIN_STATEMENT("SELECT to_regclass('assent_schema') IS NOT NULL"),
                    &is_set_up, error));
    if (!is_set_up) {
        return access == STORE_CREATE
                   ? make_own_tables(connection, error)
                   : fail(error, STATUS_NOT_FOUND, "it holds no log; run: assent init");
    }
    if (access == STORE_READ) {
        return STATUS_OK;
    }
    /* Nobody looks a commit up for more than minutes. Another format is left untouched. */
    TRY(pg_connection_queue(
        &connection->pg,
        STATEMENT("DELETE FROM assent_commits WHERE time < now() - interval '7 days'"
                  " AND (SELECT version FROM assent_schema) = ?1",
                  store_integer(postgresql_newest_version())),
        (struct pg_result_handling){0}, error));
    return pg_connection_exchange(&connection->pg, error);
}

const struct store_driver STORE_POSTGRESQL = {
    .open = open_connection,
    .close = close_connection,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .run = run,
    .scan = scan,
    .after_copy =
        "SELECT setval(pg_get_serial_sequence('deliveries', 'id'), MAX(id)) FROM deliveries",
    .now = now,
    .schema_version = schema_version,
    .migrate = migrate,
    .newest_version = postgresql_newest_version,
    .change_one = change_one,
    .notify = notify,
    .listen = start_listening,
    .await_notices = await_notices,
};
