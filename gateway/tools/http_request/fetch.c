#include "gateway/tools/http_request/fetch.h"

#include "base/clock.h"
#include "gateway/tools/http_request/message.h"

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
    return string_list_include(hosts, slice_of(egress_label_of(&url->host, url->port).text), error);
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

/*
 * The policy has already held each rule that names this host against the whole request, with its
 * method and path. The other rules may still name an address that the host resolves to.
 */
static enum status list_other_denials(const struct string_list *denied_hosts, const struct url *url,
                                      struct string_list *others, struct error *error)
{
    for (size_t i = 0; i < denied_hosts->count; i++) {
        const struct string_list one = {&denied_hosts->items[i], 1};
        if (!host_is_denied(&one, &url->host, url->port)) {
            TRY(string_list_add(others, slice_of(one.items[0]), error));
        }
    }
    return STATUS_OK;
}

static enum status send_message(const struct fetch *fetch, const struct message *message,
                                struct exchange_reply *reply, struct error *error)
{
    const struct policy_profile *profile = fetch->job->action.profile;
    AUTO_STRINGS struct string_list denied = {0};
    TRY(list_other_denials(&profile->denied_hosts, &message->url, &denied, error));
    const struct egress_rules rules = {profile->network_any, profile->network_hosts, denied,
                                       fetch->job->gateway_port};
    const struct slice body = buffer_slice(&message->body);
    const struct exchange_request request = {
        .url = &message->url,
        .method = message->method,
        .header_lines = buffer_slice(&message->header_lines),
        .body = message->has_body ? &body : NULL,
        .rules = &rules,
        .body_limit = fetch->body_limit + scrubber_margin(&fetch->scrubber) + 1,
        .deadline_ms = fetch->deadline_ms,
        .cancel_fd = fetch->job->cancel_fd,
    };
    exchange_run(&request, reply);
    return STATUS_OK;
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
    AUTO_REPLY struct exchange_reply reply = {0};
    TRY(send_message(fetch, &message, &reply, error));
    if (reply.stage >= EXCHANGE_UNANSWERED) {
        json_decref(TAKE(outcome->result));
        outcome->end = reply.stage == EXCHANGE_UNANSWERED ? TOOL_LOST
                       : reply.stage == EXCHANGE_ANSWERED ? TOOL_SUCCEEDED
                                                          : TOOL_FAILED;
        outcome->cause = reply.cause;
    }
    TRY(note_host(reply.stage == EXCHANGE_REFUSED ? &fetch->refused : &fetch->contacted,
                  &message.url, error));
    if (reply.stage <= EXCHANGE_UNANSWERED) {
        return reply.stage == EXCHANGE_UNANSWERED
                   ? STATUS_OK
                   : end_unsent(fetch, &reply.cause, reply.cancelled, error);
    }
    TRY(message_result(&reply, &fetch->scrubber, fetch->body_limit, &outcome->result, error));
    TRY(json_put(outcome->result, "url", json_string(message.url.text), error));

    /* Taken from the scrubbed result, so that no secret is ever sent on in an address. */
    struct slice location = json_get_slice(json_object_get(outcome->result, "headers"), "location");
    if (reply.stage == EXCHANGE_ANSWERED && is_redirect(reply.status) && location.length > 0 &&
        plan_redirect(fetch, args, &message.url, reply.status, location, next, &reason) !=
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
        TRY(scrubber_add(&fetch->scrubber, text, error));
    }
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
