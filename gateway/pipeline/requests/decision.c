#include "gateway/pipeline/requests/decision.h"

#include <strings.h>

#include "base/scrub_json.h"
#include "gateway/pipeline/requests/answers.h"
#include "gateway/pipeline/requests/body_file.h"

static enum status hold_snapshot(struct ledger *ledger, struct snapshot **snapshot,
                                 struct error *error)
{
    *snapshot = ledger_hold_certain_snapshot(ledger);
    if (*snapshot == NULL) {
        AUTO_TRANSACTION struct transaction transaction = {0};
        TRY(transaction_begin_reading(ledger, &transaction, error));
        *snapshot = snapshot_hold(transaction.snapshot);
    }
    return STATUS_OK;
}

/* Whatever the client put in a secret's header is not sent, so it is neither decided nor shown. */
static void drop_replaced_headers(json_t *headers, json_t *replacements)
{
    const char *replaced = NULL;
    json_t *value = NULL;
    json_object_foreach (replacements, replaced, value) {
        const char *name = NULL;
        void *following = NULL;
        json_object_foreach_safe (headers, following, name, value) {
            if (strcasecmp(name, replaced) == 0) {
                json_object_del(headers, name);
            }
        }
    }
}

static enum status find_secrets(struct code_request *request, const struct snapshot *snapshot,
                                struct error *error)
{
    const struct policy_profile *profile =
        snapshot_profile_of(snapshot, snapshot_find(snapshot, request->origin->first.agent));
    AUTO_URL struct url url = {0};
    enum status status = url_parse(json_get_slice(request->args, "url"), &url, error);
    /* A connection gets none, and the policy will say what is wrong with any other. */
    if (status != STATUS_OK || profile == NULL) {
        return status_is_fault(status) ? status : STATUS_OK;
    }
    TRY(code_secrets_for_request(&request->services->pipeline->state->config->secrets,
                                 profile->name, &url, &request->secrets, error));
    drop_replaced_headers(json_object_get(request->args, "headers"), request->secrets.headers);
    return STATUS_OK;
}

/* A secret can be a whole URL, as a webhook's is. Its host stays, for the rules and for people. */
static enum status scrub_arguments(const struct scrubber *secrets, const json_t *args,
                                   json_t **scrubbed, struct error *error)
{
    TRY(scrub_json_copy(secrets, args, scrubbed, error));
    const struct slice url = json_get_slice(args, "url");
    AUTO_BUFFER struct buffer shown = buffer_make(url.length * sizeof SCRUB_MARK);
    buffer_append(&shown, url_root_of(url));
    TRY(scrub_from(secrets, url, shown.length, &shown, error));
    bool is_in_host = false;
    TRY(scrubber_finds(secrets, buffer_slice(&shown), &is_in_host, error));
    return is_in_host ? STATUS_OK
                      : json_put(*scrubbed, "url", json_from_bytes(buffer_slice(&shown)), error);
}

/*
 * No record may hold a secret of `env`, and the log must replay, so the action is decided on
 * arguments without them. That may not let through more than the real ones would.
 */
static enum status leave_out_held_secrets(struct code_request *request, struct error *error)
{
    struct pipeline_call *call = &request->call;
    const struct submission *submission = &call->submission;
    /* By its sandbox's profile, which the agent may have lost since. */
    TRY(code_secrets_add_held(&call->pipeline->state->config->secrets,
                              request->origin->first.profile, &request->held_secrets, error));
    if (scrubber_is_empty(&request->held_secrets)) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *scrubbed = NULL;
    TRY(scrub_arguments(&request->held_secrets, submission->asked.args, &scrubbed, error));
    if (json_equal(scrubbed, submission->asked.args)) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision real = submission->decision;
    call->submission.decision = (struct policy_decision){0};
    json_decref(request->args);
    call->args = request->args = TAKE(scrubbed);
    enum status status = pipeline_decide(call, call->snapshot, error);
    TRY(status_is_fault(status) ? status : STATUS_OK);
    const struct policy_decision *shown = &submission->decision;
    bool is_same = status == STATUS_OK && shown->effect == real.effect &&
                   shown->rules.count == real.rules.count &&
                   shown->charge_count == real.charge_count;
    for (size_t at = 0; is_same && at < real.rules.count; at++) {
        is_same = strcmp(shown->rules.items[at], real.rules.items[at]) == 0;
    }
    for (size_t at = 0; is_same && at < real.charge_count; at++) {
        is_same = shown->charges[at].amount >= real.charges[at].amount;
    }
    return is_same ? STATUS_OK
                   : fail(error, STATUS_FORBIDDEN,
                          "it holds a secret of `env` in a place that its record cannot leave out");
}

/* The reason is recorded with the run. It quotes a part of the URL, which no scrubber would know.
 */
static enum status tell_denial(struct code_request *request, struct error *error)
{
    enum status status = leave_out_held_secrets(request, error);
    TRY(status_is_fault(status) ? status : STATUS_OK);
    error_set(error, "%s",
              status == STATUS_OK
                  ? request->call.submission.decision.reason
                  : "The policy denies it, for a reason that would quote a secret.");
    return STATUS_OK;
}

/* A missing argument satisfies any `deny`, so one on the body's size must be shown that. */
static bool is_denied_by_arguments(const struct submission *submission)
{
    const struct string_list *rules = &submission->decision.rules;
    for (size_t at = 0; at < rules->count; at++) {
        const struct policy_rule_info *rule =
            policy_rule_named(submission->asked.profile, rules->items[at]);
        const json_t *conditions = rule == NULL ? NULL : json_object_get(rule->written, "args");
        if (json_object_get(conditions, "body_bytes") != NULL ||
            json_object_get(conditions, "body_sha256") != NULL) {
            return true;
        }
    }
    return false;
}

static bool may_be_held(const struct submission *submission)
{
    return submission->decision.effect == POLICY_ASK || submission->decision.charge_count > 0 ||
           submission->asked.profile->verifiers.count > 0;
}

static enum status ask_for_body(struct code_request *request, struct error *error)
{
    if (request->body_fd >= 0) {
        return fail(error, STATUS_MALFORMED, "its body was asked for, and did not come");
    }
    request->verdict = ANSWER_NEEDS_BODY;
    return body_file_make(request->services->pipeline->state->config, &request->body_fd, error);
}

/* Leaves the verdict at ANSWER_SEND, unless people have answered the same question already. */
static enum status consult_log(struct code_request *request, struct error *error)
{
    struct submission *submission = &request->call.submission;
    const bool is_verified = submission->asked.profile->verifiers.count > 0;
    if (submission->decision.effect != POLICY_ASK && !is_verified) {
        return STATUS_OK;
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(request->services->pipeline->state->ledger, &transaction, error));
    if (is_verified) {
        TRY(queue_load_outline(&transaction, request->run.text, &request->parent, error));
        submission->conversation = request->parent.conversation;
        submission->on_behalf_of = request->parent.on_behalf_of;
    }
    AUTO_ACTION struct action answered = {0};
    TRY(submission->decision.effect != POLICY_ASK
            ? STATUS_OK
            : requests_find_answer(&transaction, request->run.text, submission->asked.args,
                                   &answered, error));
    if (answered.status == ACTION_SUCCEEDED) {
        request->verdict = ANSWER_PASS;
    } else if (answered.status != ACTION_NONE) {
        request->verdict = ANSWER_REFUSE;
        *error = refusal_of_action(&answered).reason;
    }
    request->action = answered.id;
    return STATUS_OK;
}

static enum status prepare_action(struct code_request *request, uint16_t client_port,
                                  struct error *error)
{
    struct pipeline_call *call = &request->call;
    request->run = parents_find(&request->origin->parents, client_port);
    TRY(leave_out_held_secrets(request, error));
    request->verdict = ANSWER_SEND;
    TRY(consult_log(request, error));
    if (request->verdict != ANSWER_SEND || json_object_get(request->args, "body_sha256") == NULL ||
        !may_be_held(&call->submission)) {
        return STATUS_OK;
    }
    if (request->body_fd < 0) {
        return ask_for_body(request, error);
    }
    call->body = (struct stored_body){request->body_fd, &request->held_secrets};
    return STATUS_OK;
}

static enum status decide_call(struct code_request *request, struct snapshot *snapshot,
                               struct error *error)
{
    const struct pipeline *pipeline = request->services->pipeline;
    TRY(find_secrets(request, snapshot, error));
    request->call = (struct pipeline_call){
        .pipeline = pipeline,
        .agent = request->origin->first.agent,
        .tool = TOOLS[TOOL_HTTP_REQUEST].name,
        .args = request->args,
        .submission.request = {request->run.text,
                               pipeline->state->config->timeouts.held_request_ms},
    };
    TRY(pipeline_decide(&request->call, snapshot, error));
    return snapshot_is_frozen(snapshot, request->call.agent)
               ? fail(error, STATUS_FORBIDDEN, "an admin has frozen this agent")
               : STATUS_OK;
}

enum status code_request_decide(struct code_request *request, struct error *error)
{
    AUTO_JSON json_t *question = NULL;
    AUTO_SNAPSHOT struct snapshot *snapshot = NULL;
    request->verdict = ANSWER_REFUSE;
    TRY(wire_partial_parse(&request->incoming, &question, error));
    request->args = json_incref(json_object_get(question, "args"));
    if (!json_is_object(request->args)) {
        return fail(error, STATUS_MALFORMED, "the proxy's question has no arguments");
    }
    TRY(hold_snapshot(request->services->pipeline->state->ledger, &snapshot, error));
    TRY(decide_call(request, snapshot, error));

    const struct submission *submission = &request->call.submission;
    const struct policy_decision *decision = &submission->decision;
    const bool lacks_body = json_get_boolean(question, "lacks_body");
    if (decision->effect == POLICY_DENY && !(lacks_body && is_denied_by_arguments(submission))) {
        return tell_denial(request, error);
    }
    if (decision->effect == POLICY_ALLOW && decision->charge_count == 0 &&
        request->secrets.names.count == 0) {
        request->verdict = ANSWER_PASS;
        return STATUS_OK;
    }
    return lacks_body ? ask_for_body(request, error)
                      : prepare_action(request, (uint16_t)json_get_integer(question, "client_port"),
                                       error);
}
