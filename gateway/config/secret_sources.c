#include "gateway/config/secret_sources.h"

void secret_sources_release(struct secret_sources *sources)
{
    string_list_release(&sources->files);
    string_list_release(&sources->variables);
}

static enum status add(const struct secret_value *value, struct secret_sources *sources,
                       struct error *error)
{
    if (value->file != NULL) {
        return string_list_include(&sources->files, slice_of(value->file), error);
    }
    return value->variable == NULL
               ? STATUS_OK
               : string_list_include(&sources->variables, slice_of(value->variable), error);
}

static enum status add_pairs(const struct upstream_pairs *pairs, struct secret_sources *sources,
                             struct error *error)
{
    for (size_t at = 0; at < pairs->count; at++) {
        TRY(add(&pairs->items[at].value, sources, error));
    }
    return STATUS_OK;
}

static enum status add_signing(const struct signing_secrets *secrets,
                               struct secret_sources *sources, struct error *error)
{
    for (size_t at = 0; at < secrets->count; at++) {
        TRY(add(&secrets->items[at], sources, error));
    }
    return STATUS_OK;
}

enum status secret_sources_list(const struct config *config, struct secret_sources *sources,
                                struct error *error)
{
    for (size_t at = 0; at < config->secrets.count; at++) {
        TRY(add(&config->secrets.items[at].value, sources, error));
    }
    for (size_t at = 0; at < config->channels.count; at++) {
        const struct channel *channel = &config->channels.items[at];
        TRY(add_signing(&channel->secrets, sources, error));
        TRY(add(&channel->url, sources, error));
        TRY(add(&channel->token, sources, error));
    }
    for (size_t at = 0; at < config->mcp_servers.count; at++) {
        TRY(add_pairs(&config->mcp_servers.items[at].headers, sources, error));
        TRY(add_pairs(&config->mcp_servers.items[at].env, sources, error));
    }
    for (size_t at = 0; at < config->verifiers.count; at++) {
        TRY(add_signing(&config->verifiers.items[at].secrets, sources, error));
    }
    TRY(add(&(struct secret_value){.file = config->tls.key}, sources, error));
    TRY(add(&config->key_passphrase, sources, error));
    return add(&config->sign_in.oidc.client_secret, sources, error);
}
