#include "gateway/pipeline/verifiers/batch.h"

#include "base/log.h"
#include "base/thread.h"

struct verifier_batch *verifier_batch_new(struct verification *verification)
{
    struct verifier_batch *batch = calloc(1, sizeof *batch);
    if (batch != NULL) {
        batch->verification = verification;
        batch->body = buffer_make(VERIFIER_REQUEST_LIMIT);
    }
    return batch;
}

void verifier_batch_free(struct verifier_batch *batch)
{
    for (size_t at = 0; at < batch->count; at++) {
        struct verifier_call *call = &batch->calls[at];
        free(call->name);
        caller_release(&call->caller);
        call_transfer_release(&call->transfer);
        json_decref(call->answer.finding);
    }
    buffer_release(&batch->body);
    free(batch);
}

static enum status prepare(struct verifier_call *call, const struct verifier_settings *settings,
                           struct error *error)
{
    struct slice body = buffer_slice(&call->batch->body);
    struct hash identity;
    AUTO_BUFFER struct buffer headers = buffer_make(KIB);
    TRY(random_fill(identity.bytes, sizeof identity.bytes, error));
    TRY(webhook_signature_append_headers(&settings->secrets, &identity, body, &headers, error));
    call->caller.timeout_ms = settings->timeout_ms;
    call->transfer.reply = buffer_make(VERIFIER_RESPONSE_LIMIT);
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

enum status verifier_batch_add(struct verifier_batch *batch, const struct verifier_list *list,
                               const char *name, struct error *error)
{
    if (batch->count == COUNT_OF(batch->calls)) {
        return fail(error, STATUS_CORRUPT, "an action names more verifiers than a profile can");
    }
    struct verifier_call *call = &batch->calls[batch->count++];
    *call = (struct verifier_call){
        .batch = batch, .name = strdup(name), .answer.kind = VERDICT_UNHEARD};
    if (call->name == NULL) {
        return fail_memory(error);
    }
    const struct verifier_settings *settings = verifier_list_find(list, name);
    if (settings == NULL) {
        call->answer =
            verifier_response_of_fault(FAULT_MISSING, "assent.yaml has no verifier of this name");
        return STATUS_OK;
    }
    return prepare(call, settings, error);
}

void verifier_batch_begin(struct verifier_batch *batch, CURLM *multi)
{
    for (size_t at = 0; at < batch->count; at++) {
        struct verifier_call *call = &batch->calls[at];
        CURLMcode code = call->answer.kind == VERDICT_UNHEARD
                             ? curl_multi_add_handle(multi, call->caller.connection)
                             : CURLM_OK;
        if (code != CURLM_OK) {
            call->answer = verifier_response_of_fault(FAULT_FAILED, curl_multi_strerror(code));
        }
    }
}

void verifier_batch_take_response(CURL *connection, CURLcode code)
{
    char *pointer = NULL;
    curl_easy_getinfo(connection, CURLINFO_PRIVATE, &pointer);
    struct verifier_call *call = (struct verifier_call *)pointer;
    struct error error;
    if (caller_conclude(&call->caller, code, &error) == STATUS_OK) {
        call->answer = verifier_response_read(&call->transfer.reply);
    } else {
        call->answer = verifier_response_of_fault(
            code == CURLE_OPERATION_TIMEDOUT ? FAULT_TIMEOUT : FAULT_FAILED, error.message);
    }
    if (call->answer.fault != NULL) {
        log_warning("verifier %s: %s", call->name, json_slice(call->answer.finding).data);
    }
}

static bool has_answer(const struct verifier_batch *batch, enum verifier_verdict kind)
{
    for (size_t at = 0; at < batch->count; at++) {
        if (batch->calls[at].answer.kind == kind) {
            return true;
        }
    }
    return false;
}

bool verifier_batch_is_over(const struct verifier_batch *batch)
{
    return batch->is_cancelled || has_answer(batch, VERDICT_DENY) ||
           !has_answer(batch, VERDICT_UNHEARD);
}

static enum status put_answer(struct verification *verification, const struct verifier_call *call,
                              struct error *error)
{
    const struct verifier_response *answer = &call->answer;
    if (answer->kind == VERDICT_UNHEARD) {
        return STATUS_OK;
    }
    if (answer->finding != NULL) {
        TRY(json_put(verification->findings, call->name, json_incref(answer->finding), error));
    }
    return json_push(verification->verdicts,
                     json_pack("{ss ss ss*}", "name", call->name, "verdict",
                               VERDICT_NAMES[answer->kind], "fault", answer->fault),
                     error);
}

void verifier_batch_end(struct verifier_batch *batch, CURLM *multi)
{
    struct verification *verification = batch->verification;
    verification->verdicts = json_array();
    verification->findings = json_object();
    for (size_t at = 0; at < batch->count; at++) {
        const struct verifier_call *call = &batch->calls[at];
        struct error error;
        if (multi != NULL && call->caller.connection != NULL) {
            curl_multi_remove_handle(multi, call->caller.connection);
        }
        /* It then counts as not heard, which lets nothing through. */
        if (put_answer(verification, call, &error) != STATUS_OK) {
            log_error("the answer of verifier %s is lost: %s", call->name, error.message);
        }
    }
    if (verification->cancel_fd >= 0 && has_answer(batch, VERDICT_DENY)) {
        thread_signal_fd(verification->cancel_fd);
    }
    verifier_batch_free(batch);
    verification->done(verification->context);
}
