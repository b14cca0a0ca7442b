#include "gateway/tools/http_request/fetch.h"

#include "base/clock.h"
#include "gateway/config/code_secrets.h"
#include "gateway/tools/http_request/message.h"
#include "gateway/tools/network.h"
#include "sandbox/egress/rules.h"

#define NOT_FOLLOWED "redirect_not_followed"

static const long REDIRECTS[] = {301, 302, 303, 307, 308};

struct fetch {
    const struct fetch_job *job;
    struct tool_result *outcome;
    struct url first_url;
    struct scrubber scrubber;
    struct string_list contacted;
    struct string_list refused;
    size_t body_limit;
    int64_t deadline_ms;
    int redirects;
};

static void fetch_release(struct fetch *fetch)
{
    url_release(&fetch->first_url);
    scrubber_release(&fetch->scrubber);
    string_list_release(&fetch->contacted);
    string_list_release(&fetch->refused);
}

static enum status note_host(struct string_list *hosts, const struct url *url, struct error *error)
{
    return string_list_include(hosts, slice_of(host_label_of(&url->host, url->port).text), error);
}

static bool is_redirect(long status)
{
    for (size_t i = 0; i < COUNT_OF(REDIRECTS); i++) {
        if (status == REDIRECTS[i]) {
            return true;
        }
    }
    return false;
}

/* A rule with a budget does not count: nothing would be charged to it. */
static enum status check_allowed(const struct fetch_job *job, json_t *args, json_t **normalized,
                                 struct error *error)
{
    struct policy_action action = job->action;
    TRY(policy_normalize(action.profile, action.tool, args, normalized, error));
    action.args = *normalized;
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(job->policy, &action, NULL, &decision, error));
    if (decision.effect != POLICY_ALLOW) {
        return fail(error, STATUS_FORBIDDEN, "it would not be allowed unasked: %s",
                    decision.reason);
    }
    return decision.charge_count == 0
               ? STATUS_OK
               : fail(error, STATUS_FORBIDDEN, "it would draw on a budget: request it yourself");
}

/* Fails with the reason why the redirect is returned instead. */
static enum status plan_redirect(struct fetch *fetch, json_t *args, const struct url *from,
                                 long status, struct slice location, json_t **next,
                                 struct error *error)
{
    if (fetch->redirects++ == FETCH_REDIRECT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "%d redirects were followed already",
                    FETCH_REDIRECT_LIMIT);
    }
    if (memmem(location.data, location.length, SCRUB_MARK, strlen(SCRUB_MARK)) != NULL) {
        return fail(error, STATUS_FORBIDDEN, "its address holds a secret");
    }
    AUTO_URL struct url to = {0};
    TRY(url_resolve(from, location, &to, error));
    if (from->is_https && !to.is_https) {
        return fail(error, STATUS_FORBIDDEN, "it leads from HTTPS to plain HTTP");
    }
    AUTO_JSON json_t *proposed = NULL;
    AUTO_JSON json_t *normalized = NULL;
    TRY(message_redirect(args, status, from, &to, &proposed, error));
    enum status verdict = check_allowed(fetch->job, proposed, &normalized, error);
    if (verdict != STATUS_OK) {
        TRY(note_host(&fetch->refused, &to, error));
        return verdict;
    }
    *next = TAKE(normalized);
    return STATUS_OK;
}

struct destination {
    struct egress_rules rules;
    const struct url *url;
};

static enum status permit_address(void *context, const struct sockaddr *address,
                                  struct error *error)
{
    const struct destination *to = context;
    return egress_permit_address(&to->rules, &to->url->host, to->url->port, address, error);
}

static void send_message(const struct fetch *fetch, const struct message *message,
                         struct http_client *client)
{
    const struct policy_profile *profile = fetch->job->action.profile;
    struct destination to = {{tool_network_of(profile), fetch->job->gateway_port}, &message->url};
    if (egress_permit_host(&to.rules, &to.url->host, to.url->port, &client->response.cause) !=
        STATUS_OK) {
        client->response.failure = HTTP_FAILURE_ADDRESS;
        return;
    }
    int64_t left_ms = fetch->deadline_ms - clock_steady_ms();
    const struct http_client_request request = {
        .peer = HTTP_PEER_CHOSEN_BY_AGENT,
        .method = message->method,
        .url = message->url.text,
        .header_lines = buffer_slice(&message->header_lines),
        .body = message->has_body ? buffer_slice(&message->body) : (struct slice){0},
        .response_limit = fetch->body_limit + scrubber_margin(&fetch->scrubber) + 1,
        .timeout_ms = left_ms > 0 ? left_ms : 1,
        .context = &to,
        .permit_address = permit_address,
        .cancel_fd = &fetch->job->cancel_fd,
    };
    http_client_send(client, &request);
}

/* Tells the agent how far the request got, and why no further. Empty if it was answered in full. */
static struct error cause_of(const struct http_client_response *reply)
{
    static const char *const WHAT_HAPPENED[] = {
        [HTTP_STAGE_UNSENT] = "the request was not sent",
        [HTTP_STAGE_SENT] = "the request was sent and not answered, so it may have taken effect",
        [HTTP_STAGE_HEADERS] = "the request was answered, but the body could not be read",
    };
    if (reply->stage == HTTP_STAGE_COMPLETE) {
        return (struct error){0};
    }
    struct error cause = reply->cause;
    if (reply->failure == HTTP_FAILURE_ADDRESS) {
        return cause;
    }
    if (reply->failure == HTTP_FAILURE_TIMEOUT) {
        error_set(&cause, "the `timeout` limit was reached");
    } else if (reply->detail[0] != '\0') {
        error_set(&cause, "%s", reply->detail);
    }
    error_prefix(&cause, "%s", WHAT_HAPPENED[reply->stage]);
    return cause;
}

/* If an earlier request was answered, its redirect stands as the result. */
static enum status end_unsent(struct fetch *fetch, const struct error *cause, bool cancelled,
                              struct error *error)
{
    struct tool_result *outcome = fetch->outcome;
    if (outcome->result != NULL) {
        return json_put(outcome->result, NOT_FOLLOWED, json_string(cause->message), error);
    }
    outcome->end = cancelled ? TOOL_CANCELLED : TOOL_FAILED;
    outcome->cause = *cause;
    return STATUS_OK;
}

/* Sends one request and puts what came of it in the outcome. Sets `next` to follow a redirect. */
static enum status hop(struct fetch *fetch, json_t *args, json_t **next, struct error *error)
{
    const struct fetch_job *job = fetch->job;
    struct tool_result *outcome = fetch->outcome;
    const struct message_secrets secrets = {job->secrets, job->action.profile->name,
                                            &fetch->first_url};
    AUTO_MESSAGE struct message message = {0};
    struct error reason;
    if (message_make(args, &secrets, &message, &reason) != STATUS_OK) {
        return end_unsent(fetch, &reason, false, error);
    }
    AUTO_HTTP_CLIENT struct http_client client = {0};
    send_message(fetch, &message, &client);
    const struct http_client_response *reply = &client.response;
    const struct error cause = cause_of(reply);
    if (reply->stage >= HTTP_STAGE_SENT) {
        json_decref(TAKE(outcome->result));
        outcome->end = reply->stage == HTTP_STAGE_SENT       ? TOOL_LOST
                       : reply->stage == HTTP_STAGE_COMPLETE ? TOOL_SUCCEEDED
                                                             : TOOL_FAILED;
        outcome->cause = cause;
    }
    TRY(note_host(reply->failure == HTTP_FAILURE_ADDRESS ? &fetch->refused : &fetch->contacted,
                  &message.url, error));
    if (reply->stage <= HTTP_STAGE_SENT) {
        return reply->stage == HTTP_STAGE_SENT
                   ? STATUS_OK
                   : end_unsent(fetch, &cause, reply->failure == HTTP_FAILURE_CANCELLED, error);
    }
    TRY(message_result(reply, &fetch->scrubber, fetch->body_limit, &outcome->result, error));
    TRY(json_put(outcome->result, "url", json_string(message.url.text), error));

    /* Taken from the scrubbed result, so that no secret is ever sent on in an address. */
    struct slice location = json_get_slice(json_object_get(outcome->result, "headers"), "location");
    if (reply->stage == HTTP_STAGE_COMPLETE && is_redirect(reply->status) && location.length > 0 &&
        plan_redirect(fetch, args, &message.url, reply->status, location, next, &reason) !=
            STATUS_OK) {
        return end_unsent(fetch, &reason, false, error);
    }
    return STATUS_OK;
}

static enum status follow(struct fetch *fetch, struct error *error)
{
    const struct fetch_job *job = fetch->job;
    TRY(url_parse(json_get_slice(job->action.args, "url"), &fetch->first_url, error));
    /* Every secret, not only those sent: a server may hand one out that it was given earlier. */
    for (size_t i = 0; i < job->secrets->count; i++) {
        const char *text = job->secrets->items[i].value.text;
        if (text == NULL) {
            return fail(error, STATUS_INVALID, "the secrets are not loaded");
        }
        TRY(job->secrets->items[i].header == NULL ? STATUS_OK
                                                  : scrubber_add(&fetch->scrubber, text, error));
    }
    /* These may be plain words, which would be given away to a profile that cannot know them. */
    TRY(code_secrets_add_held(job->secrets, job->action.profile->name, &fetch->scrubber, error));
    AUTO_JSON json_t *next = json_incref(job->action.args);
    while (next != NULL) {
        AUTO_JSON json_t *args = TAKE(next);
        TRY(hop(fetch, args, &next, error));
    }
    return STATUS_OK;
}

void fetch_run(const struct fetch_job *job, struct tool_result *outcome)
{
    const struct policy_limits *limits = &job->action.profile->limits;
    size_t output_bytes = (size_t)limits->output_bytes;
    CLEANUP(fetch_release)
    struct fetch fetch = {
        .job = job,
        .outcome = outcome,
        .body_limit = output_bytes < FETCH_BODY_LIMIT ? output_bytes : FETCH_BODY_LIMIT,
        .deadline_ms = clock_steady_ms() + limits->timeout_ms,
    };
    outcome->end = TOOL_FAILED;
    struct error error;
    if (follow(&fetch, &error) != STATUS_OK && outcome->end != TOOL_LOST) {
        outcome->end = TOOL_FAILED;
        outcome->cause = error;
    }
    outcome->hosts = json_pack("{s:o, s:o}", "contacted", json_from_strings(&fetch.contacted),
                               "refused", json_from_strings(&fetch.refused));
}
