#include "gateway/cli/hook/consult.h"

#include "approvals/model/id.h"
#include "approvals/model/states.h"
#include "base/clock.h"
#include "gateway/cli/client.h"
#include "gateway/cli/hook/left_waiting.h"

#define POLL_SECONDS 1 /* how soon a vote on another part of a patch is noticed */
#define RETRY_US 300000

struct consultation {
    struct client client;
    json_t *actions; /* an array, each as last seen */
    struct buffer *advice;
    bool was_edited;
};

static void consultation_release(struct consultation *consultation)
{
    client_release(&consultation->client);
    json_decref(consultation->actions);
}

static enum action_status status_of(const json_t *action)
{
    return action_status_parse(json_get_slice(action, "status"));
}

static bool is_waiting(const json_t *action)
{
    return status_of(action) == ACTION_PENDING || status_of(action) == ACTION_APPROVED;
}

static enum status post(struct client *client, const json_t *action, const char *verb,
                        struct error *error)
{
    AUTO_JSON json_t *body = NULL;
    AUTO_JSON json_t *reply = NULL;
    TRY(json_yield(&body, json_object(), error));
    return client_call(client, body, &reply, error, "/v1/actions/%s/%s",
                       json_get_slice(action, "id").data, verb);
}

/* An edit cannot be put back into every harness's call, so the model is told to make it. */
static enum status explain_edit(struct consultation *consultation, struct id id,
                                struct error *error)
{
    consultation->was_edited = true;
    AUTO_JSON json_t *edited = NULL;
    TRY(client_call(&consultation->client, NULL, &edited, error, "/v1/actions/%s", id.text));
    buffer_printf(consultation->advice,
                  "It goes on as %s, which is %s. To use that, repeat the call with exactly these "
                  "values (paths are relative to the project): ",
                  id.text, json_get_slice(edited, "status").data);
    json_append(consultation->advice, json_object_get(edited, "args"));
    return fail(error, STATUS_FORBIDDEN, "an approver edited this call");
}

/* Fails unless the action is authorized, or may yet be. */
static enum status check(struct consultation *consultation, const json_t *action,
                         struct error *error)
{
    if (is_waiting(action) || status_of(action) == ACTION_AUTHORIZED) {
        return STATUS_OK;
    }
    if (json_get_text(action, "superseded_by") != NULL) {
        return explain_edit(consultation, id_from(json_get_text(action, "superseded_by")), error);
    }
    /* An approver's comment and notes are more than a message holds. */
    buffer_append(consultation->advice, json_get_slice(action, "error"));
    return fail(error, STATUS_FORBIDDEN, "%s (%s) is %s.", json_get_slice(action, "tool").data,
                json_get_slice(action, "id").data, json_get_slice(action, "status").data);
}

/* Tells of a rejection or an edit since the last try. What has merely lapsed is asked anew. */
static enum status recall(struct consultation *consultation, const json_t *requests,
                          struct error *error)
{
    AUTO_STRINGS struct string_list ids = {0};
    TRY(left_waiting_read(requests, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        AUTO_JSON json_t *action = NULL;
        enum status status = client_call(&consultation->client, NULL, &action, error,
                                         "/v1/actions/%s", ids.items[at]);
        TRY(status == STATUS_NOT_FOUND ? STATUS_OK : status);
        TRY(action == NULL ? STATUS_OK : json_push(consultation->actions, TAKE(action), error));
    }
    /* Only now, so that a try that cannot reach the gateway leaves them for the next. */
    if (ids.count > 0) {
        left_waiting_forget(requests);
    }
    for (size_t at = 0; at < json_array_size(consultation->actions); at++) {
        const json_t *action = json_array_get(consultation->actions, at);
        if (status_of(action) == ACTION_REJECTED ||
            json_get_text(action, "superseded_by") != NULL) {
            return check(consultation, action, error);
        }
    }
    json_array_clear(consultation->actions);
    return STATUS_OK;
}

static enum status submit_all(struct consultation *consultation, const json_t *requests,
                              struct error *error)
{
    for (size_t at = 0; at < json_array_size(requests); at++) {
        AUTO_JSON json_t *action = NULL;
        TRY(client_call(&consultation->client, json_array_get(requests, at), &action, error,
                        "/v1/actions?wait=0"));
        TRY(json_push(consultation->actions, json_incref(action), error));
        TRY(check(consultation, action, error));
    }
    return STATUS_OK;
}

static const json_t *first_waiting(const struct consultation *consultation)
{
    for (size_t at = 0; at < json_array_size(consultation->actions); at++) {
        if (is_waiting(json_array_get(consultation->actions, at))) {
            return json_array_get(consultation->actions, at);
        }
    }
    return NULL;
}

/* Waits for the first that is open, and only looks at the others. */
static enum status refresh(struct consultation *consultation, struct error *error)
{
    int seconds = POLL_SECONDS;
    for (size_t at = 0; at < json_array_size(consultation->actions); at++) {
        const json_t *known = json_array_get(consultation->actions, at);
        if (!is_waiting(known)) {
            continue;
        }
        AUTO_JSON json_t *action = NULL;
        TRY(client_call(&consultation->client, NULL, &action, error, "/v1/actions/%s?wait=%d",
                        json_get_slice(known, "id").data, seconds));
        seconds = 0;
        TRY(check(consultation, action, error));
        if (json_array_set(consultation->actions, at, action) != 0) {
            return fail_memory(error);
        }
    }
    return STATUS_OK;
}

/* Rides out a restart of the gateway. */
static enum status await_all(struct consultation *consultation, int64_t until_ms,
                             struct error *error)
{
    while (first_waiting(consultation) != NULL && clock_steady_ms() < until_ms) {
        enum status status = refresh(consultation, error);
        if (status == STATUS_UNAVAILABLE) {
            usleep(RETRY_US);
        } else if (status != STATUS_OK) {
            return status;
        }
    }
    return STATUS_OK;
}

/* Nobody should be asked about the rest of a patch that will not be applied. */
static void withdraw(struct consultation *consultation)
{
    for (size_t at = 0; at < json_array_size(consultation->actions); at++) {
        const json_t *action = json_array_get(consultation->actions, at);
        struct error ignored;
        if (is_waiting(action) &&
            post(&consultation->client, action, "cancel", &ignored) == STATUS_UNAVAILABLE) {
            return;
        }
    }
}

enum status hook_consult(const json_t *requests, int64_t until_ms, struct buffer *advice,
                         struct error *error)
{
    CLEANUP(consultation_release) struct consultation consultation = {.advice = advice};
    TRY(json_yield(&consultation.actions, json_array(), error));
    TRY(client_open(CLIENT_AGENT, &consultation.client, error));
    enum status status = recall(&consultation, requests, error);
    if (status == STATUS_OK) {
        status = submit_all(&consultation, requests, error);
    }
    if (status == STATUS_OK) {
        status = await_all(&consultation, until_ms, error);
    }
    /* After an edit the patch comes again, and rejoins its other parts. */
    if (status == STATUS_FORBIDDEN && !consultation.was_edited) {
        withdraw(&consultation);
    }
    TRY(status);
    const json_t *held = first_waiting(&consultation);
    if (held != NULL) {
        buffer_append_text(advice, "Make the very same call again to go on waiting. ");
        if (left_waiting_keep(requests, consultation.actions, error) != STATUS_OK) {
            buffer_printf(advice, "If it is rejected meanwhile, that call asks anew (%s). ",
                          error->message);
        }
        buffer_append(advice, json_get_slice(held, "warning"));
        return fail(error, STATUS_CONFLICT, "it is still waiting for approval at %s",
                    json_get_slice(held, "url").data);
    }
    for (size_t at = 0; at < json_array_size(consultation.actions); at++) {
        TRY(post(&consultation.client, json_array_get(consultation.actions, at), "claim", error));
    }
    return STATUS_OK;
}
