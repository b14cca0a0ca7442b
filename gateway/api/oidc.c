/* Single sign-on. A browser navigates to these routes, so they answer by sending it on. */
#include "base/log.h"
#include "base/text.h"
#include "gateway/api/api.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/http/browser.h"

#define CODE_LIMIT (8 * KIB)
#define ERROR_CODE_LIMIT 64

struct visit {
    struct oidc_flow flow;
    struct buffer cookie;
    struct sign_in sign_in;
    json_t *discovery;
    json_t *claims;

    const char *refusal; /* the word for the sign-in page; NULL while all is well */
    struct error cause;
};

static void release_visit(void *state)
{
    struct visit *visit = state;
    buffer_release(&visit->cookie);
    json_decref(visit->discovery);
    json_decref(visit->claims);
    explicit_bzero(visit, sizeof *visit);
}

static enum status begin_visit(struct request *request, struct visit **visit, struct error *error)
{
    if (request->parts->auth->provider == NULL) {
        return fail(error, STATUS_NOT_FOUND, "single sign-on is not set up here");
    }
    *visit = request_make_state(request, sizeof **visit, release_visit);
    return *visit == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status redirect(struct request *request, const struct buffer *location,
                            struct error *error)
{
    TRY(buffer_check(location, error));
    TRY(request_reply(request, MHD_HTTP_SEE_OTHER, "text/plain", slice_of(""), error));
    TRY(request_add_header(request, "Referrer-Policy", "no-referrer", error));
    return request_add_header(request, MHD_HTTP_HEADER_LOCATION, location->data, error);
}

/* Only a word, so that no link can make the sign-in page say what somebody else wrote. */
static enum status turn_away(struct request *request, const char *refusal, struct error *error)
{
    AUTO_BUFFER struct buffer location = buffer_make(URL_SIZE_LIMIT);
    buffer_printf(&location, "%s/sign-in#error=%s", request->parts->url, refusal);
    return redirect(request, &location, error);
}

static enum status send_to_provider(struct request *request, struct error *error)
{
    const struct visit *visit = request->state;
    AUTO_BUFFER struct buffer location = buffer_make(URL_SIZE_LIMIT);
    TRY(oidc_provider_append_sign_in_url(request->parts->auth->provider, visit->discovery,
                                         &visit->flow, &location, error));
    TRY(redirect(request, &location, error));
    return browser_set_cookie(request, COOKIE_OIDC_FLOW, visit->cookie.data, OIDC_FLOW_LIFE_MS,
                              error);
}

static enum status discover_and_send(struct request *request, struct error *error)
{
    struct visit *visit = request->state;
    if (oidc_provider_discover(request->parts->auth->provider, &visit->discovery, error) !=
        STATUS_OK) {
        log_warning("single sign-on: %s", error->message);
        return turn_away(request, "provider", error);
    }
    return send_to_provider(request, error);
}

enum status api_oidc_start(struct request *request, struct error *error)
{
    struct visit *visit = NULL;
    TRY(begin_visit(request, &visit, error));
    const char *next = request_query(request, "next");
    int64_t now_ms = clock_wall_ms();
    visit->cookie = buffer_make(2 * OIDC_FLOW_NEXT_LIMIT);
    TRY(oidc_flow_begin(slice_of(next == NULL ? "/" : next), now_ms, &visit->cookie, error));
    TRY(oidc_flow_read(buffer_slice(&visit->cookie), now_ms, &visit->flow, error));

    /* Anybody may start, unthrottled, so a start takes a callback's place only if it must. */
    struct auth *auth = request->parts->auth;
    visit->discovery = oidc_provider_recall(auth->provider);
    return visit->discovery != NULL
               ? send_to_provider(request, error)
               : browser_work(request, &auth->fetching, discover_and_send, NULL, error);
}

static enum status admit(struct transaction *transaction, const struct auth *auth,
                         struct visit *visit, struct error *error)
{
    /* First, so that a replayed answer cannot bring back roles that a person has lost since. */
    visit->refusal = "expired";
    TRY(oidc_flow_finish(transaction, &visit->flow, error));
    struct oidc_users_outcome outcome = {0};
    enum status status =
        oidc_users_admit(transaction, &auth->settings->oidc, visit->claims, &outcome, error);
    visit->sign_in.person = outcome.person;
    visit->refusal = status == STATUS_OK ? NULL : outcome.refusal;
    return status;
}

static enum status open_session(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct visit *visit = request->state;
    struct auth *auth = request->parts->auth;
    enum status status = visit->refusal != NULL ? STATUS_UNAUTHENTICATED
                                                : admit(transaction, auth, visit, &visit->cause);
    if (status == STATUS_OK) {
        return session_open(transaction, auth->settings, &visit->sign_in, error);
    }
    *error = visit->cause;
    status = auth_refuse(auth, transaction, &visit->sign_in, status, error);
    return status_is_fault(status) ? status : STATUS_OK;
}

static enum status send_home(struct request *request, struct error *error)
{
    const struct visit *visit = request->state;
    struct auth *auth = request->parts->auth;
    if (visit->refusal != NULL) {
        return turn_away(request, visit->refusal, error);
    }
    auth_refund_try(auth, &visit->sign_in.address, NULL);
    AUTO_BUFFER struct buffer location = buffer_make(URL_SIZE_LIMIT);
    buffer_printf(&location, "%s%s", request->parts->url, visit->flow.next);
    TRY(redirect(request, &location, error));
    TRY(browser_set_cookie(request, COOKIE_OIDC_FLOW, "", 0, error));
    return browser_set_cookie(request, COOKIE_SESSION, visit->sign_in.cookie.text,
                              auth->settings->session_ms, error);
}

static enum status conclude(struct request *request, struct error *error)
{
    return request_write(request, open_session, send_home, error);
}

static enum status redeem(struct request *request, struct error *error)
{
    (void)error;
    struct visit *visit = request->state;
    if (oidc_provider_redeem(request->parts->auth->provider, &visit->flow,
                             request_query(request, "code"), request_query(request, "iss"),
                             &visit->claims, &visit->cause) != STATUS_OK) {
        visit->refusal = "provider";
        log_warning("single sign-on: %s", visit->cause.message);
    }
    return STATUS_OK;
}

/* The word for what is wrong with the callback, or NULL. */
static const char *check_callback(struct request *request, struct visit *visit)
{
    struct error *cause = &visit->cause;
    if (oidc_flow_read(slice_of(browser_cookie(request, COOKIE_OIDC_FLOW)), clock_wall_ms(),
                       &visit->flow, cause) != STATUS_OK) {
        return "expired";
    }
    if (!ticket_secret_is(&visit->flow.state, slice_of(request_query(request, "state")))) {
        error_set(cause, "the callback's state is not that of this browser's sign-in");
        return "expired";
    }
    const char *denial = request_query(request, "error");
    if (denial != NULL) {
        error_set(cause, "the provider refused: %s",
                  text_is_name(slice_of(denial), ERROR_CODE_LIMIT, "_") ? denial : "no error code");
        return "denied";
    }
    struct slice code = slice_of(request_query(request, "code"));
    if (code.length == 0 || code.length > CODE_LIMIT) {
        error_set(cause, "the callback has no code of up to %zu bytes", CODE_LIMIT);
        return "provider";
    }
    enum status status = auth_take_try(request->parts->auth, &visit->sign_in.address, NULL,
                                       &request->retry_after_ms, cause);
    return status == STATUS_OK ? NULL : "throttled";
}

enum status api_oidc_return(struct request *request, struct error *error)
{
    struct visit *visit = NULL;
    TRY(begin_visit(request, &visit, error));
    visit->sign_in = browser_sign_in(request, SIGN_IN_OIDC);
    visit->refusal = check_callback(request, visit);
    return visit->refusal != NULL
               ? conclude(request, error)
               : browser_work(request, &request->parts->auth->fetching, redeem, conclude, error);
}
