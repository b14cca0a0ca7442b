/* Signing in by invite, passkey, password or token, and signing out. */
#include "gateway/api/session.h"

#include "approvals/queue/admin.h"
#include "gateway/api/api.h"
#include "gateway/auth/invite.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/auth/passkey_sign_in.h"
#include "gateway/auth/passkeys.h"
#include "gateway/auth/password.h"
#include "gateway/auth/ways_in.h"

#define SECRET_LIMIT 256

struct entering {
    struct sign_in sign_in;
    enum status refusal; /* what stopped it before it came to the writer */
    struct error cause;
    struct store_password password; /* as it was stored when the check began */
    bool password_matches;
};

static void release_entering(void *state)
{
    explicit_bzero(state, sizeof(struct entering));
}

enum status api_session_options(struct request *request, struct error *error)
{
    const struct auth *auth = request->parts->auth;
    const struct sign_in_settings *settings = auth->settings;
    const char *origin = auth->site.passkey_origin.text;
    AUTO_JSON json_t *options = json_pack(
        "{sb sb sb sb so ss?}", "passkey",
        origin[0] != '\0' && sign_in_offers(settings, SIGN_IN_PASSKEY), "password",
        sign_in_offers(settings, SIGN_IN_PASSWORD), "invite",
        sign_in_offers(settings, SIGN_IN_INVITE), "token", sign_in_offers(settings, SIGN_IN_TOKEN),
        "oidc",
        auth->provider == NULL ? json_null() : json_pack("{ss}", "label", settings->oidc.label),
        "passkey_origin", origin[0] == '\0' ? NULL : origin);
    return request_reply_json(request, MHD_HTTP_OK, options, error);
}

static json_t *methods_to_json(unsigned methods)
{
    return json_from_flags(methods, SIGN_IN_METHOD_NAMES, COUNT_OF(SIGN_IN_METHOD_NAMES));
}

/* What the session's person can sign in with next time, and what it may do about that. */
static enum status add_ways_in(const struct transaction *transaction, const struct request *request,
                               const struct principal *person, json_t *view, struct error *error)
{
    const struct auth *auth = request->parts->auth;
    const struct session *session = &request->session;
    enum status adding = passkeys_check_enroller(transaction, &auth->site, session, error);
    TRY(status_is_fault(adding) ? adding : STATUS_OK);
    enum status removing = passkeys_check_keyholder(transaction, session, error);
    TRY(status_is_fault(removing) ? removing : STATUS_OK);
    TRY(json_put(view, "may_add_passkey", json_boolean(adding == STATUS_OK), error));
    TRY(json_put(view, "may_remove_passkey", json_boolean(removing == STATUS_OK), error));

    unsigned ways = 0;
    TRY(ways_in_find(transaction, auth->settings, &auth->site, person, &ways, error));
    TRY(json_put(view, "ways_in", methods_to_json(ways), error));
    unsigned possible = (adding == STATUS_OK ? 1U << SIGN_IN_PASSKEY : 0) |
                        (json_get_boolean(view, "may_set_password") ? 1U << SIGN_IN_PASSWORD : 0);
    bool is_stranded = ways == 0 && session->ticket.method != SIGN_IN_TOKEN;
    return json_put(view, "ways_to_add",
                    methods_to_json(is_stranded ? possible & auth->settings->methods : 0), error);
}

enum status api_session(struct request *request, struct error *error)
{
    TRY(browser_check_session(request, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const struct session *session = &request->session;
    const struct principal *person =
        snapshot_find(transaction.snapshot, session->ticket.person.text);
    const struct standing *standing = principal_standing(person);
    struct password_rights rights;
    TRY(api_password_rights(&transaction, request->parts->auth->settings, session, &rights, error));
    AUTO_JSON json_t *view = json_pack(
        "{ss so so ss ss ss sb sb sb sb sI}", "name", person->name, "roles",
        roles_to_json(standing->roles), "groups", json_from_strings(&standing->groups), "method",
        SIGN_IN_METHOD_NAMES[session->ticket.method], "csrf_token", session->csrf_token.text,
        "expires_at", clock_format(session->ticket.expires_ms).text, "fresh",
        session_is_fresh(session, transaction.now_ms), "has_password",
        rights.stored.hash[0] != '\0', "may_set_password", rights.verdict == STATUS_OK,
        "needs_current_password", rights.requirements_current, "passkeys",
        (json_int_t)json_array_size(passkeys_of(person)));
    TRY(add_ways_in(&transaction, request, person, view, error));
    return request_reply_json(request, MHD_HTTP_OK, view, error);
}

static enum status admit_token(const struct transaction *transaction, struct slice token,
                               struct sign_in *sign_in, struct error *error)
{
    const struct principal *person = snapshot_find_token(transaction->snapshot, slice_trim(token));
    if (person == NULL || person->kind != PRINCIPAL_USER) {
        return fail(error, STATUS_UNAUTHENTICATED, "this is no person's token");
    }
    sign_in->person = person->id;
    sign_in->credential_record = person->token_record;
    sign_in->issued_record = person->issued_record;
    return principal_standing(person)->disabled
               ? fail(error, STATUS_UNAUTHENTICATED, "this token is disabled")
               : STATUS_OK;
}

/* One answer for every cause, so that it does not tell who exists. */
static enum status admit_password(const struct transaction *transaction, struct entering *entering,
                                  struct error *error)
{
    const char *id = entering->sign_in.person.text;
    const struct principal *person = snapshot_find(transaction->snapshot, id);
    struct store_password stored;
    TRY(store_password_read(transaction->store, id, &stored, error));
    if (!entering->password_matches || strcmp(stored.hash, entering->password.hash) != 0 ||
        person == NULL || principal_standing(person)->disabled || oidc_users_include(person)) {
        return fail(error, STATUS_UNAUTHENTICATED, "the name or the password is wrong");
    }
    entering->sign_in.issued_record = stored.issued_record;
    return STATUS_OK;
}

static enum status admit(struct transaction *transaction, const struct request *request,
                         struct error *error)
{
    struct entering *entering = request->state;
    struct sign_in *sign_in = &entering->sign_in;
    if (entering->refusal != STATUS_OK) {
        *error = entering->cause;
        return entering->refusal;
    }
    if (sign_in->method == SIGN_IN_INVITE) {
        return invite_redeem(transaction, json_get_slice(request->json, "invite"), sign_in, error);
    }
    if (sign_in->method == SIGN_IN_TOKEN) {
        return admit_token(transaction, json_get_slice(request->json, "token"), sign_in, error);
    }
    if (sign_in->method == SIGN_IN_PASSKEY) {
        return passkey_sign_in_accept(transaction, &request->parts->auth->site,
                                      json_object_get(request->json, "passkey"), sign_in, error);
    }
    return admit_password(transaction, entering, error);
}

static enum status open_session(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct auth *auth = request->parts->auth;
    struct sign_in *sign_in = &((struct entering *)request->state)->sign_in;
    enum status status = admit(transaction, request, error);
    return status == STATUS_OK ? session_open(transaction, auth->settings, sign_in, error)
                               : auth_refuse(auth, transaction, sign_in, status, error);
}

static enum status welcome(struct request *request, struct error *error)
{
    struct auth *auth = request->parts->auth;
    const struct sign_in *sign_in = &((struct entering *)request->state)->sign_in;
    if (sign_in->method == SIGN_IN_PASSWORD) {
        auth_refund_try(auth, &sign_in->address, json_get_text(request->json, "name"));
    } else if (sign_in->method == SIGN_IN_PASSKEY) {
        auth_refund_try(auth, &sign_in->address, NULL);
    }
    request->session = sign_in->session;
    TRY(api_session(request, error));
    return browser_set_cookie(request, COOKIE_SESSION, sign_in->cookie.text,
                              auth->settings->session_ms, error);
}

static enum status enter(struct request *request, struct error *error)
{
    return request_write(request, open_session, welcome, error);
}

static enum status match_password(struct request *request, struct error *error)
{
    struct entering *entering = request->state;
    return password_match(json_get_slice(request->json, "password"), &entering->password,
                          &entering->password_matches, error);
}

/* A name that nobody has takes the same steps, and is throttled the same, as any other. */
static enum status find_password(struct request *request, struct entering *entering,
                                 struct error *error)
{
    const char *name = json_get_text(request->json, "name");
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    const struct principal *person =
        snapshot_find_name(transaction.snapshot, PRINCIPAL_USER, slice_of(name));
    entering->sign_in.person = id_from(person == NULL ? NULL : person->id.text);
    entering->refusal = auth_take_try(request->parts->auth, &entering->sign_in.address, name,
                                      &request->retry_after_ms, &entering->cause);
    return store_password_read(transaction.store, entering->sign_in.person.text,
                               &entering->password, error);
}

static enum status read_method(struct request *request, enum sign_in_method *method,
                               struct error *error)
{
    static const struct json_field fields[] = {
        {"name", KIND_STRING, false, ADMIN_NAME_LIMIT},
        {"password", KIND_STRING, false, PASSWORD_LIMIT},
        {"invite", KIND_STRING, false, SECRET_LIMIT},
        {"token", KIND_STRING, false, SECRET_LIMIT},
        {"passkey", KIND_OBJECT, false, 0},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    bool has_name = json_get_text(request->json, "name") != NULL;
    bool has_password = json_get_text(request->json, "password") != NULL;
    bool has_invite = json_get_text(request->json, "invite") != NULL;
    bool has_token = json_get_text(request->json, "token") != NULL;
    bool has_passkey = json_is_object(json_object_get(request->json, "passkey"));
    if (has_name != has_password || has_password + has_invite + has_token + has_passkey != 1) {
        return fail(error, STATUS_INVALID,
                    "send \"name\" and \"password\", or \"invite\", or \"token\", or \"passkey\"");
    }
    *method = has_password ? SIGN_IN_PASSWORD
              : has_invite ? SIGN_IN_INVITE
              : has_token  ? SIGN_IN_TOKEN
                           : SIGN_IN_PASSKEY;
    return STATUS_OK;
}

enum status api_sign_in(struct request *request, struct error *error)
{
    struct auth *auth = request->parts->auth;
    enum sign_in_method method = SIGN_IN_PASSWORD;
    TRY(browser_check_origin(request, error));
    TRY(read_method(request, &method, error));
    TRY(sign_in_check_offered(auth->settings, method, error));
    struct entering *entering = request_make_state(request, sizeof *entering, release_entering);
    if (entering == NULL) {
        return fail_memory(error);
    }
    entering->sign_in = browser_sign_in(request, method);
    if (method == SIGN_IN_PASSKEY) {
        /* Not by name: a signature cannot be guessed, and strangers must not lock anybody out. */
        entering->refusal = auth_take_try(auth, &entering->sign_in.address, NULL,
                                          &request->retry_after_ms, &entering->cause);
    }
    if (method != SIGN_IN_PASSWORD) {
        return enter(request, error);
    }
    TRY(find_password(request, entering, error));
    return entering->refusal == STATUS_OK
               ? browser_work(request, &auth->hashing, match_password, enter, error)
               : enter(request, error);
}

static enum status make_offer(struct transaction *transaction, void *context, struct error *error)
{
    const struct request *request = context;
    json_t **offer = request->state;
    json_decref(TAKE(*offer));
    return passkey_sign_in_offer(transaction, &request->parts->auth->site, offer, error);
}

static enum status send_offer(struct request *request, struct error *error)
{
    return request_reply_json(request, MHD_HTTP_OK, *(json_t **)request->state, error);
}

static void release_offer(void *offer)
{
    json_decref(*(json_t **)offer);
}

enum status api_offer_sign_in(struct request *request, struct error *error)
{
    TRY(browser_check_origin(request, error));
    TRY(request_parse(request, NULL, 0, error));
    TRY(sign_in_check_offered(request->parts->auth->settings, SIGN_IN_PASSKEY, error));
    if (request_make_state(request, sizeof(json_t *), release_offer) == NULL) {
        return fail_memory(error);
    }
    return request_write(request, make_offer, send_offer, error);
}

static enum status close_session(struct transaction *transaction, void *context,
                                 struct error *error)
{
    return session_close(transaction, &((struct request *)context)->session, error);
}

static enum status see_off(struct request *request, struct error *error)
{
    AUTO_JSON json_t *nothing = json_object();
    TRY(request_reply_json(request, MHD_HTTP_OK, nothing, error));
    return browser_set_cookie(request, COOKIE_SESSION, "", 0, error);
}

enum status api_sign_out(struct request *request, struct error *error)
{
    TRY(browser_check_session(request, error));
    return request_write(request, close_session, see_off, error);
}
