#include "approvals/store/draft_calls.h"

#include "approvals/store/driver.h"

#define SELECT_CALLS "SELECT action, place, record FROM draft_calls "
#define IN_SPAN "WHERE draft = ?1 AND kind = ?2 AND place > ?3 AND place < ?4"

const char *const DRAFT_CALL_KIND_NAMES[DRAFT_CALL_KIND_COUNT] = {"command", "file", "submission"};

void store_draft_calls_release(struct store_draft_calls *calls)
{
    free(calls->items);
    *calls = (struct store_draft_calls){0};
}

enum status store_draft_call_put(struct store *store, const char *draft, enum draft_call_kind kind,
                                 const struct store_draft_call *call, struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO draft_calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
                  " ON CONFLICT (action) DO UPDATE"
                  " SET place = ?4, record = ?5, failed = ?6, hosts = ?7, landed = ?8",
                  store_text(call->action.text), store_text(draft),
                  store_text(DRAFT_CALL_KIND_NAMES[kind]), store_integer(call->place),
                  store_integer(call->record), store_integer(call->has_failed),
                  store_integer(call->hosts_record), store_integer(call->landed_record)),
        error);
}

static enum status read_call(void *context, const struct store_value *row, struct error *error)
{
    struct store_draft_calls *found = context;
    struct store_draft_call *added = LIST_PUSH(found->items, found->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = (struct store_draft_call){
        .action = id_from(row[0].bytes.data), .place = row[1].integer, .record = row[2].integer};
    return STATUS_OK;
}

enum status store_draft_calls_list(struct store *store, const struct store_draft_span *span,
                                   enum draft_call_kind kind, bool only_failed, int64_t limit,
                                   struct store_draft_calls *found, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_CALLS IN_SPAN
                                  " AND failed >= ?5 ORDER BY place DESC LIMIT ?6",
                                  store_text(span->draft), store_text(DRAFT_CALL_KIND_NAMES[kind]),
                                  store_integer(span->after), store_integer(span->before),
                                  store_integer(only_failed), store_integer(limit)),
                        read_call, found, error);
}

static enum status read_count(void *count, const struct store_value *row, struct error *error)
{
    (void)error;
    *(struct store_draft_count *)count = (struct store_draft_count){row[0].integer, row[1].integer};
    return STATUS_OK;
}

enum status store_draft_calls_count(struct store *store, const struct store_draft_span *span,
                                    enum draft_call_kind kind, struct store_draft_count *count,
                                    struct error *error)
{
    return store_select(
        store,
        STATEMENT("SELECT COUNT(*), COUNT(NULLIF(failed, 0)) FROM draft_calls " IN_SPAN,
                  store_text(span->draft), store_text(DRAFT_CALL_KIND_NAMES[kind]),
                  store_integer(span->after), store_integer(span->before)),
        read_count, count, error);
}

enum status store_draft_calls_last_landed(struct store *store, const char *draft, int64_t before,
                                          struct store_draft_calls *found, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_CALLS
                                  "WHERE draft = ?1 AND kind = 'submission' AND place < ?2"
                                  " AND landed > 0 AND landed < ?2 ORDER BY place DESC LIMIT 1",
                                  store_text(draft), store_integer(before)),
                        read_call, found, error);
}

enum status store_draft_calls_current(struct store *store, const char *draft,
                                      struct store_draft_calls *found, struct error *error)
{
    TRY(store_select(store,
                     STATEMENT(SELECT_CALLS "WHERE action IN (SELECT action FROM draft_actions"
                                            " WHERE draft = ?1 AND applied = 0)"
                                            " AND kind = 'command' ORDER BY place DESC LIMIT 1",
                               store_text(draft)),
                     read_call, found, error));
    const struct store_draft_span always = {draft, 0, INT64_MAX};
    return found->count > 0
               ? STATUS_OK
               : store_draft_calls_list(store, &always, DRAFT_CALL_COMMAND, false, 1, found, error);
}

static enum status read_record(void *records, const struct store_value *row, struct error *error)
{
    return store_indexes_add(records, row[0].integer, error);
}

enum status store_draft_calls_with_hosts(struct store *store, const struct store_draft_span *span,
                                         int64_t limit, struct store_indexes *records,
                                         struct error *error)
{
    return store_select(store,
                        STATEMENT("SELECT hosts FROM draft_calls WHERE draft = ?1 AND hosts > 0"
                                  " AND hosts > ?2 AND hosts <= ?3 ORDER BY hosts DESC LIMIT ?4",
                                  store_text(span->draft), store_integer(span->after),
                                  store_integer(span->before), store_integer(limit)),
                        read_record, records, error);
}
