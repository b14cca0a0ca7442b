#include "approvals/store/legal_holds.h"

#include "approvals/store/driver.h"

void store_legal_holds_release(struct store_legal_holds *holds)
{
    free(holds->items);
    *holds = (struct store_legal_holds){0};
}

static enum status read_hold(void *context, const struct store_value *row, struct error *error)
{
    struct store_legal_holds *holds = context;
    struct store_legal_hold *hold = LIST_PUSH(holds->items, holds->count);
    if (hold == NULL) {
        return fail_memory(error);
    }
    *hold = (struct store_legal_hold){id_from(row[0].bytes.data), id_from(row[1].bytes.data),
                                      row[2].integer};
    return STATUS_OK;
}

enum status store_legal_holds_read(struct store *store, struct store_legal_holds *holds,
                                   struct error *error)
{
    return store_select(store,
                        PLAIN_STATEMENT("SELECT id, subject, record FROM legal_holds ORDER BY id"),
                        read_hold, holds, error);
}

enum status store_legal_hold_add(struct store *store, const struct store_legal_hold *hold,
                                 struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO legal_holds VALUES (?1, ?2, ?3)",
                                  store_text(hold->id.text), store_text(hold->subject.text),
                                  store_integer(hold->record)),
                        error);
}

enum status store_legal_hold_remove(struct store *store, const char *id, struct error *error)
{
    return store_change(store, STATEMENT("DELETE FROM legal_holds WHERE id = ?1", store_text(id)),
                        error);
}
