#include "approvals/store/copy.h"

#include "approvals/store/driver.h"
#include "approvals/store/log.h"

/* Every table but `head`. A test holds this to the migrations. */
static const struct table {
    const char *name;
    size_t column_count;
} TABLES[] = {
    {"records", 3},      {"payloads", 4},      {"principals", 3},    {"freezes", 1},
    {"actions", 10},     {"spending", 5},      {"grants", 8},        {"holds", 9},
    {"participants", 2}, {"tickets", 8},       {"passwords", 3},     {"passkey_counters", 2},
    {"deliveries", 13},  {"cards", 4},         {"channels", 3},      {"callbacks", 2},
    {"definitions", 3},  {"interpreters", 10}, {"calls", 5},         {"steps", 3},
    {"rotations", 1},    {"legal_holds", 3},   {"leftovers", 1},     {"marks", 2},
    {"tool_spans", 3},   {"drafts", 12},       {"draft_actions", 5}, {"ended_drafts", 4},
    {"draft_barred", 2}, {"draft_calls", 8},   {"approvers", 2},     {"requests", 6},
};

struct copying {
    struct store *to;
    const char *insert;
    size_t column_count;
};

static enum status copy_row(void *context, const struct store_value *row, struct error *error)
{
    const struct copying *copying = context;
    return store_change(
        copying->to, &(struct store_statement){copying->insert, row, copying->column_count}, error);
}

static enum status copy_table(struct store *from, struct store *to, const struct table *table,
                              struct error *error)
{
    AUTO_BUFFER struct buffer insert = buffer_make(KIB);
    buffer_printf(&insert, "INSERT INTO %s VALUES (", table->name);
    for (size_t column = 1; column <= table->column_count; column++) {
        buffer_printf(&insert, "?%zu%s", column, column < table->column_count ? ", " : ")");
    }
    TRY(buffer_check(&insert, error));
    struct copying copying = {to, insert.data, table->column_count};
    return from->driver->scan(from->connection, table->name, copy_row, &copying, error);
}

enum status store_copy(struct store *from, struct store *to, struct error *error)
{
    struct store_head head;
    TRY(store_begin(to, STORE_WRITE, error));
    TRY(store_head_read(to, &head, error));
    if (head.size > 0) {
        return fail(error, STATUS_CONFLICT, "it holds a log already");
    }
    for (size_t at = 0; at < COUNT_OF(TABLES); at++) {
        TRY(copy_table(from, to, &TABLES[at], error));
    }
    if (to->driver->after_copy != NULL) {
        TRY(store_change(to, PLAIN_STATEMENT(to->driver->after_copy), error));
    }
    TRY(store_head_read(from, &head, error));
    TRY(store_head_write(to, &head, error));
    return store_commit(to, error);
}
