/* tools/list, and a tool call from its start until it has an action to wait for. */
#include <inttypes.h>

#include "base/clock.h"
#include "gateway/api/common/action_view.h"
#include "gateway/api/common/permissions.h"
#include "gateway/api/common/services.h"
#include "gateway/mcp/client/upstream.h"
#include "gateway/mcp/server/post.h"
#include "gateway/tools/catalog.h"
#include "policy/tool.h"

#define LIST_TTL_MS (10 * SECOND_MS)

static json_t *define_wait(const struct config *config)
{
    return json_pack(
        "{ss so so s{sb}}", "name", MCP_WAIT_TOOL, "description",
        json_sprintf("Wait up to %s for a call that came back as pending or still running, and get "
                     "its result. Call this again if it is still open. With part and offset, "
                     "it gives more of a long output instead.",
                     clock_format_span(config->mcp_wait_ms).text),
        "inputSchema", long_output_schema(), "annotations", "readOnlyHint", true);
}

static json_t *define_plan(void)
{
    json_t *step =
        json_pack("{ss s{s{ss} s{ss} s{ss} s{ss s{ss} ss}} s[sss]}", "type", "object", "properties",
                  "id", "type", "string", "tool", "type", "string", "args", "type", "object",
                  "after", "type", "array", "items", "type", "string", "description",
                  "Ids of steps that must succeed first.", "required", "id", "tool", "args");
    return json_pack(
        "{ss ss s{ss s{s{ss si so} s{ss ss}} s[s] sb}}", "name", MCP_PLAN_TOOL, "description",
        "Run several calls of your other tools as one plan, with one approval for the steps whose "
        "arguments are known. Independent steps run side by side. To use a result without reading "
        "it "
        "yourself, put {\"$ref\": \"STEP.stdout\"} in place of any value in args; a longer path, "
        "as in "
        "STEP.body.items.0.id, reads JSON. Add \"as\": \"trim\", \"json\", \"shell\" or \"url\" to "
        "convert or quote it, and join parts with {\"$concat\": [...]}. You get the results that "
        "no "
        "step used.",
        "inputSchema", "type", "object", "properties", "steps", "type", "array", "maxItems",
        PLAN_MOST_STEPS, "items", step, "reason", "type", "string", "description",
        "Why you need this, in a sentence, for the person who approves it.", "required", "steps",
        "additionalProperties", false);
}

static json_t *define_permissions(void)
{
    return json_pack("{ss ss s{ss s{} sb} s{sb}}", "name", MCP_PERMISSIONS_TOOL, "description",
                     "See your limits, what runs unasked, needs approval or is denied, your grants "
                     "and remaining budgets, and your recent refusals with their reasons. Of the "
                     "rules that match a call, deny beats ask beats allow; if none does, the "
                     "tool's `otherwise` holds.",
                     "inputSchema", "type", "object", "properties", "additionalProperties", false,
                     "annotations", "readOnlyHint", true);
}

/* An upstream's wishes for headers and tasks concern the way to it, not the way to the gateway. */
static void drop_transport_hints(json_t *schema)
{
    AUTO_JSON json_t *left = json_pack("[O]", schema);
    for (size_t at = 0; at < json_array_size(left); at++) {
        json_t *properties = json_object_get(json_array_get(left, at), "properties");
        for (void *item = json_object_iter(properties); item != NULL;
             item = json_object_iter_next(properties, item)) {
            json_object_del(json_object_iter_value(item), "x-mcp-header");
            json_array_append(left, json_object_iter_value(item));
        }
    }
}

enum status mcp_list_tools(struct request *request, struct error *error)
{
    const struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    if (json_get_slice(current->params, "cursor").length > 0) {
        return mcp_refuse(request, MCP_INVALID_PARAMS, "this list has one page, and no cursors",
                          NULL, error);
    }
    /* Clients list once, so just after a start the upstream servers get a moment to answer. */
    uint64_t version = waiters_version(request->parts->waiters, UPSTREAMS_TOPIC);
    int64_t due_ms = upstreams_first_list_due_ms(request->services->upstreams, NULL);
    if (due_ms != 0 && !request->waiter.is_over) {
        return request_wait(request, UPSTREAMS_TOPIC, version, due_ms, mcp_list_tools, error);
    }
    AUTO_JSON json_t *tools = NULL;
    TRY(catalog_list(request->services->upstreams, &request->services->state->config->secrets,
                     snapshot_profile_of(request->snapshot, request->caller), CATALOG_GATEWAY_TOOLS,
                     &tools, error));
    for (size_t at = 0; at < json_array_size(tools); at++) {
        json_object_del(json_array_get(tools, at), "execution");
        drop_transport_hints(json_object_get(json_array_get(tools, at), "inputSchema"));
    }
    if (json_array_size(tools) > 0) {
        TRY(json_push(tools, define_plan(), error));
    }
    for (size_t at = 0; at < json_array_size(tools); at++) {
        TRY(mcp_offer_requester(request, json_array_get(tools, at), error));
    }
    TRY(json_push(tools, define_wait(request->parts->config), error));
    TRY(json_push(tools, define_permissions(), error));
    return mcp_answer(request,
                      current->is_modern
                          ? json_pack("{sO sI ss}", "tools", tools, "ttlMs",
                                      (json_int_t)LIST_TTL_MS, "cacheScope", "private")
                          : json_pack("{sO}", "tools", tools),
                      error);
}

/* What the model can mend is a result, which it reads. A fault is an error for its client. */
static enum status answer_failure(struct request *request, enum status status,
                                  const struct error *cause, struct error *error)
{
    if (status_is_fault(status)) {
        return mcp_refuse(request, MCP_INTERNAL_ERROR, cause->message, NULL, error);
    }
    const struct pipeline_call *call = ((struct mcp_post *)request->state)->current.call;
    AUTO_BUFFER struct buffer text = buffer_make(2 * (size_t)ERROR_MESSAGE_SIZE);
    buffer_printf(&text, "Not run: %s", cause->message);
    if (status == STATUS_THROTTLED && call != NULL && call->submission.retry_after_ms > 0) {
        buffer_printf(&text, "\nTry again in %" PRId64 " s.",
                      (call->submission.retry_after_ms + SECOND_MS - 1) / SECOND_MS);
    }
    TRY(buffer_check(&text, error));
    return mcp_answer(request, mcp_text_result(buffer_slice(&text), true), error);
}

static enum status read_permissions(struct request *request, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    AUTO_JSON json_t *permissions = NULL;
    TRY(api_describe_permissions(request, &transaction, &permissions, error));
    AUTO_BUFFER struct buffer text = buffer_make(MCP_MESSAGE_LIMIT);
    json_append(&text, permissions);
    TRY(buffer_check(&text, error));
    current->result = mcp_text_result(buffer_slice(&text), false);
    return json_put(current->result, "structuredContent", TAKE(permissions), error);
}

static enum status answer_permissions(struct request *request, struct error *error)
{
    return mcp_answer(request, TAKE(((struct mcp_post *)request->state)->current.result), error);
}

static enum status answer_with_page(struct request *request, const json_t *args,
                                    struct error *error)
{
    AUTO_JSON json_t *view = NULL;
    AUTO_JSON json_t *page = NULL;
    TRY(api_render_action(request, &view, error));
    struct error cause;
    enum status status = long_output_page(view, args, &page, &cause);
    return status == STATUS_OK
               ? mcp_answer(request, mcp_text_result(json_slice(page), false), error)
               : answer_failure(request, status, &cause, error);
}

static enum status resume_waiting(struct request *request, const json_t *args, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    struct error cause;
    enum status status = long_output_check(args, &cause);
    if (status == STATUS_OK) {
        mcp_read_handle(current, json_get_slice(args, "id"));
        status = mcp_load_action(request, &cause);
    }
    if (status != STATUS_OK) {
        return answer_failure(request, status, &cause, error);
    }
    if (json_get_text(args, "part") != NULL) {
        return answer_with_page(request, args, error);
    }
    in_flight_follow(&current->in_flight, &current->action, false);
    return mcp_await(request, error);
}

static void recorded(void *context, enum status status, const struct error *error)
{
    struct mcp_post *post = context;
    struct mcp_message *current = &post->current;
    current->outcome = status;
    if (status == STATUS_OK) {
        current->action = current->call->action.id;
        current->has_joined = current->call->submission.is_repeat;
        if (current->has_joined && current->call->submission.resends.text[0] == '\0') {
            /* The first call may have been seen to break only since. It has had its resending. */
            in_flight_find_broken(&current->in_flight, &current->in_flight.call);
        }
        in_flight_follow(&current->in_flight, &current->action, !current->has_joined);
    } else {
        post->cause = *error;
    }
    request_resume(post->request, STATUS_OK, error);
}

static enum status submitted(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    if (post->current.outcome != STATUS_OK) {
        return answer_failure(request, post->current.outcome, &post->cause, error);
    }
    mcp_release_call(&post->current);
    return mcp_await(request, error);
}

static enum status find_broken(struct request *request, const char *name, json_t *args,
                               struct id *action, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    AUTO_JSON json_t *call =
        json_pack("[ss O O? O? s?]", current->in_flight.agent.text, name, args, current->reason,
                  current->on_behalf_of, request_query(request, MCP_QUERY_DRAFT));
    AUTO_BUFFER struct buffer text = buffer_make(MCP_MESSAGE_LIMIT);
    json_append_canonical(&text, call);
    TRY(buffer_check(&text, error));
    struct hash hash = hash_of(buffer_slice(&text));
    *action = in_flight_find_broken(&current->in_flight, &hash);
    return STATUS_OK;
}

static enum status submit(struct request *request, const char *name, json_t *args,
                          struct error *error)
{
    struct mcp_post *post = request->state;
    struct mcp_message *current = &post->current;
    struct error cause;
    enum status status =
        catalog_take_reason(snapshot_profile_of(request->snapshot, request->caller), name, args,
                            &current->reason, &cause);
    status = status == STATUS_OK ? mcp_take_requester(request, name, args, &cause) : status;
    if (status != STATUS_OK) {
        return answer_failure(request, status, &cause, error);
    }
    struct id broken;
    TRY(find_broken(request, name, args, &broken, error));
    current->call = calloc(1, sizeof *current->call);
    if (current->call == NULL) {
        return fail_memory(error);
    }
    /* The client expects a result, so a tool that the profile leaves to the caller is denied. */
    current->enforcement = tool_of(name)->enforcement;
    *current->call = (struct pipeline_call){
        .pipeline = request->services->pipeline,
        .agent = request->caller_id.text,
        .tool = name,
        .args = args,
        .draft = request_query(request, MCP_QUERY_DRAFT),
        .workspace = request_query(request, MCP_QUERY_WORKSPACE),
        .enforcement = &current->enforcement,
        .submission = {.reason = json_string_value(current->reason),
                       .on_behalf_of = json_string_value(current->on_behalf_of),
                       .rejoins = REJOIN_SAME_REASON,
                       .resends = broken},
        .done = recorded,
        .context = post,
    };
    TRY(request_pause(request, submitted, error));
    pipeline_submit(current->call, request->snapshot);
    return STATUS_OK;
}

enum status mcp_call_tool(struct request *request, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    const char *name = json_get_text(current->params, "name");
    json_t *args = json_object_get(current->params, "arguments");
    if (name != NULL && (args == NULL || json_is_null(args))) {
        args = json_object();
        TRY(json_put(current->params, "arguments", args, error));
    }
    if (name == NULL || !json_is_object(args)) {
        return mcp_refuse(request, MCP_INVALID_PARAMS,
                          "tools/call takes a \"name\", and an object as \"arguments\"", NULL,
                          error);
    }
    if (strcmp(name, MCP_PERMISSIONS_TOOL) == 0) {
        return request_work(request, read_permissions, answer_permissions, error);
    }
    current->in_flight.agent = request->caller_id;
    current->in_flight.session = request_header(request, MCP_HEADER_SESSION);
    current->in_flight.request_id = current->id;
    /* Hanging up cancels only since 2026-07-28. */
    current->in_flight.client_fd = current->is_modern ? request->client->fd : -1;
    in_flight_begin(&current->in_flight);
    if (strcmp(name, MCP_WAIT_TOOL) == 0) {
        return resume_waiting(request, args, error);
    }
    if (strcmp(name, MCP_PLAN_TOOL) == 0) {
        return submit(request, PLAN_TOOL, args, error);
    }
    if (tool_kind_of(name) == TOOL_OTHER && strstr(name, "__") == NULL) {
        struct error cause;
        error_set(&cause, "there is no tool \"%s\"", name);
        return mcp_refuse(request, MCP_INVALID_PARAMS, cause.message, NULL, error);
    }
    return submit(request, name, args, error);
}
