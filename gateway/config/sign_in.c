#include "gateway/config/sign_in.h"

#include "base/clock.h"
#include "base/text.h"
#include "policy/lint/spelling.h"

#define LONGEST_LIFE_MS (30 * DAY_MS)
#define SCOPE_LIMIT 256

const char *const SIGN_IN_METHOD_NAMES[5] = {"invite", "password", "token", "oidc", "passkey"};

struct sign_in_settings sign_in_settings_default(void)
{
    return (struct sign_in_settings){
        .methods =
            1 << SIGN_IN_INVITE | 1 << SIGN_IN_PASSWORD | 1 << SIGN_IN_TOKEN | 1 << SIGN_IN_PASSKEY,
        .session_ms = 12 * HOUR_MS,
        .invite_ms = DAY_MS,
    };
}

void sign_in_settings_release(struct sign_in_settings *settings)
{
    struct oidc_settings *oidc = &settings->oidc;
    free(oidc->issuer);
    free(oidc->client_id);
    secret_value_release(&oidc->client_secret);
    free(oidc->label);
    string_list_release(&oidc->scopes);
    free(oidc->name_claim);
    free(oidc->groups_claim);
    free(oidc->roles_claim);
    string_list_release(&oidc->groups);
    string_list_release(&oidc->approvers);
    string_list_release(&oidc->auditors);
    string_list_release(&oidc->admins);
    *settings = (struct sign_in_settings){0};
}

enum status sign_in_check_offered(const struct sign_in_settings *settings,
                                  enum sign_in_method method, struct error *error)
{
    if (!sign_in_offers(settings, method)) {
        return fail(error, STATUS_FORBIDDEN,
                    "signing in by %s is not offered here; see `sign_in` in assent.yaml",
                    SIGN_IN_METHOD_NAMES[method]);
    }
    return STATUS_OK;
}

enum status sign_in_check_provider_url(const char *text, bool allows_loopback, struct error *error)
{
    AUTO_URL struct url url = {0};
    enum status status = url_parse(slice_of(text), &url, error);
    if (status != STATUS_OK) {
        return status_is_fault(status) ? status : STATUS_INVALID;
    }
    bool is_loopback = url.host.is_address ? host_classify(&url.host.address) == HOST_LOOPBACK
                                           : strcmp(url.host.name, "localhost") == 0;
    if (!url.is_https && !(is_loopback && allows_loopback)) {
        return fail(error, STATUS_INVALID, "%s must be https", url.text);
    }
    return STATUS_OK;
}

static enum status read_issuer(const struct yaml_node *node, void *issuer, struct error *error)
{
    TRY(yaml_read_text(node, issuer, error));
    if (strpbrk(*(char **)issuer, "?#") != NULL) {
        return yaml_fail(node, error, "an issuer has no query and no fragment");
    }
    return yaml_at(node, sign_in_check_provider_url(*(char **)issuer, true, error), error);
}

static enum status read_scopes(const struct yaml_node *node, void *member, struct error *error)
{
    struct string_list *scopes = member;
    TRY(yaml_read_texts(node, scopes, error));
    for (size_t at = 0; at < scopes->count; at++) {
        if (!text_is_name(slice_of(scopes->items[at]), SCOPE_LIMIT, "._-:/")) {
            return yaml_fail(node, error, "expected a list of scopes, as in [profile, groups]");
        }
    }
    return string_list_include(scopes, slice_of("openid"), error);
}

static enum status read_roles(const struct yaml_node *node, void *member, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("approver", YAML_AS_TEXTS, struct oidc_settings, approvers)},
        {YAML_FIELD("auditor", YAML_AS_TEXTS, struct oidc_settings, auditors)},
        {YAML_FIELD("admin", YAML_AS_TEXTS, struct oidc_settings, admins)},
    };
    struct oidc_settings *oidc = member;
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), oidc, error));
    if (oidc->approvers.count + oidc->auditors.count + oidc->admins.count == 0) {
        return yaml_fail(node, error, "nobody could sign in; write, say, {approver: [platform]}");
    }
    return STATUS_OK;
}

static enum status fill_in(char **text, const char *fallback, struct error *error)
{
    if (*text == NULL) {
        *text = strdup(fallback);
    }
    return *text == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status read_oidc(const struct yaml_node *node, void *member, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("issuer", YAML_AS_CUSTOM, struct oidc_settings, issuer), .required = true,
         .read = read_issuer},
        {YAML_FIELD("client_id", YAML_AS_TEXT, struct oidc_settings, client_id), .required = true},
        {YAML_FIELD("client_secret", YAML_AS_CUSTOM, struct oidc_settings, client_secret),
         .read = secret_value_read},
        {YAML_FIELD("label", YAML_AS_TEXT, struct oidc_settings, label)},
        {YAML_FIELD("scopes", YAML_AS_CUSTOM, struct oidc_settings, scopes), .read = read_scopes},
        {YAML_FIELD("name_claim", YAML_AS_TEXT, struct oidc_settings, name_claim)},
        {YAML_FIELD("groups_claim", YAML_AS_TEXT, struct oidc_settings, groups_claim)},
        {YAML_FIELD("roles_claim", YAML_AS_TEXT, struct oidc_settings, roles_claim)},
        {YAML_FIELD("groups", YAML_AS_TEXTS, struct oidc_settings, groups)},
        {.name = "roles", .type = YAML_AS_CUSTOM, .required = true, .read = read_roles},
    };
    static const char *const usual_scopes[] = {"openid", "profile", "email"};
    struct oidc_settings *oidc = member;
    for (size_t at = 0; at < COUNT_OF(usual_scopes); at++) {
        TRY(string_list_add(&oidc->scopes, slice_of(usual_scopes[at]), error));
    }
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), oidc, error));
    /* These are compared with what the provider says, and a miss would only leave people out. */
    static const char *const compared[] = {"name_claim", "groups_claim", "roles_claim", "groups",
                                           "roles"};
    for (size_t at = 0; at < COUNT_OF(compared); at++) {
        TRY(spelling_check_texts(yaml_get(node, compared[at]), SPELLING_WHOLE, error));
    }
    TRY(fill_in(&oidc->label, "single sign-on", error));
    TRY(fill_in(&oidc->name_claim, "preferred_username", error));
    TRY(fill_in(&oidc->groups_claim, "groups", error));
    return fill_in(&oidc->roles_claim, oidc->groups_claim, error);
}

static enum status read_methods(const struct yaml_node *node, void *member, struct error *error)
{
    unsigned *methods = member;
    *methods = 0;
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        int method = 0;
        TRY(yaml_read_choice(yaml_item(node, at), "way to sign in", SIGN_IN_METHOD_NAMES,
                             COUNT_OF(SIGN_IN_METHOD_NAMES), &method, error));
        *methods |= 1U << method;
    }
    return STATUS_OK;
}

enum status sign_in_settings_read(const struct yaml_node *node, void *member, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("methods", YAML_AS_CUSTOM, struct sign_in_settings, methods),
         .read = read_methods},
        {YAML_FIELD("session_expires", YAML_AS_DURATION, struct sign_in_settings, session_ms),
         .most = LONGEST_LIFE_MS},
        {YAML_FIELD("invite_expires", YAML_AS_DURATION, struct sign_in_settings, invite_ms),
         .most = LONGEST_LIFE_MS},
        {YAML_FIELD("oidc", YAML_AS_CUSTOM, struct sign_in_settings, oidc), .read = read_oidc},
    };
    struct sign_in_settings *settings = member;
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), settings, error));
    bool has_provider = settings->oidc.issuer != NULL;
    if (has_provider && yaml_get(node, "methods") == NULL) {
        settings->methods |= 1 << SIGN_IN_OIDC;
    }
    if (!has_provider && sign_in_offers(settings, SIGN_IN_OIDC)) {
        return yaml_fail(node, error, "`methods` names oidc, but there is no `oidc` section");
    }
    return STATUS_OK;
}

enum status sign_in_settings_load(struct sign_in_settings *settings, const char *folder,
                                  struct error *error)
{
    struct secret_value *secret = &settings->oidc.client_secret;
    return sign_in_offers(settings, SIGN_IN_OIDC) && secret->place != NULL
               ? secret_value_load(secret, folder, error)
               : STATUS_OK;
}
