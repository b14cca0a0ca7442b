#include "gateway/config/code_secrets.h"

#include <strings.h>

/* Whatever their ports are. */
static bool covers(const struct host_pattern *outer, const struct host_pattern *inner)
{
    const bool are_alike =
        outer->is_wildcard && inner->is_wildcard && strcmp(outer->host.name, inner->host.name) == 0;
    return are_alike || ((outer->is_wildcard || !inner->is_wildcard) &&
                         host_pattern_matches(outer, &inner->host, outer->port, HOST_EVERY_PORT));
}

static bool share_a_port(uint16_t left, uint16_t right)
{
    const uint16_t given = left == 0 ? right : left;
    return left == right || ((left == 0 || right == 0) && (given == 80 || given == 443));
}

static bool overlap(const char *left_text, const char *right_text)
{
    struct error ignored;
    struct host_pattern left;
    struct host_pattern right;
    return host_pattern_parse(slice_of(left_text), &left, &ignored) == STATUS_OK &&
           host_pattern_parse(slice_of(right_text), &right, &ignored) == STATUS_OK &&
           share_a_port(left.port, right.port) && (covers(&left, &right) || covers(&right, &left));
}

bool code_secrets_gives_placeholder(const struct secret *secret,
                                    const struct policy_profile *profile)
{
    if (secret->placeholder == NULL || !secret_serves(secret, profile->name)) {
        return false;
    }
    bool reaches = profile->network_any || profile->asks_about_hosts;
    for (size_t i = 0; i < secret->hosts.count; i++) {
        for (size_t at = 0; at < profile->network_hosts.count && !reaches; at++) {
            reaches = overlap(secret->hosts.items[i], profile->network_hosts.items[at]);
        }
    }
    return reaches;
}

enum status code_secrets_name_placeholders(const struct secrets *secrets,
                                           const struct policy_profile *profile,
                                           struct string_list *names, struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        if (code_secrets_gives_placeholder(&secrets->items[i], profile)) {
            TRY(string_list_add(names, slice_of(secrets->items[i].name), error));
        }
    }
    return STATUS_OK;
}

bool code_secrets_is_held(const struct secret *secret, const char *profile)
{
    return secret->header == NULL && string_list_has(&secret->profiles, slice_of(profile));
}

enum status code_secrets_find_held(const struct secrets *secrets,
                                   const struct policy_profile *profile,
                                   const struct policy_pair *variable, const struct secret **found,
                                   struct error *error)
{
    const char *why = "assent.yaml lacks (the gateway reads that file when it starts)";
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (strcmp(secret->name, variable->value) != 0) {
            continue;
        }
        if (code_secrets_is_held(secret, profile->name)) {
            *found = secret;
            return STATUS_OK;
        }
        why = secret->header != NULL
                  ? "has a `header`, so code may not hold it; give it a `placeholder` instead"
                  : "does not list that profile among its `profiles`";
    }
    return fail(error, STATUS_INVALID, "profile \"%s\" sets %s to the secret \"%s\", which %s",
                profile->name, variable->key, variable->value, why);
}

static bool has_variable(const struct policy_pair *pairs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(pairs[i].key, name) == 0) {
            return true;
        }
    }
    return false;
}

enum status code_secrets_check(const struct secrets *secrets, const struct policy_profile *profile,
                               struct error *error)
{
    for (size_t i = 0; i < profile->env_secret_count; i++) {
        const struct secret *found = NULL;
        TRY(code_secrets_find_held(secrets, profile, &profile->env_secrets[i], &found, error));
    }
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (code_secrets_gives_placeholder(secret, profile) &&
            (has_variable(profile->env, profile->env_count, secret->placeholder) ||
             has_variable(profile->env_secrets, profile->env_secret_count, secret->placeholder))) {
            return fail(error, STATUS_INVALID,
                        "profile \"%s\" sets %s in `env`, which is also the `placeholder` of the "
                        "secret \"%s\"; remove one of them",
                        profile->name, secret->placeholder, secret->name);
        }
    }
    return STATUS_OK;
}

static bool gives_placeholder_to_any(const struct secret *secret, const struct policy *policy)
{
    const struct policy_profile *profile = NULL;
    for (size_t place = 0; (profile = policy_profile_at(policy, place)) != NULL; place++) {
        if (code_secrets_gives_placeholder(secret, profile)) {
            return true;
        }
    }
    return false;
}

enum status code_secrets_warn(const struct secrets *secrets, const struct policy *policy,
                              struct string_list *warnings, struct error *error)
{
    struct error warning;
    const struct policy_profile *profile = NULL;
    for (size_t place = 0; (profile = policy_profile_at(policy, place)) != NULL; place++) {
        if (code_secrets_check(secrets, profile, &warning) != STATUS_OK) {
            error_prefix(&warning, "nothing will run");
            TRY(string_list_add(warnings, slice_of(warning.message), error));
        }
    }
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (secret->placeholder != NULL && !gives_placeholder_to_any(secret, policy)) {
            error_set(&warning,
                      "no code gets the `placeholder` of the secret \"%s\", since none of its "
                      "`profiles` has one of its `hosts` in `network`",
                      secret->name);
            TRY(string_list_add(warnings, slice_of(warning.message), error));
        }
        if (secret->header == NULL && secret->value.text != NULL &&
            !scrub_is_distinct(slice_of(secret->value.text))) {
            error_set(&warning,
                      "the secret \"%s\" is short or plain enough to occur by chance. Such "
                      "output is redacted too, which gives it away, and such changes are refused; "
                      "choose 16 characters, or 8 with both letters and digits",
                      secret->name);
            TRY(string_list_add(warnings, slice_of(warning.message), error));
        }
    }
    return STATUS_OK;
}

void request_secrets_release(struct request_secrets *found)
{
    string_list_release(&found->names);
    json_decref(found->headers);
    json_decref(found->scrubbed);
    *found = (struct request_secrets){0};
}

static bool goes_with(const struct secret *secret, const char *profile, const struct url *url)
{
    return secret->placeholder != NULL && secret_applies(secret, profile, url);
}

/* Of two secrets for one header the first wins, as with http_request. */
static bool is_carried(const struct secrets *secrets, const struct secret *secret,
                       const char *profile, const struct url *url)
{
    if (!goes_with(secret, profile, url)) {
        return false;
    }
    for (const struct secret *other = secrets->items; other < secret; other++) {
        if (goes_with(other, profile, url) && strcasecmp(other->header, secret->header) == 0) {
            return false;
        }
    }
    return true;
}

enum status code_secrets_name_for(const struct secrets *secrets, const char *profile,
                                  const struct url *url, struct string_list *names,
                                  struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        if (is_carried(secrets, &secrets->items[i], profile, url)) {
            TRY(string_list_add(names, slice_of(secrets->items[i].name), error));
        }
    }
    return STATUS_OK;
}

enum status code_secrets_for_request(const struct secrets *secrets, const char *profile,
                                     const struct url *url, struct request_secrets *found,
                                     struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (!secret_serves(secret, profile) || !secret_knows_host(secret, url)) {
            continue;
        }
        TRY(found->scrubbed != NULL ? STATUS_OK
                                    : json_yield(&found->scrubbed, json_array(), error));
        TRY(json_push(found->scrubbed, json_string(secret->value.text), error));
        if (is_carried(secrets, secret, profile, url)) {
            TRY(found->headers != NULL ? STATUS_OK
                                       : json_yield(&found->headers, json_object(), error));
            TRY(json_put(found->headers, secret->header, json_string(secret->value.text), error));
            TRY(string_list_add(&found->names, slice_of(secret->name), error));
        }
    }
    return STATUS_OK;
}

enum status code_secrets_add_held(const struct secrets *secrets, const char *profile,
                                  struct scrubber *scrubber, struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (code_secrets_is_held(secret, profile)) {
            TRY(scrubber_add_held(scrubber, secret->value.text, error));
        }
    }
    return STATUS_OK;
}
