/* From a POST to its method, and from the method's answer to the reply. */
#include "gateway/mcp/server/server.h"

#include "base/clock.h"
#include "base/version.h"
#include "gateway/http/body_quota.h"
#include "gateway/mcp/server/post.h"

#define LARGEST_BATCH 32
#define DISCOVERY_TTL_MS HOUR_MS

static const char INSTRUCTIONS[] =
    "These tools run under a policy: a call runs unasked, waits for a person's approval, or is "
    "denied. Call " MCP_PERMISSIONS_TOOL " to plan within your rules. If a call comes back as "
    "pending, it has not taken effect: call " MCP_WAIT_TOOL
    " with its id. Do not work around a refusal.";

static const char DRAFT_INSTRUCTIONS[] =
    " You work in a private draft of the workspace: edit, install, test and commit there freely. "
    "Nobody sees that work until you call submit_draft, so call it once, when the task is done and "
    "tested. If it is rejected, mend the draft and submit again. If it has conflicts, call "
    "update_draft, resolve them and submit again. Begin each later task with update_draft.";

static request_step take_message;

static enum status reply_empty(struct request *request, struct error *error)
{
    return request_reply(request, MHD_HTTP_ACCEPTED, "text/plain", slice_of(""), error);
}

/* Takes over the response, which is NULL if the message gets none. */
static enum status deliver(struct request *request, unsigned code, json_t *response,
                           struct error *error)
{
    AUTO_JSON json_t *owned = response;
    struct mcp_post *post = request->state;
    mcp_finish(post);
    if (post->responses == NULL) {
        return owned == NULL ? reply_empty(request, error)
                             : request_reply_json(request, code, owned, error);
    }
    if (owned != NULL) {
        TRY(json_push(post->responses, TAKE(owned), error));
    }
    if (post->next_in_batch < json_array_size(request->json)) {
        enum status status =
            body_quota_count_reply(request, json_memory_bytes(post->responses), error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "the batch was stopped after message %zu",
                               post->next_in_batch);
        }
        /* By way of the server, so that a batch does not deepen the stack. */
        TRY(request_pause(request, take_message, error));
        request_resume(request, STATUS_OK, error);
        return STATUS_OK;
    }
    return json_array_size(post->responses) == 0
               ? reply_empty(request, error)
               : request_reply_json(request, MHD_HTTP_OK, post->responses, error);
}

enum status mcp_say_nothing(struct request *request, struct error *error)
{
    return deliver(request, MHD_HTTP_ACCEPTED, NULL, error);
}

enum status mcp_answer(struct request *request, json_t *result, struct error *error)
{
    struct mcp_post *post = request->state;
    json_t *response = mcp_response(&post->current, result);
    return response == NULL ? fail_memory(error) : deliver(request, MHD_HTTP_OK, response, error);
}

static enum status refuse_with(struct request *request, unsigned http_code, enum mcp_code code,
                               const char *message, json_t *data, struct error *error)
{
    struct mcp_post *post = request->state;
    json_t *response = mcp_error(post->current.id, code, message, data);
    post->current.is_answered = true;
    return response == NULL ? fail_memory(error) : deliver(request, http_code, response, error);
}

enum status mcp_refuse(struct request *request, enum mcp_code code, const char *message,
                       json_t *data, struct error *error)
{
    /* To a client of the handshake revisions, 404 would mean that its session has ended. */
    const struct mcp_post *post = request->state;
    unsigned http_code = MHD_HTTP_OK;
    if (code == MCP_UNKNOWN_METHOD && post->current.is_modern) {
        http_code = MHD_HTTP_NOT_FOUND;
    } else if (code == MCP_CAPABILITY_MISSING) {
        http_code = MHD_HTTP_BAD_REQUEST;
    }
    return refuse_with(request, http_code, code, message, data, error);
}

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "assent", "version", ASSENT_VERSION);
}

static json_t *instructions_for(const struct request *request)
{
    const struct policy_profile *profile = snapshot_profile_of(request->snapshot, request->caller);
    bool has_drafts = profile != NULL && profile->writes == POLICY_WRITES_DRAFT;
    return json_sprintf("%s%s", INSTRUCTIONS, has_drafts ? DRAFT_INSTRUCTIONS : "");
}

static json_t *supported_versions(void)
{
    return json_from_flags(~0U, MCP_VERSIONS, COUNT_OF(MCP_VERSIONS));
}

static enum status initialize(struct request *request, struct error *error)
{
    const struct mcp_post *post = request->state;
    const char *wanted = json_get_text(post->current.params, "protocolVersion");
    if (wanted == NULL || post->responses != NULL) {
        return mcp_refuse(request, MCP_INVALID_PARAMS,
                          "initialize is sent alone, with a \"protocolVersion\"", NULL, error);
    }
    /* The session only keeps one client's request ids apart from another's. Nothing is stored. */
    struct id session;
    TRY(id_generate("mcp_", &session, error));
    TRY(mcp_answer(request,
                   json_pack("{ss s{s{}} so so}", "protocolVersion",
                             mcp_is_handshake_version(slice_of(wanted)) ? wanted : MCP_VERSIONS[1],
                             "capabilities", "tools", "serverInfo", server_info(), "instructions",
                             instructions_for(request)),
                   error));
    return request_add_header(request, MCP_HEADER_SESSION, session.text, error);
}

static enum status discover(struct request *request, struct error *error)
{
    return mcp_answer(request,
                      json_pack("{so s{s{} s{s{}}} so sI ss s{so}}", "supportedVersions",
                                supported_versions(), "capabilities", "tools", "extensions",
                                MCP_TASKS, "instructions", instructions_for(request), "ttlMs",
                                (json_int_t)DISCOVERY_TTL_MS, "cacheScope", "private", "_meta",
                                MCP_META_SERVER, server_info()),
                      error);
}

static enum status ping(struct request *request, struct error *error)
{
    return mcp_answer(request, json_object(), error);
}

static const struct method {
    const char *name;
    bool is_in_handshake_revisions;
    bool is_modern;
    request_step *answer;
} METHODS[] = {
    {"initialize", true, false, initialize},        {"ping", true, false, ping},
    {"server/discover", false, true, discover},     {"tools/list", true, true, mcp_list_tools},
    {"tools/call", true, true, mcp_call_tool},      {"tasks/get", false, true, mcp_get_task},
    {"tasks/update", false, true, mcp_update_task}, {"tasks/cancel", false, true, mcp_cancel_task},
};

static enum status dispatch(struct request *request, const struct mcp_message *current,
                            struct error *error)
{
    struct slice name = json_get_slice(current->message, "method");
    if (current->id == NULL) {
        if (slice_is(name, "notifications/cancelled")) {
            in_flight_cancel(request->parts->waiters, &request->caller_id,
                             request_header(request, MCP_HEADER_SESSION),
                             json_object_get(current->params, "requestId"));
        }
        return mcp_say_nothing(request, error);
    }
    for (const struct method *method = METHODS; method < METHODS + COUNT_OF(METHODS); method++) {
        if (slice_is(name, method->name) &&
            (current->is_modern ? method->is_modern : method->is_in_handshake_revisions)) {
            return method->answer(request, error);
        }
    }
    struct error cause;
    error_set(&cause, "there is no method \"%s\"", name.data);
    return mcp_refuse(request, MCP_UNKNOWN_METHOD, cause.message, NULL, error);
}

static enum status take_message(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    struct mcp_message *current = &post->current;
    current->message = post->responses == NULL
                           ? request->json
                           : json_array_get(request->json, post->next_in_batch++);
    request->waiter.is_over = false; /* as an earlier message's wait may have left it */
    struct error cause;
    int code = mcp_open_envelope(request, current, &cause);
    if (code == 0) {
        return dispatch(request, current, error);
    }
    json_t *data = code != MCP_UNSUPPORTED_VERSION
                       ? NULL
                       : json_pack("{so so}", "supported", supported_versions(), "requested",
                                   json_from_bytes(mcp_requested_version(request, current)));
    return refuse_with(request, MHD_HTTP_BAD_REQUEST, (enum mcp_code)code, cause.message, data,
                       error);
}

static enum status begin_batch(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    size_t count = json_array_size(request->json);
    if (count == 0 || count > LARGEST_BATCH ||
        !slice_is(mcp_requested_version(request, &post->current), MCP_BATCH_VERSION)) {
        struct error cause;
        error_set(&cause, "only " MCP_BATCH_VERSION " has batches, here of 1 to %d messages",
                  LARGEST_BATCH);
        return refuse_with(request, MHD_HTTP_BAD_REQUEST, MCP_INVALID_REQUEST, cause.message, NULL,
                           error);
    }
    TRY(json_yield(&post->responses, json_array(), error));
    return take_message(request, error);
}

static void release_post(void *state)
{
    struct mcp_post *post = state;
    mcp_finish(post);
    stream_release(&post->stream);
    buffer_release(&post->last_words);
    json_decref(post->responses);
}

/* An unset variable in a client's settings must not send its work to the default draft. */
static enum status check_draft(const struct request *request, struct error *error)
{
    static const char *const names[] = {MCP_QUERY_DRAFT, MCP_QUERY_WORKSPACE};
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        const char *value =
            MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, names[at]);
        if (value != NULL && value[0] == '\0') {
            return fail(error, STATUS_INVALID, "the %s of the address is empty", names[at]);
        }
    }
    const char *draft = request_query(request, MCP_QUERY_DRAFT);
    return draft == NULL ? STATUS_OK : policy_check_label(slice_of(draft), "a draft's name", error);
}

enum status mcp_serve(struct request *request, struct error *error)
{
    struct mcp_post *post = request_make_state(request, sizeof *post, release_post);
    if (post == NULL) {
        return fail_memory(error);
    }
    post->request = request;
    post->until_ms = clock_steady_ms() + request->parts->config->mcp_wait_ms;
    struct error cause;
    if (mcp_check_origin(request, &cause) != STATUS_OK) {
        return refuse_with(request, MHD_HTTP_FORBIDDEN, MCP_INVALID_REQUEST, cause.message, NULL,
                           error);
    }
    TRY(mcp_check_requester(request, error));
    TRY(check_draft(request, error));
    if (json_parse_strict(buffer_slice(&request->body), &request->json, &cause) != STATUS_OK) {
        request->json = json_parse_loosely(buffer_slice(&request->body));
        post->current.id = mcp_id_of(request->json);
        return refuse_with(request, MHD_HTTP_BAD_REQUEST, MCP_PARSE_ERROR, cause.message, NULL,
                           error);
    }
    TRY(body_quota_keep_json(request, error));
    return json_is_array(request->json) ? begin_batch(request, error)
                                        : take_message(request, error);
}
