#include "gateway/render/requests.h"

#include "approvals/model/summary_line.h"
#include "approvals/run/requests.h"
#include "approvals/store/actions.h"
#include "gateway/render/request_text.h"

#define MOST_HELD 20

bool render_may_have_requests(const struct action *action)
{
    return action_has_started_code(action) && action->context.network >= RUN_NETWORK_HOSTS;
}

static enum status load_header(struct store *store, const char *id, enum action_header_depth depth,
                               struct action_header *header, struct error *error)
{
    int64_t record = 0;
    TRY(store_action_find(store, id, &record, error));
    return action_header_load(store, record, depth, header, error);
}

/* An approval serves the run whose program waits now, so that is the one to show. */
static enum status load_run(const struct transaction *transaction, const struct action *request,
                            enum action_header_depth depth, struct action_header *run,
                            bool *has_left, struct error *error)
{
    struct id waiting = {0};
    TRY(request->status == ACTION_PENDING
            ? requests_find_waiting_run(transaction, request->id.text, &waiting, error)
            : STATUS_OK);
    *has_left = waiting.text[0] == '\0';
    return load_header(transaction->store, *has_left ? request->parent : waiting.text, depth, run,
                       error);
}

enum status render_load_parent(const struct transaction *transaction, const struct action *request,
                               enum action_header_depth depth, struct action_header *parent,
                               struct error *error)
{
    return request->parent == NULL
               ? STATUS_OK
               : load_run(transaction, request, depth, parent, &(bool){false}, error);
}

static enum status put_summary(const struct viewer *viewer, const struct action *action,
                               json_t *view, struct error *error)
{
    AUTO_BUFFER struct buffer line = buffer_make(SUMMARY_LINE_LIMIT);
    TRY(summary_line_append(&line, viewer->snapshot, action, NULL, error));
    return json_put(view, "summary", json_from_bytes(buffer_slice(&line)), error);
}

static enum status put_run(const struct viewer *viewer, const struct action *run, json_t *view,
                           struct error *error)
{
    json_t *shown = json_pack("{ss ss ss ss*}", "id", run->id.text, "tool", run->tool, "status",
                              ACTION_STATUS_NAMES[run->status], "draft", run->context.draft_name);
    TRY(json_put(view, "made_by", shown, error));
    return put_summary(viewer, run, shown, error);
}

enum status render_put_made_by(const struct viewer *viewer, const struct transaction *transaction,
                               const struct action *action, json_t *summary, struct error *error)
{
    if (action->parent == NULL || action->status != ACTION_PENDING) {
        return STATUS_OK;
    }
    AUTO_ACTION_HEADER struct action_header parent = {0};
    TRY(render_load_parent(transaction, action, ACTION_HEADER_BRIEF, &parent, error));
    return put_run(viewer, &parent.action, summary, error);
}

static enum status put_parent(const struct viewer *viewer, const struct transaction *transaction,
                              const struct action *request, json_t *view, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header parent = {0};
    bool has_left = false;
    TRY(load_run(transaction, request, ACTION_HEADER_ARGUMENTS, &parent, &has_left, error));
    const struct action *run = &parent.action;
    TRY(put_run(viewer, run, view, error));
    json_t *shown = json_object_get(view, "made_by");
    TRY(json_put(shown, "args", run->args == NULL ? json_null() : json_incref(run->args), error));
    TRY(json_put_texts(shown, &(struct json_text){"reason", run->reason}, 1, error));
    if (request->status != ACTION_PENDING) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    request_text_append_approving(&words, request, run, has_left);
    TRY(buffer_check(&words, error));
    return json_put(view, "approving", json_from_bytes(buffer_slice(&words)), error);
}

static enum status push_held(const struct viewer *viewer, struct store *store, const char *id,
                             json_t *list, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header header = {0};
    AUTO_JSON json_t *view = NULL;
    TRY(load_header(store, id, ACTION_HEADER_BRIEF, &header, error));
    TRY(render_action(viewer, &header.action, &view, error));
    json_t *held = json_pack("{ss sO sO sO}", "id", id, "url", json_object_get(view, "url"),
                             "needs", json_object_get(view, "needs"), "expires_at",
                             json_object_get(view, "expires_at"));
    TRY(json_push(list, held, error));
    return put_summary(viewer, &header.action, held, error);
}

enum status render_put_requests(const struct viewer *viewer, const struct transaction *transaction,
                                const struct action *action, json_t *view, struct error *error)
{
    if (action->parent != NULL) {
        return put_parent(viewer, transaction, action, view, error);
    }
    if (!render_may_have_requests(action)) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list ids = {0};
    TRY(requests_list_pending(transaction, action->id.text, &ids, error));
    AUTO_JSON json_t *list = json_array();
    for (size_t at = 0; at < ids.count && at < MOST_HELD; at++) {
        TRY(push_held(viewer, transaction->store, ids.items[at], list, error));
    }
    return ids.count == 0 ? STATUS_OK : json_put(view, "held_requests", TAKE(list), error);
}
