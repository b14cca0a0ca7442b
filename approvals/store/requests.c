#include "approvals/store/requests.h"

#include "approvals/store/driver.h"

enum status store_request_put(struct store *store, const struct store_request *request,
                              struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO requests VALUES (?1, ?2,"
                  " COALESCE((SELECT draft FROM draft_calls WHERE action = ?1), ''), ?3, ?4, ?5)"
                  " ON CONFLICT (run, action) DO UPDATE SET node = ?4, waits_until = ?5",
                  store_text(request->run), store_text(request->action),
                  store_integer(request->state), store_text(request->node),
                  store_integer(request->waits_until_ms)),
        error);
}

enum status store_request_move(struct store *store, const char *action, const char *run,
                               enum request_state state, struct error *error)
{
    return store_change(
        store,
        STATEMENT("UPDATE requests SET state = CASE WHEN run = ?2 THEN ?3 ELSE ?4 END"
                  " WHERE action = ?1",
                  store_text(action), store_text(run), store_integer(state),
                  store_integer(state >= REQUEST_OPEN_FOR_RUN ? REQUEST_OVER : state)),
        error);
}

enum status store_requests_leave(struct store *store, const char *run, const char *action,
                                 struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE requests SET waits_until = 0"
                                  " WHERE run = ?1 AND ?2 IN ('', action) AND waits_until > 0",
                                  store_text(run), store_text(slice_of(action).data)),
                        error);
}

static enum status list(struct store *store, const char *column,
                        const struct store_request_filter *filter, struct string_list *ids,
                        struct error *error)
{
    const struct {
        const char *test;
        const char *value;
    } conditions[] = {
        {"action", filter->action},
        {"run", filter->run},
        {"draft", filter->draft},
        {"node", filter->node},
        {"(SELECT agent FROM actions WHERE id = action)", filter->agent},
    };
    struct store_value values[COUNT_OF(conditions) + 1] = {store_integer(filter->awaited_at_ms)};
    size_t count = 1;
    AUTO_BUFFER struct buffer sql = buffer_make(KIB);
    /* The expression keeps the planner from reading all rows in order, only to spare a sort. */
    buffer_printf(&sql,
                  "SELECT DISTINCT %s || '' FROM requests"
                  " WHERE state > 0 AND state IN (%d, %d) AND waits_until >= ?1",
                  column, filter->states[0], filter->states[1]);
    for (size_t at = 0; at < COUNT_OF(conditions); at++) {
        if (conditions[at].value != NULL) {
            values[count++] = store_text(conditions[at].value);
            buffer_printf(&sql, " AND %s = ?%zu", conditions[at].test, count);
        }
    }
    buffer_append_text(&sql, " ORDER BY 1");
    TRY(buffer_check(&sql, error));
    return store_select_strings(store, &(struct store_statement){sql.data, values, count}, ids,
                                error);
}

enum status store_requests_list(struct store *store, const struct store_request_filter *filter,
                                struct string_list *ids, struct error *error)
{
    return list(store, "action", filter, ids, error);
}

enum status store_requests_list_runs(struct store *store, const struct store_request_filter *filter,
                                     struct string_list *ids, struct error *error)
{
    return list(store, "run", filter, ids, error);
}

enum status store_requests_of_run(struct store *store, const char *run, struct string_list *ids,
                                  struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT("SELECT action FROM requests WHERE run = ?1 ORDER BY action", store_text(run)),
        ids, error);
}
