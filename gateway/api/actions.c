/* Reading actions. */
#include "gateway/api/actions.h"

#include <fcntl.h>
#include <math.h>

#include "approvals/evidence.h"
#include "approvals/queue.h"
#include "approvals/store/actions.h"
#include "base/text.h"
#include "gateway/api/api.h"
#include "gateway/view.h"

#define DEFAULT_PAGE 50
#define LARGEST_PAGE 500
#define PAGE_BYTES (16 * MIB) /* a page ends early once it holds this much */

static struct viewer viewer_of(const struct request *request)
{
    return (struct viewer){
        .url = request->gateway->url,
        .authority = request->authority,
        .principal = request->caller,
        .unfolds = request_query(request, "unfold") != NULL,
    };
}

enum status api_reply_action(struct request *request, unsigned code, struct error *error)
{
    struct viewer viewer = viewer_of(request);
    AUTO_JSON json_t *view = NULL;
    TRY(view_action(&viewer, &request->action, &view, error));
    return request_reply_json(request, code, view, error);
}

enum status api_load_action(struct request *request, const struct transaction *transaction,
                            const char *id, struct error *error)
{
    action_release(&request->action);
    TRY(queue_load(transaction, id, &request->action, error));
    if (request->caller->kind == PRINCIPAL_AGENT &&
        !id_is(&request->caller_id, request->action.agent)) {
        return queue_fail_missing(error, id);
    }
    return STATUS_OK;
}

enum status api_read_patience(const struct request *request, struct patience *patience,
                              struct error *error)
{
    const char *text = request_query(request, "wait");
    if (text == NULL) {
        return STATUS_OK;
    }
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds >= 0 && seconds <= API_LONGEST_WAIT_SECONDS)) {
        return fail(error, STATUS_INVALID, "\"wait\" must be a number of seconds from 0 to %d",
                    API_LONGEST_WAIT_SECONDS);
    }
    patience->until_ms = clock_steady_ms() + llround(seconds * SECOND_MS);
    patience->waits_for_people = true;
    return STATUS_OK;
}

enum status api_await(struct request *request, struct error *error)
{
    const struct patience *patience = request->state;
    const char *id = patience->action.text;
    uint64_t version = waiters_version(request->gateway->waiters, id);
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, id, error));

    enum action_status status = request->action.status;
    if (action_status_is_final(status)) {
        return api_reply_action(request, MHD_HTTP_OK, error);
    }
    if (request->waiter.is_over || clock_steady_ms() >= patience->until_ms ||
        (status == ACTION_PENDING && !patience->waits_for_people)) {
        return api_reply_action(request, patience->open_code, error);
    }
    /* Thousands may wait at once, so each keeps as little as it can. */
    action_release(&request->action);
    return request_wait(request, id, version, patience->until_ms, api_await, error);
}

enum status api_show(struct request *request, struct error *error)
{
    struct patience *patience = request_make_state(request, sizeof *patience, NULL);
    if (patience == NULL) {
        return fail_memory(error);
    }
    patience->action = id_from(request->parameters[0]);
    patience->open_code = MHD_HTTP_OK;
    if (!id_is_valid(ID_ACTION, slice_of(request->parameters[0]))) {
        return queue_fail_missing(error, request->parameters[0]);
    }
    TRY(api_read_patience(request, patience, error));
    return api_await(request, error);
}

/* The filter borrows from the request and from `bounds`. */
static enum status read_filter(const struct request *request, struct store_action_filter *filter,
                               struct id bounds[2], struct error *error)
{
    filter->status = request_query(request, "status");
    if (filter->status != NULL && action_status_parse(slice_of(filter->status)) == ACTION_UNBORN) {
        const char *likely =
            text_likely_word(slice_of(filter->status), ACTION_STATUS_NAMES, ACTION_STATUS_COUNT);
        return fail(error, STATUS_INVALID, "\"%s\" is not a status; try \"%s\"", filter->status,
                    likely == NULL ? "pending" : likely);
    }
    filter->tool = request_query(request, "tool");
    filter->limit = DEFAULT_PAGE;
    TRY(request_query_integer(request, "limit", 1, LARGEST_PAGE, &filter->limit, error));

    struct audit_range range = {0};
    TRY(request_query_range(request, &range, error));
    bounds[0] = id_floor(ID_ACTION, range.from_ms);
    bounds[1] = id_floor(ID_ACTION, range.to_ms + 1);
    filter->from_id = range.from_ms == 0 ? NULL : bounds[0].text;
    filter->before_id = range.to_ms == 0 ? NULL : bounds[1].text;
    const char *cursor = request_query(request, "cursor");
    if (cursor != NULL && !id_is_valid(ID_ACTION, slice_of(cursor))) {
        return fail(error, STATUS_INVALID, "\"cursor\" must be the next_cursor of an earlier page");
    }
    if (cursor != NULL && (filter->before_id == NULL || strcmp(cursor, filter->before_id) < 0)) {
        filter->before_id = cursor;
    }
    return STATUS_OK;
}

/* NULL for all agents, and "" for one whose actions the caller cannot see or who does not exist. */
static const char *agent_to_list(const struct request *request)
{
    const char *name = request_query(request, "agent");
    const struct principal *named =
        authority_find_name(request->authority, PRINCIPAL_AGENT, slice_of(name));
    if (request->caller->kind == PRINCIPAL_AGENT) {
        return name == NULL || named == request->caller ? request->caller_id.text : "";
    }
    if (named == NULL) {
        return name == NULL || strcmp(name, ACTOR_OPERATOR) == 0 ? name : "";
    }
    return named->id.text;
}

static enum status list(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct id bounds[2];
    struct store_action_filter filter = {.agent = agent_to_list(request)};
    TRY(read_filter(request, &filter, bounds, error));
    size_t page = (size_t)filter.limit++;
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_actions_list(transaction.store, &filter, &ids, error));

    struct viewer viewer = viewer_of(request);
    AUTO_BUFFER struct buffer text = buffer_make(2 * AUDIT_LINE_LIMIT);
    buffer_append_text(&text, "{\"actions\":[");
    size_t shown = 0;
    for (; shown < ids.count && shown < page && text.length < PAGE_BYTES; shown++) {
        AUTO_JSON json_t *view = NULL;
        TRY(api_load_action(request, &transaction, ids.items[shown], error));
        TRY(view_action(&viewer, &request->action, &view, error));
        buffer_append_text(&text, shown == 0 ? "" : ",");
        json_append(&text, view);
    }
    buffer_append_text(&text, "],\"next_cursor\":");
    if (shown < ids.count) {
        json_append_string(&text, slice_of(ids.items[shown - 1]));
    } else {
        buffer_append_text(&text, "null");
    }
    buffer_append_text(&text, "}\n");
    TRY(buffer_check(&text, error));
    return request_reply(request, MHD_HTTP_OK, "application/json", buffer_slice(&text), error);
}

/* On a worker, since a filter that few actions match reads many rows. */
enum status api_list(struct request *request, struct error *error)
{
    return request_work(request, list, NULL, error);
}

enum status api_artifact(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, request->parameters[0], error));

    /* A caller tool's result is the agent's own word, and names no file of ours. */
    const struct action *action = &request->action;
    bool has_files = action->enforcement == POLICY_ENFORCED_BY_SANDBOX;
    const char *name = request->parameters[1];
    size_t index = 0;
    json_t *artifact = NULL;
    json_array_foreach (json_object_get(action->result, "artifacts"), index, artifact) {
        if (!has_files || !slice_is(json_get_slice(artifact, "name"), name) || name[0] == '.' ||
            !text_is_name(slice_of(name), NAME_MAX, "._-")) {
            continue;
        }
        struct file_path path;
        TRY(file_path_format(&path, error, "%s/" STATE_ARTIFACTS "/%s/%s",
                             request->gateway->state.config.folder, action->id.text, name));
        int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
        if (fd < 0) {
            return fail(error, STATUS_NOT_FOUND, "the artifact \"%s\" is no longer stored", name);
        }
        return request_reply_file(request, fd, json_get_slice(artifact, "media_type").data, name,
                                  error);
    }
    return fail(error, STATUS_NOT_FOUND, "the action has no artifact \"%s\"", name);
}

enum status api_receipt(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, request->parameters[0], error));
    struct viewer viewer = viewer_of(request);
    bool sees_diffs = false;
    TRY(view_shows_diffs(&viewer, &request->action, &sees_diffs, error));
    AUTO_JSON json_t *receipt = NULL;
    TRY(evidence_receipt(&transaction, &request->action, sees_diffs ? NULL : "changes", &receipt,
                         error));
    return request_reply_json(request, MHD_HTTP_OK, receipt, error);
}
