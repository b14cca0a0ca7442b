#include "approvals/store/definitions.h"

#include "approvals/store/driver.h"

void store_definitions_release(struct store_definitions *definitions)
{
    free(definitions->records);
    *definitions = (struct store_definitions){0};
}

static enum status read_record(void *context, const struct store_value *row, struct error *error)
{
    struct store_definitions *definitions = context;
    int64_t *record = LIST_PUSH(definitions->records, definitions->count);
    if (record == NULL) {
        return fail_memory(error);
    }
    *record = row[0].integer;
    return STATUS_OK;
}

enum status store_definitions_of(struct store *store, const char *server,
                                 struct store_definitions *definitions, struct error *error)
{
    return store_select(
        store,
        STATEMENT("SELECT record FROM definitions WHERE server = ?1 ORDER BY record",
                  store_text(server)),
        read_record, definitions, error);
}

enum status store_definition_put(struct store *store, const char *server, const char *tool,
                                 int64_t record, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO definitions VALUES (?1, ?2, ?3)"
                                  " ON CONFLICT (server, tool) DO UPDATE SET record = ?3",
                                  store_text(server), store_text(tool), store_integer(record)),
                        error);
}

enum status store_definition_remove(struct store *store, const char *server, const char *tool,
                                    struct error *error)
{
    return store_change(store,
                        STATEMENT("DELETE FROM definitions WHERE server = ?1 AND tool = ?2",
                                  store_text(server), store_text(tool)),
                        error);
}

enum status store_definition_is_current(struct store *store, int64_t record, bool *is,
                                        struct error *error)
{
    int64_t count = 0;
    TRY(store_select_integer(
        store,
        STATEMENT("SELECT COUNT(*) FROM definitions WHERE record = ?1", store_integer(record)),
        &count, error));
    *is = count != 0;
    return STATUS_OK;
}
