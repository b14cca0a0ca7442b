/* The handlers that put an action to the policy. */
#include "approvals/queue/admin.h"
#include "base/text.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/api/common/services.h"
#include "gateway/api/openai.h"
#include "gateway/auth/credential_age.h"
#include "gateway/pipeline/pipeline.h"
#include "gateway/render/long_output.h"
#include "policy/request/explain.h"
#include "policy/tool.h"

#define REASON_LIMIT (16 * KIB)
#define LABEL_LIMIT 255

#define CALL_FIELDS                                                                              \
    {"tool", KIND_STRING, true, TOOL_LONGEST_NAME}, {"args", KIND_OBJECT, true, 0},              \
        {"reason", KIND_STRING, false, REASON_LIMIT},                                            \
        {"on_behalf_of", KIND_STRING, false, LABEL_LIMIT},                                       \
        {"conversation", KIND_STRING, false, LABEL_LIMIT},                                       \
        {"draft", KIND_STRING, false, LABEL_LIMIT}, {"workspace", KIND_STRING, false, PATH_MAX}, \
    {                                                                                            \
        "enforcement", KIND_STRING, false, 0                                                     \
    }

struct submitting {
    struct patience patience; /* first, for api_await() */
    struct pipeline_call *call;
    enum policy_enforcement enforcement;
    struct edit edit;
    char *upload; /* the file that it came with, or NULL */
};

static void release_call(void *state)
{
    struct submitting *submitting = state;
    if (submitting->call != NULL) {
        pipeline_call_release(submitting->call);
        free(TAKE(submitting->call));
    }
    if (submitting->upload != NULL) {
        unlink(submitting->upload);
        free(TAKE(submitting->upload));
    }
}

static void resume(void *context, enum status status, const struct error *error)
{
    struct request *request = context;
    const struct submitting *submitting = request->state;
    if (status == STATUS_THROTTLED) {
        request->retry_after_ms = submitting->call->submission.retry_after_ms;
    }
    request_resume(request, status, error);
}

static enum status read_enforcement(const json_t *body, struct submitting *submitting,
                                    struct error *error)
{
    if (json_get_text(body, "enforcement") == NULL) {
        return STATUS_OK;
    }
    int found = text_index_of(json_get_slice(body, "enforcement"), POLICY_ENFORCEMENT_NAMES,
                              COUNT_OF(POLICY_ENFORCEMENT_NAMES));
    if (found < 0) {
        return fail(error, STATUS_INVALID, "\"enforcement\" must be sandbox, gateway or caller");
    }
    submitting->enforcement = (enum policy_enforcement)found;
    submitting->call->enforcement = &submitting->enforcement;
    return STATUS_OK;
}

/* Also takes a tool call as a model's API gives it. */
static enum status parse_submission(struct request *request, struct error *error)
{
    if (request->body.length == 0) {
        return request_parse(request, NULL, 0, error);
    }
    TRY(json_parse_strict(buffer_slice(&request->body), &request->json, error));
    return openai_read_call(snapshot_profile_of(request->snapshot, request->caller), &request->json,
                            error);
}

/* Makes the request's state, with a call from what the three routes' bodies share. */
static enum status begin_call(struct request *request, struct submitting **state,
                              struct error *error)
{
    struct submitting *submitting = request_make_state(request, sizeof *submitting, release_call);
    if (submitting == NULL || (submitting->call = calloc(1, sizeof *submitting->call)) == NULL) {
        return fail_memory(error);
    }
    *state = submitting;
    const json_t *body = request->json;
    struct pipeline_call *call = submitting->call;
    call->pipeline = request->services->pipeline;
    call->agent = request->caller_id.text;
    call->tool = json_get_text(body, "tool");
    call->args = json_object_get(body, "args");
    call->draft = json_get_text(body, "draft");
    call->workspace = json_get_text(body, "workspace");
    call->submission.reason = json_get_text(body, "reason");
    call->submission.conversation = json_get_text(body, "conversation");
    call->submission.on_behalf_of = json_get_text(body, "on_behalf_of");
    call->done = resume;
    call->context = request;
    return read_enforcement(body, submitting, error);
}

static enum status send_call(struct request *request, struct pipeline_call *call,
                             request_step *then, struct error *error)
{
    TRY(request_pause(request, then, error));
    pipeline_submit(call, request->snapshot);
    return STATUS_OK;
}

static void take_action(struct request *request)
{
    struct submitting *submitting = request->state;
    action_release(&request->action);
    request->action = submitting->call->action;
    submitting->call->action = (struct action){0};
    release_call(submitting);
    json_decref(TAKE(request->json));
}

static enum status submitted(struct request *request, struct error *error)
{
    struct submitting *submitting = request->state;
    const struct submission *submission = &submitting->call->submission;
    submitting->patience.has_joined = submission->is_repeat && submission->rejoins != REJOIN_NONE;
    take_action(request);
    if (action_status_is_final(request->action.status)) {
        return api_end_wait(request, MHD_HTTP_OK, error);
    }
    submitting->patience.action = request->action.id;
    return api_await(request, error);
}

enum status api_submit_parsed(struct request *request, const char *upload, struct error *error)
{
    static const struct json_field fields[] = {
        CALL_FIELDS,
        {"rejoin", KIND_BOOLEAN, false, 0},
    };
    struct submitting *submitting = NULL;
    enum status status = json_check_fields(request->json, fields, COUNT_OF(fields), error);
    status = status == STATUS_OK ? begin_call(request, &submitting, error) : status;
    if (status == STATUS_OK && upload != NULL) {
        submitting->call->upload = submitting->upload = strdup(upload);
        status = submitting->upload == NULL ? fail_memory(error) : STATUS_OK;
    }
    if (status != STATUS_OK && upload != NULL) {
        unlink(upload);
    }
    TRY(status);
    submitting->patience.until_ms = clock_steady_ms() + API_LONGEST_WAIT_SECONDS * SECOND_MS;
    submitting->patience.open_code = MHD_HTTP_ACCEPTED;
    TRY(api_read_patience(request, &submitting->patience, error));

    const char *key = request_header(request, "Idempotency-Key");
    if (key != NULL && (key[0] == '\0' || strlen(key) > LABEL_LIMIT)) {
        return fail(error, STATUS_INVALID, "an Idempotency-Key has 1 to %d bytes", LABEL_LIMIT);
    }
    struct submission *submission = &submitting->call->submission;
    submission->idempotency_key = key;
    submission->rejoins =
        json_get_boolean(request->json, "rejoin") ? REJOIN_ANY_REASON : REJOIN_NONE;
    if (key != NULL && submission->rejoins != REJOIN_NONE) {
        return fail(error, STATUS_INVALID, "send \"rejoin\" or an Idempotency-Key, not both");
    }
    return send_call(request, submitting->call, submitted, error);
}

/* Makes no action: the reply is the earlier one, with that page for its result. */
static enum status reply_with_page(struct request *request, const json_t *args, struct error *error)
{
    TRY(long_output_check(args, error));
    const char *part = json_get_text(args, "part");
    if (part == NULL) {
        return fail(error, STATUS_INVALID, "\"part\" is missing: name one, such as stdout");
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, json_get_text(args, "id"), error));
    AUTO_JSON json_t *view = NULL;
    AUTO_JSON json_t *page = NULL;
    TRY(api_render_action(request, &view, error));
    TRY(long_output_page(view, args, &page, error));
    TRY(json_put(view, "result", json_pack("{sO}", part, page), error));
    return request_reply_json(request, MHD_HTTP_OK, view, error);
}

enum status api_submit(struct request *request, struct error *error)
{
    bool is_short = false;
    TRY(api_read_output_form(request, &is_short, error));
    TRY(parse_submission(request, error));
    return is_short && slice_is(json_get_slice(request->json, "tool"), LONG_OUTPUT_TOOL)
               ? reply_with_page(request, json_object_get(request->json, "args"), error)
               : api_submit_parsed(request, NULL, error);
}

enum status api_submit_plan(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {
        {"steps", KIND_ARRAY, true, 0},          {"reason", KIND_STRING, false, 0},
        {"on_behalf_of", KIND_STRING, false, 0}, {"conversation", KIND_STRING, false, 0},
        {"draft", KIND_STRING, false, 0},        {"workspace", KIND_STRING, false, 0},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    json_t *body = request->json;
    TRY(json_put(body, "args", json_pack("{sO}", "steps", json_object_get(body, "steps")), error));
    TRY(json_put(body, "tool", json_string(PLAN_TOOL), error));
    json_object_del(body, "steps");
    return api_submit_parsed(request, NULL, error);
}

static enum status edited(struct request *request, struct error *error)
{
    take_action(request);
    return api_reply_action(request, MHD_HTTP_OK, error);
}

enum status api_edit(struct request *request, struct error *error)
{
    TRY(api_check_view(request, error));
    static const struct json_field fields[] = {
        {"digest", KIND_STRING, true, LABEL_LIMIT},
        {"args", KIND_OBJECT, true, 0},
        {"comment", KIND_TEXT, false, API_COMMENT_LIMIT},
    };
    struct submitting *submitting = NULL;
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    TRY(begin_call(request, &submitting, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, request->parameters[0], error));
    const struct action *original = &request->action;
    TRY(queue_check_editable(original, error));
    /* An editor cannot vote, which editing under another's name would get round. */
    TRY(credential_age_check(&transaction, original, request->issued_record, error));
    submitting->edit = (struct edit){
        .action = original->id.text,
        .digest = json_get_text(request->json, "digest"),
        .editor = request->caller_id.text,
        .via = request->via,
        .comment = json_get_text(request->json, "comment"),
    };
    struct pipeline_call *call = submitting->call;
    call->agent = original->agent;
    call->tool = original->tool;
    call->enforcement = &original->enforcement;
    call->draft = original->context.draft_name;
    call->workspace = call->draft == NULL ? NULL : original->context.workspace;
    call->submission.reason = original->reason;
    call->submission.conversation = original->conversation;
    call->submission.on_behalf_of = original->on_behalf_of;
    call->submission.edit = &submitting->edit;
    call->submission.step = (struct step_of_plan){
        .plan = original->plan, .place = original->place, .name = original->step};
    call->submission.asked.is_untrusted = original->is_untrusted;
    return send_call(request, call, edited, error);
}

/* An agent asks about itself; a person names one. */
static enum status choose_agent(const struct request *request, struct pipeline_call *call,
                                struct error *error)
{
    const char *name = json_get_text(request->json, "agent");
    if (request->caller->kind == PRINCIPAL_AGENT) {
        return name == NULL || strcmp(name, request->caller->name) == 0
                   ? STATUS_OK
                   : fail(error, STATUS_FORBIDDEN, "an agent may ask only about itself");
    }
    if (name == NULL) {
        return fail(error, STATUS_INVALID, "\"agent\" is missing");
    }
    const struct principal *agent = NULL;
    TRY(admin_find_principal(request->snapshot, PRINCIPAL_AGENT, name, &agent, error));
    call->agent = agent->id.text;
    return STATUS_OK;
}

/* Whether a request by code gets a secret is for the gateway to say. */
static enum status decide_as_sent(const struct request *request, struct pipeline_call *call,
                                  json_t **opening, struct error *error)
{
    struct policy_action *asked = &call->submission.asked;
    TRY(policy_read_sender(request->json, &asked->sender, error));
    TRY(asked->sender == POLICY_SENT_BY_AGENT ? STATUS_OK
                                              : policy_check_sent_tool(call->tool, error));
    TRY(pipeline_decide(call, request->snapshot, error));
    TRY(policy_opening_before(asked, &call->submission.decision, opening, error));
    if (*opening == NULL) {
        return STATUS_OK;
    }
    call->args = *opening;
    return pipeline_decide(call, request->snapshot, error);
}

enum status api_explain(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {
        CALL_FIELDS,
        {"agent", KIND_STRING, false, ADMIN_NAME_LIMIT},
        {"sent_by", KIND_STRING, false, 0},
    };
    struct submitting *submitting = NULL;
    TRY(parse_submission(request, error));
    TRY(json_check_fields(request->json, fields, COUNT_OF(fields), error));
    TRY(begin_call(request, &submitting, error));
    struct pipeline_call *call = submitting->call;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(choose_agent(request, call, error));
    AUTO_JSON json_t *opening = NULL;
    TRY(decide_as_sent(request, call, &opening, error));

    enum action_status status = ACTION_NONE;
    struct id grant;
    TRY(queue_foresee(&transaction, &call->submission, &status, &grant, error));
    const struct policy_decision *decision = &call->submission.decision;
    AUTO_JSON json_t *reply = policy_decision_to_json(request->snapshot->policy, decision);
    TRY(json_put(reply, "status", json_string(ACTION_STATUS_NAMES[status]), error));
    TRY(json_put(reply, "enforcement", json_string(POLICY_ENFORCEMENT_NAMES[decision->enforcement]),
                 error));
    TRY(json_put(reply, "needs",
                 requirements_to_json(decision->requirements, decision->requirement_count), error));
    TRY(json_put(reply, "grant", grant.text[0] == '\0' ? json_null() : json_string(grant.text),
                 error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}
