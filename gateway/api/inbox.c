/* A page of a person's inbox, with its totals. */
#include "approvals/query/inbox.h"

#include <inttypes.h>

#include "approvals/store/actions.h"
#include "base/clock.h"
#include "gateway/api/actions.h"
#include "gateway/api/activity.h"
#include "gateway/api/api.h"
#include "gateway/render/summary.h"

static enum status read_filter(const struct request *request, struct inbox_filter *filter,
                               struct error *error)
{
    static const char *const shows[] = {
        [INBOX_ALL] = "all", [INBOX_YOURS] = "yours", [INBOX_OTHERS] = "others"};
    static const char *const orders[] = {[INBOX_BY_EXPIRY] = "expiry",
                                         [INBOX_OLDEST_FIRST] = "oldest",
                                         [INBOX_NEWEST_FIRST] = "newest"};
    int show = INBOX_ALL;
    int order = INBOX_BY_EXPIRY;
    TRY(api_query_word(request, "show", shows, COUNT_OF(shows), &show, error));
    TRY(api_query_word(request, "order", orders, COUNT_OF(orders), &order, error));
    *filter = (struct inbox_filter){
        .show = (enum inbox_show)show,
        .order = (enum inbox_order)order,
        .agent = api_agent_in_query(request),
        .tool = request_query(request, "tool"),
    };
    return STATUS_OK;
}

/* A cursor is the last item's place in the order, so deciding that item does not lose the place. */
static json_t *cursor_of(const struct inbox_item *item)
{
    return json_sprintf("%d.%" PRId64 ".%s", item->is_yours, item->rank, item->id.text);
}

static enum status read_cursor(const struct request *request, const struct inbox *inbox,
                               size_t *place, struct error *error)
{
    struct slice rest = slice_of(request_query(request, "cursor"));
    if (rest.length == 0) {
        return STATUS_OK;
    }
    struct slice digits;
    uint64_t is_yours = 0;
    uint64_t rank = 0;
    if (!slice_cut(&rest, '.', &digits) || !slice_to_unsigned(digits, 1, &is_yours) ||
        !slice_cut(&rest, '.', &digits) || !slice_to_unsigned(digits, INT64_MAX, &rank) ||
        !id_is_valid(ID_ACTION, rest)) {
        return fail(error, STATUS_INVALID, "\"cursor\" must be the next_cursor of an earlier page");
    }
    const struct inbox_item last = {is_yours == 1, (int64_t)rank, id_from(rest.data)};
    *place = inbox_place_after(inbox, &last);
    return STATUS_OK;
}

static enum status put_page(const struct request *request, const struct transaction *transaction,
                            const struct inbox *inbox, json_t *reply, struct error *error)
{
    int64_t limit = API_DEFAULT_PAGE;
    size_t place = 0;
    TRY(request_query_integer(request, "limit", 0, API_LARGEST_PAGE, &limit, error));
    TRY(read_cursor(request, inbox, &place, error));
    const struct viewer viewer = api_viewer(request);
    json_t *actions = json_array();
    TRY(json_put(reply, "actions", actions, error));
    for (size_t end = place + (size_t)limit; place < end && place < inbox->count; place++) {
        int64_t record = 0;
        json_t *summary = NULL;
        TRY(store_action_find(transaction->store, inbox->items[place].id.text, &record, error));
        TRY(render_summary_at(&viewer, transaction, record, &summary, error));
        TRY(json_push(actions, summary, error));
    }
    bool has_more = limit > 0 && place < inbox->count;
    return json_put(reply, "next_cursor",
                    has_more ? cursor_of(&inbox->items[place - 1]) : json_null(), error);
}

/* `snapshot` turns the keys from ids into names, or is NULL where they are names already. */
static enum status put_counts(json_t *reply, const char *field, json_t *counts,
                              const struct snapshot *snapshot, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    AUTO_JSON json_t *by_name = json_object();
    const char *key = NULL;
    json_t *count = NULL;
    json_object_foreach (counts, key, count) {
        const char *name = snapshot == NULL ? key : snapshot_name_of(snapshot, key);
        TRY(string_list_add(&names, slice_of(name), error));
        TRY(json_put(by_name, name, json_incref(count), error));
    }
    string_list_sort(&names);
    json_t *list = json_array();
    TRY(json_put(reply, field, list, error));
    for (size_t at = 0; at < names.count; at++) {
        TRY(json_push(list,
                      json_pack("{ss sO}", "name", names.items[at], "count",
                                json_object_get(by_name, names.items[at])),
                      error));
    }
    return STATUS_OK;
}

static enum status show(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct inbox_filter filter;
    TRY(read_filter(request, &filter, error));
    AUTO_INBOX struct inbox inbox = {0};
    const struct viewer viewer = api_viewer(request);
    const struct inbox_reader reader = viewer_as_reader(&viewer);
    TRY(inbox_gather(&transaction, &reader, &filter, &inbox, error));
    AUTO_STRINGS struct string_list newest = {0};
    TRY(store_actions_list(transaction.store, &(struct store_action_filter){.limit = 1}, &newest,
                           error));

    AUTO_JSON json_t *reply =
        json_pack("{s{sI sI sI} sb ss sI}", "totals", "pending", (json_int_t)inbox.pending, "yours",
                  (json_int_t)inbox.yours, "matching", (json_int_t)inbox.count, "has_history",
                  newest.count > 0, "now", clock_format(transaction.now_ms).text, "last_record",
                  (json_int_t)transaction.head.size - 1);
    TRY(put_counts(reply, "agents", inbox.by_agent, request->snapshot, error));
    TRY(put_counts(reply, "tools", inbox.by_tool, NULL, error));
    TRY(put_page(request, &transaction, &inbox, reply, error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_inbox(struct request *request, struct error *error)
{
    return request_work(request, show, NULL, error);
}
