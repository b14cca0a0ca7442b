#include "gateway/pipeline/verifiers/batch.h"

#include "base/log.h"
#include "base/thread.h"

struct hearing *hearing_new(struct inquiry *inquiry)
{
    struct hearing *hearing = calloc(1, sizeof *hearing);
    if (hearing != NULL) {
        hearing->inquiry = inquiry;
        hearing->body = buffer_make(QUESTION_LIMIT);
    }
    return hearing;
}

void hearing_free(struct hearing *hearing)
{
    for (size_t at = 0; at < hearing->count; at++) {
        struct hearing_call *call = &hearing->calls[at];
        free(call->name);
        caller_release(&call->caller);
        call_transfer_release(&call->transfer);
        json_decref(call->answer.finding);
    }
    buffer_release(&hearing->body);
    free(hearing);
}

static enum status prepare(struct hearing_call *call, const struct verifier_settings *settings,
                           struct error *error)
{
    struct slice body = buffer_slice(&call->hearing->body);
    struct hash identity;
    AUTO_BUFFER struct buffer headers = buffer_make(KIB);
    TRY(random_fill(identity.bytes, sizeof identity.bytes, error));
    TRY(signing_append_headers(&settings->secrets, &identity, body, &headers, error));
    call->caller.timeout_ms = settings->timeout_ms;
    call->transfer.reply = buffer_make(ANSWER_LIMIT);
    const struct call post = {"POST", settings->url.text, NULL, buffer_slice(&headers), body};
    TRY(caller_prepare(&call->caller, &post, &call->transfer, error));
    /* A plain call must not leave this host, not even for a proxy. */
    CURL *connection = call->caller.connection;
    if (curl_easy_setopt(connection, CURLOPT_PRIVATE, call) != CURLE_OK ||
        (!settings->url.is_https && curl_easy_setopt(connection, CURLOPT_PROXY, "") != CURLE_OK)) {
        return fail(error, STATUS_SYSTEM, "libcurl cannot be set up");
    }
    return STATUS_OK;
}

enum status hearing_add(struct hearing *hearing, const struct verifier_list *list, const char *name,
                        struct error *error)
{
    if (hearing->count == COUNT_OF(hearing->calls)) {
        return fail(error, STATUS_CORRUPT, "an action names more verifiers than a profile can");
    }
    struct hearing_call *call = &hearing->calls[hearing->count++];
    *call = (struct hearing_call){
        .hearing = hearing, .name = strdup(name), .answer.kind = VERDICT_UNHEARD};
    if (call->name == NULL) {
        return fail_memory(error);
    }
    const struct verifier_settings *settings = verifier_list_find(list, name);
    if (settings == NULL) {
        call->answer = answer_of_fault(FAULT_MISSING, "assent.yaml has no verifier of this name");
        return STATUS_OK;
    }
    return prepare(call, settings, error);
}

void hearing_begin(struct hearing *hearing, CURLM *multi)
{
    for (size_t at = 0; at < hearing->count; at++) {
        struct hearing_call *call = &hearing->calls[at];
        CURLMcode code = call->answer.kind == VERDICT_UNHEARD
                             ? curl_multi_add_handle(multi, call->caller.connection)
                             : CURLM_OK;
        if (code != CURLM_OK) {
            call->answer = answer_of_fault(FAULT_FAILED, curl_multi_strerror(code));
        }
    }
}

void hearing_take_answer(CURL *connection, CURLcode code)
{
    char *pointer = NULL;
    curl_easy_getinfo(connection, CURLINFO_PRIVATE, &pointer);
    struct hearing_call *call = (struct hearing_call *)pointer;
    struct error error;
    if (caller_conclude(&call->caller, code, &error) == STATUS_OK) {
        call->answer = answer_read(&call->transfer.reply);
    } else {
        call->answer = answer_of_fault(
            code == CURLE_OPERATION_TIMEDOUT ? FAULT_TIMEOUT : FAULT_FAILED, error.message);
    }
    if (call->answer.fault != NULL) {
        log_warning("verifier %s: %s", call->name, json_slice(call->answer.finding).data);
    }
}

static bool has_answer(const struct hearing *hearing, enum verdict_kind kind)
{
    for (size_t at = 0; at < hearing->count; at++) {
        if (hearing->calls[at].answer.kind == kind) {
            return true;
        }
    }
    return false;
}

bool hearing_is_over(const struct hearing *hearing)
{
    return hearing->is_cancelled || has_answer(hearing, VERDICT_DENY) ||
           !has_answer(hearing, VERDICT_UNHEARD);
}

static enum status put_answer(struct inquiry *inquiry, const struct hearing_call *call,
                              struct error *error)
{
    const struct answer *answer = &call->answer;
    if (answer->kind == VERDICT_UNHEARD) {
        return STATUS_OK;
    }
    if (answer->finding != NULL) {
        TRY(json_put(inquiry->findings, call->name, json_incref(answer->finding), error));
    }
    return json_push(inquiry->verdicts,
                     json_pack("{ss ss ss*}", "name", call->name, "verdict",
                               VERDICT_NAMES[answer->kind], "fault", answer->fault),
                     error);
}

void hearing_end(struct hearing *hearing, CURLM *multi)
{
    struct inquiry *inquiry = hearing->inquiry;
    inquiry->verdicts = json_array();
    inquiry->findings = json_object();
    for (size_t at = 0; at < hearing->count; at++) {
        const struct hearing_call *call = &hearing->calls[at];
        struct error error;
        if (multi != NULL && call->caller.connection != NULL) {
            curl_multi_remove_handle(multi, call->caller.connection);
        }
        /* It then counts as not heard, which lets nothing through. */
        if (put_answer(inquiry, call, &error) != STATUS_OK) {
            log_error("the answer of verifier %s is lost: %s", call->name, error.message);
        }
    }
    if (inquiry->cancel_fd >= 0 && has_answer(hearing, VERDICT_DENY)) {
        thread_signal_fd(inquiry->cancel_fd);
    }
    hearing_free(hearing);
    inquiry->done(inquiry->context);
}
