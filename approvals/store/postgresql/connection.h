/*
 * One session with PostgreSQL, in pipeline mode: statements are queued, and a round trip is paid
 * only when an answer is needed.
 *
 * Any failure closes the session, which ends its transaction. Every call then repeats that
 * failure, until pgwire_connect().
 */
#pragma once

#include "approvals/store/postgresql/values.h"

#define PGWIRE_MOST_QUEUED 1024

DEFINE_CLEANUP(cleanup_result, PGresult, PQclear)
#define AUTO_RESULT CLEANUP(cleanup_result)

/* What becomes of a queued statement's answer, apart from the check that it is no error. */
struct pgwire_wish {
    PGresult **result; /* where to leave it, in place of what is there; or NULL */
    bool changes_one_row;
    bool is_sync;
};

/* All zeros is a closed one. */
struct pgwire {
    PGconn *session;
    enum status fault;
    struct error cause;

    struct pgwire_wish queued[PGWIRE_MOST_QUEUED];
    size_t queued_count;
    size_t queued_bytes;

    /* Each distinct statement is prepared once for each pattern of NULLs, and named by its place.
     */
    struct pgwire_prepared {
        uint64_t hash;
        char *sql;
        Oid types[POSTGRESQL_MOST_VALUES];
    } * prepared;
    size_t prepared_count;
};

/* Keeps a session that is still good, and otherwise opens one. Not within a transaction. */
MUST_CHECK enum status pgwire_connect(struct pgwire *wire, const char *url, struct error *error);
void pgwire_close(struct pgwire *wire);

/* The statement need last only for the call. */
MUST_CHECK enum status pgwire_queue(struct pgwire *wire, const struct store_statement *statement,
                                    struct pgwire_wish wish, struct error *error);

/* Sends what is queued, and leaves the answers for later. */
MUST_CHECK enum status pgwire_send(struct pgwire *wire, struct error *error);

/* Sends what is queued, and waits for every answer. */
MUST_CHECK enum status pgwire_exchange(struct pgwire *wire, struct error *error);

/* Several statements without values, which may take as long as they need. */
MUST_CHECK enum status pgwire_run_script(struct pgwire *wire, const char *sql, struct error *error);

/* Gives each notification that arrives before `stop_fd` is readable, or the time is up. */
MUST_CHECK enum status pgwire_await_notices(struct pgwire *wire, int stop_fd, int span_ms,
                                            store_notice_reader *reader, void *context,
                                            struct error *error);
