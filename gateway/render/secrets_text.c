#include "gateway/render/secrets_text.h"

enum status secrets_text_list(const struct secrets *secrets, const struct policy_profile *profile,
                              json_t **list, struct error *error)
{
    TRY(json_yield(list, json_array(), error));
    for (size_t at = 0; at < secrets->count; at++) {
        const struct secret *secret = &secrets->items[at];
        if (code_secrets_gives_placeholder(secret, profile)) {
            TRY(json_push(*list,
                          json_pack("{ss ss so}", "name", secret->name, "variable",
                                    secret->placeholder, "hosts",
                                    json_from_strings(&secret->hosts)),
                          error));
        }
    }
    for (size_t at = 0; at < profile->env_secret_count; at++) {
        const struct policy_pair *variable = &profile->env_secrets[at];
        TRY(json_push(*list,
                      json_pack("{ss ss}", "name", variable->value, "variable", variable->key),
                      error));
    }
    return STATUS_OK;
}

void secrets_text_append(struct buffer *out, const struct secrets *secrets,
                         const struct policy_profile *profile)
{
    for (size_t at = 0; at < secrets->count; at++) {
        const struct secret *secret = &secrets->items[at];
        if (!code_secrets_gives_placeholder(secret, profile)) {
            continue;
        }
        buffer_printf(out,
                      "\n$%s holds a dummy. Use it as the credential: the real %s header is added "
                      "to HTTPS requests to",
                      secret->placeholder, secret->header);
        for (size_t host = 0; host < secret->hosts.count; host++) {
            buffer_printf(out, "%s %s", host == 0 ? "" : ",", secret->hosts.items[host]);
        }
        buffer_append_text(out, ".");
    }
    for (size_t at = 0; at < profile->env_secret_count; at++) {
        buffer_printf(out, "%s$%s", at == 0 ? "\nSecrets are in " : ", ",
                      profile->env_secrets[at].key);
    }
    if (profile->env_secret_count > 0) {
        buffer_append_text(out, ". Output shows " SCRUB_MARK " in their place, and a change or an "
                                "artifact that holds one is not kept.");
    }
}
