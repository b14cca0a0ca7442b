/* Speaking to the OpenID provider. The calls that do so block; any thread may make them. */
#pragma once

#include "gateway/auth/oidc_flow.h"
#include "gateway/config/sign_in.h"

#define OIDC_CALLBACK_PATH "/v1/session/oidc/callback"

struct oidc_provider;

/* Borrows the settings. Asks the provider nothing yet: the gateway starts while it is away. */
MUST_CHECK enum status oidc_provider_new(const struct oidc_settings *settings,
                                         const char *public_url, struct oidc_provider **provider,
                                         struct error *error);
void oidc_provider_free(struct oidc_provider *provider); /* takes NULL */

/* Gives the caller its own copy of the discovery document, fetching it unless it is recent. */
MUST_CHECK enum status oidc_provider_discover(struct oidc_provider *provider, json_t **discovery,
                                              struct error *error);

/* The same without blocking; NULL if it would have to be fetched. */
json_t *oidc_provider_recall(struct oidc_provider *provider);

/* Appends the address at which the person signs in. Does not block. */
MUST_CHECK enum status oidc_provider_append_sign_in_url(const struct oidc_provider *provider,
                                                        const json_t *discovery,
                                                        const struct oidc_flow *flow,
                                                        struct buffer *out, struct error *error);

/*
 * Trades the code for an ID token, checks it, and gives its claims, with those that the settings
 * name and only the userinfo endpoint has. `issuer` is the callback's `iss`, or NULL.
 */
MUST_CHECK enum status oidc_provider_redeem(struct oidc_provider *provider,
                                            const struct oidc_flow *flow, const char *code,
                                            const char *issuer, json_t **claims,
                                            struct error *error);
