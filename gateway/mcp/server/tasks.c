/* The tasks extension. A task is an action under the same id, and so needs no state of its own. */
#include "base/clock.h"
#include "gateway/api/common/action_view.h"
#include "gateway/mcp/server/post.h"

#define POLL_INTERVAL_MS SECOND_MS

static const char *task_status(enum action_status status)
{
    if (status == ACTION_CANCELLED) {
        return "cancelled";
    }
    return action_status_is_final(status) ? "completed" : "working";
}

enum status mcp_describe_task(const struct request *request, json_t **task, struct error *error)
{
    /* A task keeps its id when an edit puts another action in its place. */
    const struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    const struct action *action = &request->action;
    struct mcp_message named = {.action = action->id};
    if (!slice_is(json_get_slice(current->message, "method"), "tools/call")) {
        mcp_read_handle(&named, json_get_slice(current->params, "taskId"));
    }
    const json_t *newest = action->entries.items[action->entries.count - 1].record;
    AUTO_JSON json_t *view = NULL;
    TRY(api_render_action(request, &view, error));
    json_t *text = NULL;
    TRY(mcp_describe_status(request, view, &text, error));
    TRY(json_yield(task,
                   json_pack("{ss ss so ss ss sn sI}", "taskId",
                             mcp_handle_of(current, &named.action).text, "status",
                             task_status(action->status), "statusMessage", text, "createdAt",
                             clock_format(id_time_ms(&named.action)).text, "lastUpdatedAt",
                             json_get_slice(newest, "time").data, "ttlMs", "pollIntervalMs",
                             (json_int_t)POLL_INTERVAL_MS),
                   error));
    return mcp_put_meta(request, view, *task, error);
}

/* Goes on with `then` once `request->action` is the task's, which must be the caller's own. */
static enum status with_task(struct request *request, request_step *then, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    if (!current->takes_tasks) {
        return mcp_refuse(
            request, MCP_CAPABILITY_MISSING, "the client must declare the extension " MCP_TASKS,
            json_pack("{s{s{s{}}}}", "requiredCapabilities", "extensions", MCP_TASKS), error);
    }
    mcp_read_handle(current, json_get_slice(current->params, "taskId"));
    enum status status = mcp_load_action(request, error);
    if (status == STATUS_NOT_FOUND) {
        return mcp_refuse(request, MCP_INVALID_PARAMS, "there is no such task", NULL, error);
    }
    TRY(status);
    return then(request, error);
}

static enum status describe(struct request *request, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    TRY(mcp_describe_task(request, &current->result, error));
    if (!slice_is(json_get_slice(current->result, "status"), "completed")) {
        return STATUS_OK;
    }
    json_t *result = NULL;
    TRY(mcp_describe_result(request, &result, error));
    TRY(json_put(current->result, "result", result, error));
    return json_put(result, "resultType", json_string("complete"), error);
}

static enum status send_task(struct request *request, struct error *error)
{
    return mcp_answer(request, TAKE(((struct mcp_post *)request->state)->current.result), error);
}

static enum status get(struct request *request, struct error *error)
{
    return request_work(request, describe, send_task, error);
}

enum status mcp_get_task(struct request *request, struct error *error)
{
    return with_task(request, get, error);
}

static enum status acknowledge(struct request *request, struct error *error)
{
    return mcp_answer(request, json_object(), error);
}

/* No task asks the client for input: its answer would be the agent approving itself. */
enum status mcp_update_task(struct request *request, struct error *error)
{
    return with_task(request, acknowledge, error);
}

static enum status cancel_action(struct transaction *transaction, void *context,
                                 struct error *error)
{
    const struct request *request = context;
    AUTO_ACTION struct action action = {0};
    enum status status = queue_cancel(transaction, request->action.id.text, request->caller_id.text,
                                      NULL, &action, error);
    /* It is too late, which the protocol acknowledges all the same. */
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

static enum status cancel(struct request *request, struct error *error)
{
    return request_write(request, cancel_action, acknowledge, error);
}

enum status mcp_cancel_task(struct request *request, struct error *error)
{
    return with_task(request, cancel, error);
}
