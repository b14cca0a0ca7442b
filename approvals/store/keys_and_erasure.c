#include "approvals/store/keys_and_erasure.h"

#include "approvals/audit/record.h"
#include "approvals/store/driver.h"

void store_indexes_release(struct store_indexes *indexes)
{
    free(indexes->items);
    *indexes = (struct store_indexes){0};
}

enum status store_indexes_add(struct store_indexes *indexes, int64_t index, struct error *error)
{
    int64_t *added = LIST_PUSH(indexes->items, indexes->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = index;
    return STATUS_OK;
}

static enum status read_index(void *indexes, const struct store_value *row, struct error *error)
{
    return store_indexes_add(indexes, row[0].integer, error);
}

static enum status read_slot(void *indexes, const struct store_value *row, struct error *error)
{
    return store_indexes_add(indexes, row[0].integer / AUDIT_MOST_PAYLOADS, error);
}

enum status store_rotation_add(struct store *store, int64_t record, struct error *error)
{
    return store_change(
        store, STATEMENT("INSERT INTO rotations VALUES (?1)", store_integer(record)), error);
}

enum status store_rotations_read(struct store *store, struct store_indexes *records,
                                 struct error *error)
{
    return store_select(store, PLAIN_STATEMENT("SELECT record FROM rotations ORDER BY record"),
                        read_index, records, error);
}

enum status store_mark_read(struct store *store, const char *name, int64_t *value,
                            struct error *error)
{
    *value = 0;
    return store_select_integer(
        store, STATEMENT("SELECT value FROM marks WHERE name = ?1", store_text(name)), value,
        error);
}

enum status store_mark_write(struct store *store, const char *name, int64_t value,
                             struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO marks VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
                  store_text(name), store_integer(value)),
        error);
}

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

enum status store_records_with_content(struct store *store, int64_t first, int64_t limit,
                                       struct store_indexes *records, struct error *error)
{
    return store_select(store,
                        STATEMENT("SELECT slot FROM payloads WHERE slot >= ?1 AND salt IS NOT NULL"
                                  " ORDER BY slot LIMIT ?2",
                                  store_integer(first * AUDIT_MOST_PAYLOADS), store_integer(limit)),
                        read_slot, records, error);
}

enum status store_records_with_payload(struct store *store, const char *name,
                                       struct store_indexes *records, struct error *error)
{
    return store_select(store,
                        STATEMENT("SELECT slot FROM payloads WHERE name = ?1 AND salt IS NOT NULL",
                                  store_text(name)),
                        read_slot, records, error);
}

enum status store_payloads_erase(struct store *store, int64_t record, const char *name,
                                 struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE payloads SET salt = NULL, data = NULL"
                                  " WHERE slot >= ?1 AND slot < ?2 AND (name = ?3 OR ?3 = '')",
                                  store_integer(record * AUDIT_MOST_PAYLOADS),
                                  store_integer((record + 1) * AUDIT_MOST_PAYLOADS),
                                  store_slice(slice_of(name))),
                        error);
}

#define GRANT_IS_ALIVE " revoked = 0 AND expires > ?1 AND (uses = 0 OR used < uses)"

enum status store_action_is_drawn_on(struct store *store, const char *action, const char *agent,
                                     const char *plan, int64_t interpreter_id, int64_t now_ms,
                                     bool *is, struct error *error)
{
    int64_t found = 0;
    TRY(store_select_integer(
        store,
        STATEMENT("SELECT EXISTS (SELECT 1 FROM grants WHERE agent = ?3 AND action = ?2 "
                  "AND" GRANT_IS_ALIVE ")"
                  " OR EXISTS (SELECT 1 FROM actions WHERE id = ?4 AND status = 'running')"
                  " OR EXISTS (SELECT 1 FROM interpreters WHERE life = ?5 AND gone IS NULL)",
                  store_integer(now_ms), store_text(action), store_text(agent),
                  store_slice(slice_of(plan)), store_integer(interpreter_id)),
        &found, error));
    *is = found != 0;
    return STATUS_OK;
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

enum status store_leftover_add(struct store *store, const char *action, struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO leftovers VALUES (?1) ON CONFLICT DO NOTHING", store_text(action)),
        error);
}

enum status store_leftovers_read(struct store *store, int64_t limit, struct string_list *actions,
                                 struct error *error)
{
    return store_select_strings(
        store, STATEMENT("SELECT action FROM leftovers LIMIT ?1", store_integer(limit)), actions,
        error);
}

enum status store_leftover_remove(struct store *store, const char *action, struct error *error)
{
    return store_change(
        store, STATEMENT("DELETE FROM leftovers WHERE action = ?1", store_text(action)), error);
}

enum status store_grants_alive(struct store *store, int64_t now_ms, struct string_list *ids,
                               struct error *error)
{
    return store_select_strings(
        store, STATEMENT("SELECT id FROM grants WHERE" GRANT_IS_ALIVE, store_integer(now_ms)), ids,
        error);
}

enum status store_forget_ways_in(struct store *store, const char *person, struct error *error)
{
    if (person == NULL) {
        return store_change(store, PLAIN_STATEMENT("DELETE FROM tickets"), error);
    }
    TRY(store_change(store, STATEMENT("DELETE FROM tickets WHERE person = ?1", store_text(person)),
                     error));
    return store_change(
        store, STATEMENT("DELETE FROM passwords WHERE person = ?1", store_text(person)), error);
}
