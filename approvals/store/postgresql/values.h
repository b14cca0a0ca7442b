/* Values and rows in PostgreSQL's binary form. */
#pragma once

#include <libpq-fe.h>

#include "approvals/store/driver.h"

#define POSTGRESQL_MOST_VALUES 32

/* A statement's values, as libpq takes them. Points into itself and into the statement. */
struct postgresql_values {
    int count;
    Oid types[POSTGRESQL_MOST_VALUES];
    const char *data[POSTGRESQL_MOST_VALUES];
    int lengths[POSTGRESQL_MOST_VALUES];
    int formats[POSTGRESQL_MOST_VALUES];
    uint64_t numbers[POSTGRESQL_MOST_VALUES];
};

/*
 * PostgreSQL holds no text with a NUL or a stray byte in it, and would end the transaction over
 * one. A query is given text that no row has instead; a change is refused.
 */
MUST_CHECK enum status postgresql_encode(const struct store_statement *statement, bool is_query,
                                         struct postgresql_values *values, struct error *error);

MUST_CHECK enum status postgresql_read_rows(const PGresult *result, store_row_reader *reader,
                                            void *context, struct error *error);
