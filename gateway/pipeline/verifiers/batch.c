#include "gateway/pipeline/verifiers/batch.h"

#include "base/http_header.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/client/webhook_signature.h"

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
        http_client_release(&call->client);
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
    buffer_append_text(&headers, HEADER_LINE_JSON);
    TRY(random_fill(identity.bytes, sizeof identity.bytes, error));
    TRY(webhook_signature_append_headers(&settings->secrets, &identity, body, &headers, error));
    const struct http_client_request request = {
        .peer = HTTP_PEER_SERVICE,
        .method = "POST",
        .url = settings->url.text,
        .header_lines = buffer_slice(&headers),
        .body = body,
        .response_limit = VERIFIER_RESPONSE_LIMIT,
        .timeout_ms = settings->timeout_ms,
        .context = call,
    };
    return http_client_prepare(&call->client, &request, error);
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

void verifier_batch_begin(struct verifier_batch *batch, CURLM *loop)
{
    for (size_t at = 0; at < batch->count; at++) {
        struct verifier_call *call = &batch->calls[at];
        struct error error;
        if (call->answer.kind == VERDICT_UNHEARD &&
            http_client_start(&call->client, loop, &error) != STATUS_OK) {
            call->answer = verifier_response_of_fault(FAULT_FAILED, error.message);
        }
    }
}

void verifier_batch_take_response(const struct http_client *client)
{
    struct verifier_call *call = client->request.context;
    struct error error;
    if (http_client_check(client, &error) == STATUS_OK) {
        call->answer = verifier_response_read(&client->response.body);
    } else {
        bool is_late = client->response.failure == HTTP_FAILURE_TIMEOUT;
        call->answer =
            verifier_response_of_fault(is_late ? FAULT_TIMEOUT : FAULT_FAILED, error.message);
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

void verifier_batch_end(struct verifier_batch *batch)
{
    struct verification *verification = batch->verification;
    verification->verdicts = json_array();
    verification->findings = json_object();
    for (size_t at = 0; at < batch->count; at++) {
        const struct verifier_call *call = &batch->calls[at];
        struct error error;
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
