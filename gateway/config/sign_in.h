/* The `sign_in` of assent.yaml. */
#pragma once

#include "gateway/config/secrets.h"

/* Stored as numbers: add new ones at the end. */
enum sign_in_method {
    SIGN_IN_INVITE,
    SIGN_IN_PASSWORD,
    SIGN_IN_TOKEN,
    SIGN_IN_OIDC,
    SIGN_IN_PASSKEY,
};

extern const char *const SIGN_IN_METHOD_NAMES[5];

struct oidc_settings {
    char *issuer; /* NULL: there is no single sign-on */
    char *client_id;
    struct secret_value client_secret; /* all NULL for a public client */
    char *label;
    struct string_list scopes;
    char *name_claim;
    char *groups_claim;
    char *roles_claim;
    struct string_list groups; /* the only ones to take; empty: all */

    /* The values of `roles_claim` that give each role. */
    struct string_list approvers;
    struct string_list auditors;
    struct string_list admins;
};

struct sign_in_settings {
    unsigned methods; /* a bit for each that is offered */
    int64_t session_ms;
    int64_t invite_ms;
    struct oidc_settings oidc;
};

struct sign_in_settings sign_in_settings_default(void);
void sign_in_settings_release(struct sign_in_settings *settings);

/* Fits YAML_AS_CUSTOM, for a member that holds the defaults. */
MUST_CHECK enum status sign_in_settings_read(const struct yaml_node *node, void *member,
                                             struct error *error);

/* Loads the client secret, if single sign-on is offered. */
MUST_CHECK enum status sign_in_settings_load(struct sign_in_settings *settings, const char *folder,
                                             struct error *error);

static inline bool sign_in_offers(const struct sign_in_settings *settings,
                                  enum sign_in_method method)
{
    return (settings->methods >> method & 1) != 0;
}

/* STATUS_FORBIDDEN if the method is not offered. */
MUST_CHECK enum status sign_in_check_offered(const struct sign_in_settings *settings,
                                             enum sign_in_method method, struct error *error);

/* STATUS_INVALID unless it is https or, where that is allowed, plain http to this machine. */
MUST_CHECK enum status sign_in_check_provider_url(const char *text, bool allows_loopback,
                                                  struct error *error);
