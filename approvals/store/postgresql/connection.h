/*
 * One session with PostgreSQL, in pipeline mode: statements are queued, and a round trip is paid
 * only when an answer is needed.
 *
 * Any failure closes the session, which ends its transaction. Every call then repeats that
 * failure, until pg_connection_connect().
 */
#pragma once

#include "approvals/store/postgresql/values.h"

#define PG_CONNECTION_MOST_QUEUED 1024

DEFINE_CLEANUP(cleanup_result, PGresult, PQclear)
#define AUTO_RESULT CLEANUP(cleanup_result)

/* What becomes of a queued statement's answer, apart from the check that it is no error. */
struct pg_result_handling {
    PGresult **result; /* where to leave it, in place of what is there; or NULL */
    bool changes_one_row;
    bool is_sync;
};

/* All zeros is a closed one. */
struct pg_connection {
    PGconn *session;
    enum status fault;
    struct error cause;

    struct pg_result_handling queued[PG_CONNECTION_MOST_QUEUED];
    size_t queued_count;
    size_t queued_bytes;

    /* Each distinct statement is prepared once for each pattern of NULLs, and named by its place.
     */
    struct pg_connection_prepared {
        uint64_t hash;
        char *sql;
        Oid types[POSTGRESQL_MOST_VALUES];
    } * prepared;
    size_t prepared_count;
};

/* Keeps a session that is still good, and otherwise opens one. Not within a transaction. */
MUST_CHECK enum status pg_connection_connect(struct pg_connection *pg, const char *url,
                                             struct error *error);
void pg_connection_close(struct pg_connection *pg);

/* The statement need last only for the call. */
MUST_CHECK enum status pg_connection_queue(struct pg_connection *pg,
                                           const struct store_statement *statement,
                                           struct pg_result_handling handling, struct error *error);

/* Sends what is queued, and leaves the answers for later. */
MUST_CHECK enum status pg_connection_send(struct pg_connection *pg, struct error *error);

/* Sends what is queued, and waits for every answer. */
MUST_CHECK enum status pg_connection_exchange(struct pg_connection *pg, struct error *error);

/* Several statements without values, which may take as long as they need. */
MUST_CHECK enum status pg_connection_run_script(struct pg_connection *pg, const char *sql,
                                                struct error *error);

/* Gives each notification that arrives before `stop_fd` is readable, or the time is up. */
MUST_CHECK enum status pg_connection_await_notices(struct pg_connection *pg, int stop_fd,
                                                   int span_ms, store_notice_reader *reader,
                                                   void *context, struct error *error);
