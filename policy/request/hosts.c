#include "policy/request/hosts.h"

bool policy_has_network(const struct policy_profile *profile)
{
    return profile->network_any || profile->network_hosts.count > 0 || profile->asks_about_hosts;
}

static enum status add_hosts(const struct rule *rule, struct string_list *list, struct error *error)
{
    if (rule->host_texts.count == 0) {
        return string_list_add(list, slice_of(HOST_EVERY_HOST), error);
    }
    for (size_t at = 0; at < rule->host_texts.count; at++) {
        const char *pattern = rule->host_texts.items[at];
        TRY(rule->info.effect == POLICY_ALLOW ? host_pattern_add_with_ports(pattern, list, error)
                                              : string_list_add(list, slice_of(pattern), error));
    }
    return STATUS_OK;
}

static enum status add_addresses(const struct rule *rule, struct string_list *list,
                                 struct error *error)
{
    for (size_t at = 0; at < rule->host_texts.count; at++) {
        TRY(rule->hosts[at].host.is_address
                ? string_list_add(list, slice_of(rule->host_texts.items[at]), error)
                : STATUS_OK);
    }
    return STATUS_OK;
}

enum status request_list_ruled_hosts(struct policy_profile *profile, struct error *error)
{
    for (size_t at = 0; at < profile->rules->count; at++) {
        const struct rule *rule = &profile->rules->items[at];
        if (!rule_binds_code(rule) ||
            (rule->info.effect == POLICY_ALLOW && rule->info.budget_window_ms == 0)) {
            continue;
        }
        bool closes = rule_closes_hosts(rule) && rule->host_texts.count > 0;
        TRY(add_hosts(rule, closes ? &profile->denied_hosts : &profile->inspected_hosts, error));
        TRY(rule->info.effect == POLICY_DENY
                ? add_addresses(rule, &profile->denied_addresses, error)
                : STATUS_OK);
    }
    string_list_sort(&profile->denied_hosts);
    string_list_sort(&profile->denied_addresses);
    string_list_sort(&profile->inspected_hosts);
    return STATUS_OK;
}
