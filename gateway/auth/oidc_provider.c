#include "gateway/auth/oidc_provider.h"

#include "base/encoding.h"
#include "base/http_client.h"
#include "base/http_header.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/url.h"
#include "gateway/auth/oidc_token.h"
#include "gateway/auth/oidc_users.h"

#define DISCOVERY_LIFE_MS (5 * MINUTE_MS)
#define MESSAGE_LIMIT (64 * KIB)
#define REPLY_LIMIT MIB
#define TIMEOUT_MS (10 * SECOND_MS)
#define ERROR_CODE_LIMIT 64

struct oidc_provider {
    const struct oidc_settings *settings;
    char *redirect_uri;

    pthread_mutex_t lock; /* guards the rest */
    json_t *discovery;
    int64_t discovered_ms;
};

enum status oidc_provider_new(const struct oidc_settings *settings, const char *public_url,
                              struct oidc_provider **provider, struct error *error)
{
    AUTO_FREE struct oidc_provider *made = malloc(sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    *made = (struct oidc_provider){.settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    AUTO_BUFFER struct buffer uri = buffer_make(URL_SIZE_LIMIT);
    buffer_printf(&uri, "%s" OIDC_CALLBACK_PATH, public_url);
    TRY(buffer_take(&uri, &made->redirect_uri, error));
    *provider = TAKE(made);
    return STATUS_OK;
}

void oidc_provider_free(struct oidc_provider *provider)
{
    if (provider != NULL) {
        json_decref(provider->discovery);
        free(provider->redirect_uri);
        free(provider);
    }
}

static enum status read_json(const char *url, const struct http_client_response *response,
                             json_t **reply, struct error *error)
{
    if (response->stage != HTTP_STAGE_COMPLETE) {
        return fail(error, STATUS_UNAVAILABLE, "cannot reach %s: %s", url,
                    response->detail[0] != '\0' ? response->detail : response->cause.message);
    }
    if (response->body.fault != STATUS_OK) {
        return fail(error, STATUS_UNAVAILABLE, "%s answered with more than 1 MB", url);
    }
    AUTO_JSON json_t *parsed = NULL;
    bool is_object =
        json_parse_strict(buffer_slice(&response->body), &parsed, error) == STATUS_OK &&
        json_is_object(parsed);
    if (response->status != 200) {
        struct slice word = json_get_slice(parsed, "error");
        return fail(error, STATUS_UNAVAILABLE, "%s answered %ld (%s)", url, response->status,
                    text_is_name(word, ERROR_CODE_LIMIT, "_") ? word.data : "no error code");
    }
    if (!is_object) {
        return fail(error, STATUS_UNAVAILABLE, "%s did not answer with a JSON object", url);
    }
    *reply = TAKE(parsed);
    return STATUS_OK;
}

/* GETs a JSON object, or POSTs a form for one. `authorization` and `form` may be NULL. */
static enum status fetch_json(const char *url, const char *authorization, const char *form,
                              json_t **reply, struct error *error)
{
    AUTO_BUFFER struct buffer headers = buffer_make(MESSAGE_LIMIT + KIB);
    buffer_append_text(&headers, "Accept: application/json\n");
    if (form != NULL) {
        buffer_append_text(&headers, "Content-Type: application/x-www-form-urlencoded\n");
    }
    if (header_append(&headers, "Authorization", slice_of(authorization), error) != STATUS_OK) {
        return fail_within(error, STATUS_UNAVAILABLE, "cannot ask %s", url);
    }
    const struct http_client_request request = {
        .peer = HTTP_PEER_SERVICE,
        .method = form == NULL ? "GET" : "POST",
        .url = url,
        .header_lines = buffer_slice(&headers),
        .body = form == NULL ? (struct slice){0} : slice_of(form),
        .response_limit = REPLY_LIMIT,
        .timeout_ms = TIMEOUT_MS,
    };
    AUTO_HTTP_CLIENT struct http_client client = {0};
    http_client_send(&client, &request);
    return read_json(url, &client.response, reply, error);
}

static enum status check_discovery(const struct oidc_settings *settings, const json_t *discovery,
                                   struct error *error)
{
    static const struct {
        const char *name;
        bool required;
    } endpoints[] = {{"authorization_endpoint", true},
                     {"token_endpoint", true},
                     {"jwks_uri", true},
                     {"userinfo_endpoint", false}};
    struct slice issuer = json_get_slice(discovery, "issuer");
    if (!slice_is(issuer, settings->issuer)) {
        return fail(error, STATUS_UNAVAILABLE,
                    "the provider calls itself \"%.*s\", and `issuer` must be exactly that",
                    SLICE_PRINT(issuer));
    }
    bool is_local = slice_starts_with(issuer, "http:");
    for (size_t at = 0; at < COUNT_OF(endpoints); at++) {
        const char *url = json_get_text(discovery, endpoints[at].name);
        if ((url != NULL || endpoints[at].required) &&
            sign_in_check_provider_url(url, is_local, error) != STATUS_OK) {
            return fail_within(error, STATUS_UNAVAILABLE, "the provider's %s", endpoints[at].name);
        }
    }
    return STATUS_OK;
}

json_t *oidc_provider_recall(struct oidc_provider *provider)
{
    HOLD_LOCK(&provider->lock);
    bool is_recent = clock_steady_ms() - provider->discovered_ms < DISCOVERY_LIFE_MS;
    return is_recent ? json_deep_copy(provider->discovery) : NULL;
}

static void remember(struct oidc_provider *provider, const json_t *discovery)
{
    HOLD_LOCK(&provider->lock);
    json_decref(provider->discovery);
    provider->discovery = json_deep_copy(discovery);
    provider->discovered_ms = clock_steady_ms();
}

enum status oidc_provider_discover(struct oidc_provider *provider, json_t **discovery,
                                   struct error *error)
{
    *discovery = oidc_provider_recall(provider);
    if (*discovery != NULL) {
        return STATUS_OK;
    }
    struct slice issuer = slice_of(provider->settings->issuer);
    AUTO_BUFFER struct buffer url = buffer_make(URL_SIZE_LIMIT);
    buffer_append(&url, issuer);
    buffer_printf(&url, "%s.well-known/openid-configuration",
                  slice_ends_with(issuer, "/") ? "" : "/");
    TRY(buffer_check(&url, error));
    TRY(fetch_json(url.data, NULL, NULL, discovery, error));
    TRY(check_discovery(provider->settings, *discovery, error));
    remember(provider, *discovery);
    return STATUS_OK;
}

static void append_field(struct buffer *out, const char *name, const char *value)
{
    buffer_printf(out, "&%s=", name);
    url_append_escaped(out, slice_of(value));
}

enum status oidc_provider_append_sign_in_url(const struct oidc_provider *provider,
                                             const json_t *discovery, const struct oidc_flow *flow,
                                             struct buffer *out, struct error *error)
{
    const struct oidc_settings *settings = provider->settings;
    AUTO_URL struct url endpoint = {0};
    TRY(url_parse(json_get_slice(discovery, "authorization_endpoint"), &endpoint, error));
    buffer_printf(out, "%s%cresponse_type=code", endpoint.text,
                  strchr(endpoint.text, '?') == NULL ? '?' : '&');
    append_field(out, "client_id", settings->client_id);
    append_field(out, "redirect_uri", provider->redirect_uri);
    for (size_t at = 0; at < settings->scopes.count; at++) {
        buffer_append_text(out, at == 0 ? "&scope=" : "%20");
        url_append_escaped(out, slice_of(settings->scopes.items[at]));
    }
    append_field(out, "state", flow->state.text);
    append_field(out, "nonce", flow->nonce.text);
    struct hash challenge = hash_of(slice_of(flow->verifier.text));
    buffer_append_text(out, "&code_challenge_method=S256&code_challenge=");
    base64_append(out, hash_slice(&challenge), BASE64_URL);
    return buffer_check(out, error);
}

static bool takes_basic(const json_t *discovery)
{
    const json_t *methods = json_object_get(discovery, "token_endpoint_auth_methods_supported");
    size_t at = 0;
    json_t *method = NULL;
    json_array_foreach (methods, at, method) {
        if (slice_is(json_slice(method), "client_secret_basic")) {
            return true;
        }
    }
    return json_array_size(methods) == 0;
}

static enum status append_basic(const struct oidc_settings *settings, struct buffer *out,
                                struct error *error)
{
    AUTO_BUFFER struct buffer pair = buffer_make(MESSAGE_LIMIT);
    url_append_escaped(&pair, slice_of(settings->client_id));
    buffer_append_byte(&pair, ':');
    url_append_escaped(&pair, slice_of(settings->client_secret.text));
    TRY(buffer_check(&pair, error));
    buffer_append_text(out, "Basic ");
    base64_append(out, buffer_slice(&pair), BASE64_STANDARD);
    return buffer_check(out, error);
}

static enum status fetch_tokens(const struct oidc_provider *provider, const json_t *discovery,
                                const struct oidc_flow *flow, const char *code, json_t **tokens,
                                struct error *error)
{
    const struct oidc_settings *settings = provider->settings;
    AUTO_BUFFER struct buffer authorization = buffer_make(MESSAGE_LIMIT);
    AUTO_BUFFER struct buffer form = buffer_make(MESSAGE_LIMIT);
    buffer_append_text(&form, "grant_type=authorization_code");
    append_field(&form, "code", code);
    append_field(&form, "redirect_uri", provider->redirect_uri);
    append_field(&form, "code_verifier", flow->verifier.text);
    if (settings->client_secret.text != NULL && takes_basic(discovery)) {
        TRY(append_basic(settings, &authorization, error));
    } else {
        append_field(&form, "client_id", settings->client_id);
        if (settings->client_secret.text != NULL) {
            append_field(&form, "client_secret", settings->client_secret.text);
        }
    }
    TRY(buffer_check(&form, error));
    return fetch_json(json_get_text(discovery, "token_endpoint"), authorization.data, form.data,
                      tokens, error);
}

/* An address and the word that it was verified must come from the same place. */
static enum status merge_userinfo(json_t *claims, json_t *userinfo, struct error *error)
{
    if (!json_same(json_object_get(claims, "sub"), json_object_get(userinfo, "sub"))) {
        return fail(error, STATUS_UNAUTHENTICATED, "the userinfo is about somebody else");
    }
    json_t *signed_email = json_object_get(claims, "email");
    if (signed_email == NULL) {
        json_object_del(claims, "email_verified");
    } else if (!json_same(signed_email, json_object_get(userinfo, "email"))) {
        json_object_del(userinfo, "email_verified");
    }
    return json_object_update_missing(claims, userinfo) == 0 ? STATUS_OK : fail_memory(error);
}

static enum status add_userinfo(const json_t *discovery, const json_t *tokens, json_t *claims,
                                struct error *error)
{
    const char *endpoint = json_get_text(discovery, "userinfo_endpoint");
    const char *access_token = json_get_text(tokens, "access_token");
    if (endpoint == NULL || access_token == NULL) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer authorization = buffer_make(MESSAGE_LIMIT);
    buffer_printf(&authorization, "Bearer %s", access_token);
    TRY(buffer_check(&authorization, error));
    AUTO_JSON json_t *userinfo = NULL;
    TRY(fetch_json(endpoint, authorization.data, NULL, &userinfo, error));
    return merge_userinfo(claims, userinfo, error);
}

enum status oidc_provider_redeem(struct oidc_provider *provider, const struct oidc_flow *flow,
                                 const char *code, const char *issuer, json_t **claims,
                                 struct error *error)
{
    const struct oidc_settings *settings = provider->settings;
    AUTO_JSON json_t *discovery = NULL;
    TRY(oidc_provider_discover(provider, &discovery, error));
    bool names_itself =
        json_get_boolean(discovery, "authorization_response_iss_parameter_supported");
    if ((issuer != NULL || names_itself) && !slice_is(slice_of(issuer), settings->issuer)) {
        return fail(error, STATUS_UNAUTHENTICATED, "the callback is from another issuer");
    }
    AUTO_JSON json_t *tokens = NULL;
    TRY(fetch_tokens(provider, discovery, flow, code, &tokens, error));

    /* Each time, so that a new key works, and a withdrawn one stops working, at once. */
    AUTO_JSON json_t *keys = NULL;
    TRY(fetch_json(json_get_text(discovery, "jwks_uri"), NULL, NULL, &keys, error));
    const struct id_token_expectation expected = {
        .keys = keys,
        .issuer = settings->issuer,
        .client_id = settings->client_id,
        .nonce = flow->nonce.text,
        .started_ms = flow->started_ms,
        .now_ms = clock_wall_ms(),
    };
    TRY(id_token_check(json_get_slice(tokens, "id_token"), &expected, claims, error));
    return oidc_users_has_all_claims(settings, *claims)
               ? STATUS_OK
               : add_userinfo(discovery, tokens, *claims, error);
}
