/* One's own passkeys. */
#include "gateway/auth/passkeys.h"

#include "approvals/audit/webauthn.h"
#include "gateway/api/api.h"
#include "gateway/http/browser.h"

#define LABEL_LIMIT 128

struct answer {
    unsigned code;
    json_t *body;
};

static void release_answer(void *answer)
{
    json_decref(((struct answer *)answer)->body);
}

static enum status reply(struct request *request, struct error *error)
{
    const struct answer *answer = request->state;
    return request_reply_json(request, answer->code, answer->body, error);
}

/* `apply` fills in the answer's body. */
static enum status change(struct request *request, writer_step *apply, unsigned code,
                          struct error *error)
{
    TRY(browser_check_session(request, error));
    struct answer *answer = request_make_state(request, sizeof *answer, release_answer);
    if (answer == NULL) {
        return fail_memory(error);
    }
    answer->code = code;
    return request_write(request, apply, reply, error);
}

static json_t **body_of(struct request *request)
{
    return &((struct answer *)request->state)->body;
}

enum status api_list_passkeys(struct request *request, struct error *error)
{
    AUTO_JSON json_t *listing = json_pack("{s[]}", "passkeys");
    size_t at = 0;
    json_t *passkey = NULL;
    json_array_foreach (json_object_get(request->caller->identity, "passkeys"), at, passkey) {
        TRY(json_push(json_object_get(listing, "passkeys"), passkey_view(passkey), error));
    }
    return request_reply_json(request, MHD_HTTP_OK, listing, error);
}

static enum status offer(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    AUTO_JSON json_t *options = NULL;
    TRY(passkeys_offer_enrolment(transaction, &request->parts->auth->site, &request->session,
                                 &options, error));
    return json_yield(body_of(request), json_pack("{sO}", "options", options), error);
}

enum status api_offer_enrolment(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    TRY(browser_check_session(request, error));
    request->retry_after_ms = throttle_take(&request->parts->auth->enrolments,
                                            slice_of(request->caller_id.text), clock_steady_ms());
    if (request->retry_after_ms > 0) {
        return fail(error, STATUS_THROTTLED, "too many enrolments; try again in %s",
                    clock_format_span(request->retry_after_ms).text);
    }
    return change(request, offer, MHD_HTTP_OK, error);
}

static enum status enrol(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    AUTO_JSON json_t *passkey = NULL;
    TRY(passkeys_enrol(transaction, &request->parts->auth->site, &request->session, request->json,
                       &passkey, error));
    return json_yield(body_of(request), passkey_view(passkey), error);
}

enum status api_enrol_passkey(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {
        /* The id must fit in the path that removes it. */
        {"id", KIND_STRING, true, REQUEST_PARAMETER_LIMIT},
        {"label", KIND_TEXT, false, LABEL_LIMIT},
        {"algorithm", KIND_INTEGER, true, 0},
        {"public_key", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
        {"client_data", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
        {"authenticator_data", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    return change(request, enrol, MHD_HTTP_CREATED, error);
}

static enum status take_out(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    TRY(passkeys_remove(transaction, &request->session, request->parameters[0], error));
    return json_yield(body_of(request), json_object(), error);
}

enum status api_remove_passkey(struct request *request, struct error *error)
{
    return change(request, take_out, MHD_HTTP_OK, error);
}
