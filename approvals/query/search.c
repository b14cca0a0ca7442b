#include "approvals/query/search.h"

#include "approvals/store/actions.h"

static const char *text_or_null(const struct id *id)
{
    return id->text[0] == '\0' ? NULL : id->text;
}

static enum status consider(void *context, const struct store_action *action, struct error *error)
{
    (void)error;
    struct search *search = context;
    search->allowance--;
    search->before = id_from(action->id);
    if ((search->agent.text[0] != '\0' && !id_is(&search->agent, action->agent)) ||
        (search->tool != NULL && strcmp(search->tool, action->tool) != 0)) {
        return STATUS_OK;
    }
    enum action_status status = action_status_parse(slice_of(action->status));
    if (search->status == ACTION_NONE || search->status == status) {
        search->batch[search->batch_count++] =
            (struct search_match){search->before, action->record, status};
    }
    return STATUS_OK;
}

static enum status read_batch(struct store *store, struct search *search, struct error *error)
{
    /* A copy, since consider() moves the original while the statement runs. */
    struct id before = search->before;
    const char *status = ACTION_STATUS_NAMES[search->status];
    if (search->tool != NULL) {
        struct id end;
        TRY(store_actions_tool_end(store, search->tool, status, text_or_null(&before), &end,
                                   error));
        if (end.text[0] == '\0') {
            search->is_complete = true;
            return STATUS_OK;
        }
        before = before.text[0] == '\0' || strcmp(end.text, before.text) < 0 ? end : before;
    }
    const struct store_action_scope scope = {
        .person = text_or_null(&search->person),
        .agent = text_or_null(&search->agent),
        .status = status,
        .from_id = search->from.text,
        .before_id = text_or_null(&before),
        .limit = SEARCH_BATCH,
    };
    int64_t allowance_before = search->allowance;
    search->batch_count = 0;
    search->batch_place = 0;
    TRY(store_actions_scan(store, &scope, consider, search, error));
    search->is_complete = allowance_before - search->allowance < SEARCH_BATCH;
    return STATUS_OK;
}

enum status search_next(struct store *store, struct search *search,
                        const struct search_match **match, struct error *error)
{
    *match = NULL;
    while (search->batch_place == search->batch_count) {
        if (search->is_complete || search->allowance <= 0) {
            return STATUS_OK;
        }
        TRY(read_batch(store, search, error));
    }
    *match = &search->batch[search->batch_place++];
    return STATUS_OK;
}
