/*
 * What a database must provide, and the calls with which store/ speaks to it. Private to store/.
 *
 * Statements are written once, in the SQL that SQLite and PostgreSQL share, with ?1, ?2 for values.
 */
#pragma once

#include "approvals/store/cluster.h"
#include "approvals/store/store.h"

enum store_kind {
    STORE_NULL = 0,
    STORE_INTEGER,
    STORE_REAL,
    STORE_TEXT,
    STORE_BLOB,
};

struct store_value {
    enum store_kind kind;
    int64_t integer;
    double real;
    struct slice bytes; /* text in a row ends in NUL */
};

#define STORE_MOST_COLUMNS 13

/* Gets each row, which lasts only for the call. It may run other statements, but not its own. */
typedef enum status store_row_reader(void *context, const struct store_value *row,
                                     struct error *error);

struct store_statement {
    const char *sql;
    const struct store_value *values;
    size_t value_count;
};

#define STATEMENT(text, ...)                                                            \
    (&(const struct store_statement){(text), (const struct store_value[]){__VA_ARGS__}, \
                                     COUNT_OF(((const struct store_value[]){__VA_ARGS__}))})
#define PLAIN_STATEMENT(text) (&(const struct store_statement){(text), NULL, 0})

/* Ends a SELECT whose rows are about to be leased. Rows that another session has locked are left.
 */
#define STORE_CLAIM " -- claim\n"

/*
 * Any failure of the database itself is STATUS_UNAVAILABLE. Within a transaction a driver may put
 * off a change until something is read or committed, and report its failure then.
 */
struct store_driver {
    enum status (*open)(const char *location, enum store_access access, void **connection,
                        struct error *error);
    void (*close)(void *connection);

    /* A write transaction returns holding the lock on the log's head. */
    enum status (*begin)(void *connection, enum store_access access, struct error *error);
    enum status (*commit)(void *connection, struct error *error);
    void (*rollback)(void *connection);

    /* `reader` and `changed_rows` may be NULL. */
    enum status (*run)(void *connection, const struct store_statement *statement,
                       store_row_reader *reader, void *context, int64_t *changed_rows,
                       struct error *error);

    /* Within a transaction: every row of a table, in flat memory. */
    enum status (*scan)(void *connection, const char *table, store_row_reader *reader,
                        void *context, struct error *error);

    /* The database's clock, which all nodes share. */
    enum status (*now)(void *connection, int64_t *wall_ms, struct error *error);

    enum status (*schema_version)(void *connection, int64_t *version, struct error *error);

    /* Within a transaction: takes the schema from `version - 1` to `version`. */
    enum status (*migrate)(void *connection, int64_t version, struct error *error);
    int64_t (*newest_version)(void);

    /* The rest are NULL where they do not apply. This one spares store_change_one() the wait. */
    enum status (*change_one)(void *connection, const struct store_statement *statement,
                              struct error *error);

    /* Outside a transaction: leaves no file with bytes of values that were overwritten. */
    enum status (*scrub)(void *connection, struct error *error);

    /* A statement for after rows were added with ids of their own. */
    const char *after_copy;

    /* See cluster.h. */
    enum status (*notify)(void *connection, struct slice notice, struct error *error);
    enum status (*listen)(void *connection, struct error *error);
    enum status (*await_notices)(void *connection, int stop_fd, int span_ms,
                                 store_notice_reader *reader, void *context, struct error *error);
};

extern const struct store_driver STORE_SQLITE;
extern const struct store_driver STORE_POSTGRESQL;

struct store {
    const struct store_driver *driver;
    void *connection;
    uint64_t write_count;
};

/* For finding a statement among those that are prepared. */
uint64_t store_hash_sql(const char *sql);

static inline struct store_value store_integer(int64_t integer)
{
    return (struct store_value){.kind = STORE_INTEGER, .integer = integer};
}

static inline struct store_value store_real(double real)
{
    return (struct store_value){.kind = STORE_REAL, .real = real};
}

static inline struct store_value store_null(void)
{
    return (struct store_value){.kind = STORE_NULL};
}

static inline struct store_value store_slice(struct slice text)
{
    return (struct store_value){.kind = STORE_TEXT, .bytes = text};
}

/* NULL gives SQL's NULL, here and in store_blob(). */
static inline struct store_value store_text(const char *text)
{
    return text == NULL ? store_null() : store_slice(slice_of(text));
}

static inline struct store_value store_blob(const void *bytes, size_t size)
{
    struct store_value blob = {.kind = STORE_BLOB, .bytes = slice_make(bytes, size)};
    return bytes == NULL ? store_null() : blob;
}

MUST_CHECK enum status store_select(struct store *store, const struct store_statement *statement,
                                    store_row_reader *reader, void *context, struct error *error);

/* The first column of the last row. Without a row, or with NULL, `number` keeps its value. */
MUST_CHECK enum status store_select_integer(struct store *store,
                                            const struct store_statement *statement,
                                            int64_t *number, struct error *error);

/* The first column of every row. */
MUST_CHECK enum status store_select_strings(struct store *store,
                                            const struct store_statement *statement,
                                            struct string_list *strings, struct error *error);

MUST_CHECK enum status store_change(struct store *store, const struct store_statement *statement,
                                    struct error *error);

/* Compare-and-set: STATUS_CORRUPT unless exactly one row changes. */
MUST_CHECK enum status
store_change_one(struct store *store, const struct store_statement *statement, struct error *error);
