#include "approvals/store/postgresql/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"

#define SILENCE_LIMIT_MS (30 * SECOND_MS)
#define NO_LIMIT (-1) /* a migration may be silent for long */
#define MOST_QUEUED_BYTES (4 * MIB)
#define SQL_LIMIT (64 * KIB)
#define RESULTS_IN_BINARY 1

/*
 * For each host of the URL. A busy or sleeping server may take its time at first. Once a session
 * is lost, a standby should be reached while this node's leases last.
 */
#define CONNECT_SECONDS "15"
#define RECONNECT_SECONDS "2"

/*
 * A node that hangs or vanishes must not keep the others from writing, hence the timeouts. Every
 * statement is written for an index, and is planned once, when its table may still be empty.
 */
static const char SESSION_SETTINGS[] =
    "SET lock_timeout = '5s'; SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1;"
    "SET tcp_keepalives_count = 3; SET tcp_user_timeout = '5s'; SET client_encoding = 'UTF8';"
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off;"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";

void pg_connection_close(struct pg_connection *pg)
{
    PQfinish(TAKE(pg->session));
    for (size_t at = 0; at < pg->prepared_count; at++) {
        free(pg->prepared[at].sql);
    }
    free(TAKE(pg->prepared));
    pg->prepared_count = 0;
    pg->queued_count = 0;
    pg->queued_bytes = 0;
}

static enum status repeat_failure(const struct pg_connection *pg, struct error *error)
{
    *error = pg->cause;
    return pg->fault == STATUS_OK ? fail(error, STATUS_UNAVAILABLE, "database: not connected")
                                  : pg->fault;
}

/* Only the first line: the rest can quote a row. */
static enum status give_up(struct pg_connection *pg, enum status fault, const char *message,
                           struct error *error)
{
    error_set(&pg->cause, "database: %.*s", (int)strcspn(message, "\n"), message);
    pg->fault = fault;
    pg_connection_close(pg);
    *error = pg->cause;
    return fault;
}

static enum status fail_session(struct pg_connection *pg, struct error *error)
{
    return give_up(pg, STATUS_UNAVAILABLE, PQerrorMessage(pg->session), error);
}

static enum status check_result(struct pg_connection *pg, const PGresult *result,
                                struct error *error)
{
    ExecStatusType kind = PQresultStatus(result);
    if (kind == PGRES_COMMAND_OK || kind == PGRES_TUPLES_OK || kind == PGRES_PIPELINE_SYNC) {
        return STATUS_OK;
    }
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return message == NULL ? fail_session(pg, error)
                           : give_up(pg, STATUS_UNAVAILABLE, message, error);
}

/* Waits until more can be read, or be written if `events` asks for that too. */
static enum status await_server(struct pg_connection *pg, short events, int within_ms,
                                struct error *error)
{
    struct pollfd socket = {.fd = PQsocket(pg->session), .events = events};
    int ready = socket.fd < 0 ? 1 : poll(&socket, 1, within_ms);
    if (ready == 0 || (ready < 0 && errno != EINTR)) {
        return give_up(pg, STATUS_UNAVAILABLE, "the server has stopped answering", error);
    }
    return PQconsumeInput(pg->session) ? STATUS_OK : fail_session(pg, error);
}

static enum status next_result(struct pg_connection *pg, int within_ms, PGresult **result,
                               struct error *error)
{
    for (errno = 0; PQisBusy(pg->session); errno = 0) {
        /* libpq takes a message that it has no memory for as one that has yet to arrive. */
        if (errno == ENOMEM) {
            return give_up(pg, STATUS_UNAVAILABLE, "out of memory", error);
        }
        TRY(await_server(pg, POLLIN, within_ms, error));
    }
    *result = PQgetResult(pg->session);
    return STATUS_OK;
}

static enum status collect_one(struct pg_connection *pg, struct pg_result_handling handling,
                               struct error *error)
{
    AUTO_RESULT PGresult *result = NULL;
    TRY(next_result(pg, SILENCE_LIMIT_MS, &result, error));
    TRY(check_result(pg, result, error));
    if (handling.changes_one_row && strcmp(PQcmdTuples(result), "1") != 0) {
        return give_up(pg, STATUS_CORRUPT, "a row changed while the log's head was locked", error);
    }
    if (handling.result != NULL) {
        PQclear(*handling.result);
        *handling.result = TAKE(result);
    }
    /* libpq follows each statement's result with a NULL. */
    AUTO_RESULT PGresult *end = NULL;
    return handling.is_sync ? STATUS_OK : next_result(pg, SILENCE_LIMIT_MS, &end, error);
}

static enum status collect(struct pg_connection *pg, struct error *error)
{
    for (size_t at = 0; at < pg->queued_count; at++) {
        TRY(collect_one(pg, pg->queued[at], error));
    }
    pg->queued_count = 0;
    pg->queued_bytes = 0;
    return STATUS_OK;
}

static enum status flush(struct pg_connection *pg, struct error *error)
{
    int unsent = 0;
    while ((unsent = PQflush(pg->session)) > 0) {
        TRY(await_server(pg, POLLIN | POLLOUT, SILENCE_LIMIT_MS, error));
    }
    return unsent == 0 ? STATUS_OK : fail_session(pg, error);
}

enum status pg_connection_send(struct pg_connection *pg, struct error *error)
{
    if (pg->session == NULL) {
        return repeat_failure(pg, error);
    }
    if (pg->queued_count == 0 || pg->queued[pg->queued_count - 1].is_sync) {
        return STATUS_OK;
    }
    if (!PQpipelineSync(pg->session)) {
        return fail_session(pg, error);
    }
    pg->queued[pg->queued_count++] = (struct pg_result_handling){.is_sync = true};
    return flush(pg, error);
}

enum status pg_connection_exchange(struct pg_connection *pg, struct error *error)
{
    TRY(pg_connection_send(pg, error));
    return collect(pg, error);
}

struct statement_name {
    char text[24];
};

static struct statement_name name_of(size_t place)
{
    struct statement_name name;
    snprintf(name.text, sizeof name.text, "s%zu", place);
    return name;
}

/* No statement has a question mark but in ?1, ?2, and a claim is the only comment. */
static void translate(const char *shared, struct buffer *sql)
{
    for (const char *next = shared; *next != '\0'; next++) {
        buffer_append_byte(sql, (char)(*next == '?' ? '$' : *next));
    }
    if (slice_ends_with(slice_of(shared), STORE_CLAIM)) {
        buffer_append_text(sql, " FOR UPDATE SKIP LOCKED");
    }
}

static enum status prepare(struct pg_connection *pg, const char *shared,
                           const struct postgresql_values *values, size_t *place,
                           struct error *error)
{
    struct pg_connection_prepared wanted = {.hash = store_hash_sql(shared)};
    memcpy(wanted.types, values->types, (size_t)values->count * sizeof *wanted.types);
    for (*place = 0; *place < pg->prepared_count; ++*place) {
        const struct pg_connection_prepared *known = &pg->prepared[*place];
        if (known->hash == wanted.hash && strcmp(known->sql, shared) == 0 &&
            memcmp(known->types, wanted.types, sizeof wanted.types) == 0) {
            return STATUS_OK;
        }
    }
    AUTO_BUFFER struct buffer sql = buffer_make(SQL_LIMIT);
    translate(shared, &sql);
    TRY(buffer_check(&sql, error));
    AUTO_FREE char *copy = strdup(shared);
    struct pg_connection_prepared *kept =
        copy == NULL ? NULL : LIST_PUSH(pg->prepared, pg->prepared_count);
    if (kept == NULL) {
        return fail_memory(error);
    }
    *kept = wanted;
    kept->sql = TAKE(copy);
    if (!PQsendPrepare(pg->session, name_of(*place).text, sql.data, values->count, values->types)) {
        return fail_session(pg, error);
    }
    pg->queued[pg->queued_count++] = (struct pg_result_handling){0};
    return STATUS_OK;
}

enum status pg_connection_queue(struct pg_connection *pg, const struct store_statement *statement,
                                struct pg_result_handling handling, struct error *error)
{
    if (pg->session == NULL) {
        return repeat_failure(pg, error);
    }
    /* Leaves room for a preparation, the statement and a sync. */
    if (pg->queued_count + 3 > PG_CONNECTION_MOST_QUEUED || pg->queued_bytes > MOST_QUEUED_BYTES) {
        TRY(pg_connection_exchange(pg, error));
    }
    struct postgresql_values values;
    size_t place = 0;
    TRY(postgresql_encode(statement, slice_starts_with(slice_of(statement->sql), "SELECT"), &values,
                          error));
    TRY(prepare(pg, statement->sql, &values, &place, error));
    if (!PQsendQueryPrepared(pg->session, name_of(place).text, values.count, values.data,
                             values.lengths, values.formats, RESULTS_IN_BINARY)) {
        return fail_session(pg, error);
    }
    pg->queued[pg->queued_count++] = handling;
    for (int at = 0; at < values.count; at++) {
        pg->queued_bytes += (size_t)values.lengths[at];
    }
    return STATUS_OK;
}

enum status pg_connection_run_script(struct pg_connection *pg, const char *sql, struct error *error)
{
    TRY(pg_connection_exchange(pg, error));
    if (!PQexitPipelineMode(pg->session) || !PQsendQuery(pg->session, sql)) {
        return fail_session(pg, error);
    }
    TRY(flush(pg, error));
    for (;;) {
        AUTO_RESULT PGresult *result = NULL;
        TRY(next_result(pg, NO_LIMIT, &result, error));
        if (result == NULL) {
            break;
        }
        TRY(check_result(pg, result, error));
    }
    return PQenterPipelineMode(pg->session) ? STATUS_OK : fail_session(pg, error);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

/* A server that has restarted has hung up, and that shows without a round trip. */
static bool is_still_good(struct pg_connection *pg)
{
    struct error ignored;
    if (pg_connection_exchange(pg, &ignored) != STATUS_OK) {
        return false;
    }
    struct pollfd socket = {.fd = PQsocket(pg->session), .events = POLLIN | POLLRDHUP};
    return poll(&socket, 1, 0) == 0;
}

enum status pg_connection_connect(struct pg_connection *pg, const char *url, struct error *error)
{
    if (is_still_good(pg)) {
        return STATUS_OK;
    }
    pg_connection_close(pg);
    /*
     * The URL comes last, so that it overrides the others. Kerberos is not tried unasked, since its
     * library crashes when an allocation fails.
     */
    const char *gss_mode = getenv("PGGSSENCMODE") == NULL ? "disable" : NULL;
    const char *const keys[] = {"fallback_application_name",
                                "target_session_attrs",
                                "connect_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "keepalives_count",
                                "tcp_user_timeout",
                                "gssencmode",
                                "dbname",
                                NULL};
    const char *seconds = pg->fault == STATUS_OK ? CONNECT_SECONDS : RECONNECT_SECONDS;
    const char *const values[] = {"assent", "read-write", seconds,  "2", "1",
                                  "3",      "5000",       gss_mode, url, NULL};
    pg->session = PQconnectdbParams(keys, values, true);
    if (PQstatus(pg->session) != CONNECTION_OK || PQsetnonblocking(pg->session, true) != 0) {
        return fail_session(pg, error);
    }
    PQsetNoticeProcessor(pg->session, ignore_notice, NULL);
    return pg_connection_run_script(pg, SESSION_SETTINGS, error);
}

static bool give_notices(struct pg_connection *pg, store_notice_reader *reader, void *context)
{
    bool has_given = false;
    for (PGnotify *notice = NULL; (notice = PQnotifies(pg->session)) != NULL; has_given = true) {
        reader(context, slice_of(notice->extra));
        PQfreemem(notice);
    }
    return has_given;
}

enum status pg_connection_await_notices(struct pg_connection *pg, int stop_fd, int span_ms,
                                        store_notice_reader *reader, void *context,
                                        struct error *error)
{
    TRY(pg_connection_exchange(pg, error));
    if (give_notices(pg, reader, context)) {
        return STATUS_OK;
    }
    struct pollfd watched[] = {{PQsocket(pg->session), POLLIN, 0}, {stop_fd, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), span_ms);
    if (!PQconsumeInput(pg->session)) {
        return fail_session(pg, error);
    }
    give_notices(pg, reader, context);
    return STATUS_OK;
}
