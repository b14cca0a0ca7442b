#include "gateway/tools/mcp_call.h"

#include "gateway/mcp/client/sanitize.h"
#include "gateway/mcp/client/session.h"
#include "gateway/mcp/client/supervisor.h"

void mcp_call_describe(struct upstreams *upstreams, const char *tool, struct hash_text *definition,
                       struct run_description *description)
{
    const char *name = NULL;
    struct upstream *upstream = upstreams_find(upstreams, tool, &name);
    if (upstream == NULL) {
        return;
    }
    description->server = upstream->owner.settings->name;
    description->server_identity = upstream->identity.text;
    AUTO_JSON json_t *listed = supervisor_tools(upstream);
    struct slice hash = json_get_slice(json_object_get(listed, name), "hash");
    if (hash.length > 0 && slice_copy_into(hash, definition->text, sizeof definition->text)) {
        description->definition = definition->text;
    }
}

static enum status read_result(const struct mcp_connection *connection, const json_t *answer,
                               struct tool_result *outcome, struct error *error)
{
    AUTO_JSON json_t *result = NULL;
    TRY(scrub_json_copy(connection->owner->scrubber, json_object_get(answer, "result"), &result,
                        error));
    const char *type = json_get_text(result, "resultType");
    if (slice_is(slice_of(type), "input_required")) {
        outcome->end = TOOL_FAILED;
        error_set(&outcome->cause, "The server asked for more input, which is not passed on.");
        return STATUS_OK;
    }
    const json_t *content = json_object_get(result, "content");
    const json_t *is_error = json_object_get(result, "isError");
    if ((type != NULL && strcmp(type, "complete") != 0) ||
        (is_error != NULL && !json_is_boolean(is_error) && !json_is_null(is_error)) ||
        (content != NULL ? !json_is_array(content)
                         : json_object_get(result, "structuredContent") == NULL)) {
        return fail(error, STATUS_MALFORMED, "its answer is not the result of a tool");
    }
    json_object_del(result, "resultType");
    outcome->end = json_is_true(is_error) ? TOOL_FAILED : TOOL_SUCCEEDED;
    outcome->result = TAKE(result);
    return STATUS_OK;
}

static void conclude(const char *server, const struct mcp_request *mcp_request,
                     struct tool_result *outcome)
{
    const char *cause = mcp_request->cause.message;
    if (mcp_request->end == MCP_REQUEST_UNSENT) {
        outcome->end = mcp_request->is_cancelled ? TOOL_CANCELLED : TOOL_NOT_RUN;
        error_set(&outcome->cause, "Nothing was sent to the MCP server %s: %s", server, cause);
    } else if (mcp_request->end != MCP_REQUEST_LOST) {
        outcome->end = TOOL_FAILED;
        error_set(&outcome->cause, "The MCP server %s refused the call: %s", server, cause);
    } else {
        /* Also when it was cancelled: a server is free to ignore that. */
        outcome->end = TOOL_LOST;
        error_set(&outcome->cause,
                  "The call was sent to the MCP server %s and may have taken effect. It will not "
                  "be sent again. No answer could be read: %s",
                  server, cause);
    }
}

/* True if it has filled the outcome. Otherwise the request tells what went wrong. */
static bool call_over(struct upstream *upstream, struct mcp_connection *connection,
                      const struct tool_call *call, const char *name,
                      struct mcp_request *mcp_request, struct tool_result *outcome)
{
    AUTO_JSON json_t *tools = supervisor_tools(upstream);
    const json_t *known = json_object_get(tools, name);
    if (!slice_equal(json_get_slice(known, "hash"), slice_of(call->context->definition))) {
        outcome->end = TOOL_DRIFTED;
        error_set(&outcome->cause, "Nothing was sent: the tool's definition is not what it was "
                                   "when the call was made. Look at it, and call again.");
        return true;
    }
    if (known == NULL) {
        error_set(&mcp_request->cause, "it lists no tool \"%s\"", name);
        return false;
    }
    const json_t *definition = json_object_get(known, "definition");
    mcp_request->schema = json_object_get(definition, "inputSchema");
    session_request(connection, "tools/call",
                    json_pack("{sO sO}", "name", json_object_get(definition, "name"), "arguments",
                              call->asked->args),
                    mcp_request);
    mcp_request->schema = NULL;
    if (mcp_request->end == MCP_REQUEST_ANSWERED) {
        if (read_result(connection, mcp_request->answer, outcome, &mcp_request->cause) ==
            STATUS_OK) {
            return true;
        }
        mcp_request->end = MCP_REQUEST_LOST;
    }
    if (mcp_request->answer == NULL && !mcp_request->is_cancelled) {
        supervisor_alert(upstream);
    }
    return false;
}

void mcp_call_run(const struct tool_call *call, struct tool_result *outcome)
{
    const char *name = NULL;
    struct upstream *upstream = upstreams_find(call->tools->upstreams, call->asked->tool, &name);
    if (upstream == NULL) {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause, "This gateway has no tool \"%s\".", call->asked->tool);
        return;
    }
    AUTO_MCP_REQUEST struct mcp_request mcp_request = {
        .until_ms = clock_steady_ms() + call->asked->profile->limits.timeout_ms,
        .cancel_fd = call->cancel_fd,
    };
    /* Not every server announces a change, so what people approved is checked against a new list.
     */
    bool afresh = call->was_held;
    for (int attempt = 0; attempt == 0 || (attempt == 1 && mcp_request.end == MCP_REQUEST_EXPIRED);
         attempt++) {
        mcp_request.end = MCP_REQUEST_UNSENT;
        AUTO_MCP_CONNECTION struct mcp_connection *connection =
            supervisor_await_connection(upstream, afresh, &mcp_request);
        if (connection != NULL &&
            call_over(upstream, connection, call, name, &mcp_request, outcome)) {
            return;
        }
    }
    conclude(upstream->owner.settings->name, &mcp_request, outcome);
}
