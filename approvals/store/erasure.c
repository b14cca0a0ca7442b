#include "approvals/store/erasure.h"

#include "approvals/audit/record.h"
#include "approvals/store/driver.h"
#include "approvals/store/grants.h"

static enum status read_slot(void *indexes, const struct store_value *row, struct error *error)
{
    return store_indexes_add(indexes, row[0].integer / AUDIT_MOST_PAYLOADS, error);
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

enum status store_action_is_drawn_on(struct store *store, const char *action, const char *agent,
                                     const char *plan, int64_t interpreter_id, int64_t now_ms,
                                     bool *is, struct error *error)
{
    int64_t found = 0;
    TRY(store_select_integer(
        store,
        STATEMENT("SELECT EXISTS (SELECT 1 FROM grants WHERE agent = ?3 AND action = ?2 "
                  "AND" STORE_GRANT_IS_USABLE ")"
                  " OR EXISTS (SELECT 1 FROM actions WHERE id = ?4 AND status = 'running')"
                  " OR EXISTS (SELECT 1 FROM interpreters WHERE life = ?5 AND gone IS NULL)",
                  store_integer(now_ms), store_text(action), store_text(agent),
                  store_slice(slice_of(plan)), store_integer(interpreter_id)),
        &found, error));
    *is = found != 0;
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
