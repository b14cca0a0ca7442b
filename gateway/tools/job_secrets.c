#include "gateway/tools/job_secrets.h"

#include "gateway/tools/network.h"

void job_secrets_release(struct job_secrets *made)
{
    free(made->env);
    string_list_release(&made->network.inspected_hosts);
}

static enum status add_variable(struct job_secrets *made, const char *name, const char *value,
                                struct error *error)
{
    struct sandbox_pair *variable = LIST_PUSH(made->env, made->env_count);
    if (variable == NULL) {
        return fail_memory(error);
    }
    *variable = (struct sandbox_pair){name, value};
    return STATUS_OK;
}

enum status job_secrets_make(const struct secrets *secrets, const struct policy_profile *profile,
                             struct job_secrets *made, struct error *error)
{
    made->network = tool_network_of(profile);
    struct string_list *inspected = &made->network.inspected_hosts;
    *inspected = (struct string_list){0};
    TRY(string_list_merge(inspected, &profile->inspected_hosts, error));
    for (size_t i = 0; i < profile->env_count; i++) {
        TRY(add_variable(made, profile->env[i].key, profile->env[i].value, error));
    }
    for (const struct secret *secret = secrets->items; secret < secrets->items + secrets->count;
         secret++) {
        if (secret->placeholder == NULL || !secret_serves(secret, profile->name) ||
            !policy_has_network(profile)) {
            continue;
        }
        TRY(add_variable(made, secret->placeholder, "assent-placeholder", error));
        for (size_t i = 0; i < secret->hosts.count; i++) {
            TRY(host_pattern_add_with_ports(secret->hosts.items[i], inspected, error));
        }
    }
    return STATUS_OK;
}
