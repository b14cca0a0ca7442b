#include "gateway/config/verifiers.h"

#include "base/clock.h"
#include "base/text.h"

#define MOST_VERIFIERS 64
#define USUAL_TIMEOUT_MS (10 * SECOND_MS)
#define LONGEST_TIMEOUT_MS (5 * MINUTE_MS)

void verifier_list_release(struct verifier_list *list)
{
    for (size_t at = 0; at < list->count; at++) {
        free(list->items[at].name);
        url_release(&list->items[at].url);
        signing_secrets_release(&list->items[at].secrets);
    }
    free(list->items);
    *list = (struct verifier_list){0};
}

/* An answer is not signed, so only the way that it takes can vouch for it. */
static enum status read_url(const struct yaml_node *node, void *member, struct error *error)
{
    struct url *url = member;
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    if (url_parse(text, url, error) != STATUS_OK) {
        return yaml_fail(node, error, "expected an http or https URL without a user name");
    }
    bool is_loopback = url->host.is_address && host_classify(&url->host.address) == HOST_LOOPBACK;
    if (!url->is_https && !is_loopback) {
        return yaml_fail(node, error,
                         "a verifier is called over https, or at a loopback address such as "
                         "127.0.0.1: anybody on the way could forge a plain answer");
    }
    return STATUS_OK;
}

static enum status read_verifier(const struct yaml_entry *entry, struct verifier_settings *settings,
                                 struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("url", YAML_AS_CUSTOM, struct verifier_settings, url), .read = read_url,
         .required = true},
        {YAML_FIELD("secret", YAML_AS_CUSTOM, struct verifier_settings, secrets),
         .read = signing_secrets_read, .required = true},
        {YAML_FIELD("timeout", YAML_AS_DURATION, struct verifier_settings, timeout_ms),
         .most = LONGEST_TIMEOUT_MS},
    };
    TRY(yaml_at(entry->key,
                policy_check_label(slice_of(entry->key->text), "a verifier's name", error), error));
    TRY(yaml_read_text(entry->key, &settings->name, error));
    settings->timeout_ms = USUAL_TIMEOUT_MS;
    return yaml_read_fields(entry->value, fields, COUNT_OF(fields), settings, error);
}

enum status verifier_list_read(const struct yaml_node *node, void *member, struct error *error)
{
    struct verifier_list *list = member;
    TRY(yaml_expect_mapping(node, error));
    if (node->count > MOST_VERIFIERS) {
        return yaml_fail(node, error, "there are more than %d verifiers", MOST_VERIFIERS);
    }
    for (size_t at = 0; at < node->count; at++) {
        struct verifier_settings *settings = LIST_PUSH(list->items, list->count);
        if (settings == NULL) {
            return fail_memory(error);
        }
        TRY(read_verifier(&node->entries[at], settings, error));
    }
    return STATUS_OK;
}

enum status verifier_list_load(struct verifier_list *list, const char *folder, struct error *error)
{
    for (size_t at = 0; at < list->count; at++) {
        enum status status = signing_secrets_load(&list->items[at].secrets, folder, error);
        status =
            status == STATUS_OK ? signing_secrets_check(&list->items[at].secrets, error) : status;
        if (status != STATUS_OK) {
            return fail_within(error, status, "verifier \"%s\"", list->items[at].name);
        }
    }
    return STATUS_OK;
}

const struct verifier_settings *verifier_list_find(const struct verifier_list *list,
                                                   const char *name)
{
    for (size_t at = 0; at < list->count; at++) {
        if (strcmp(list->items[at].name, name) == 0) {
            return &list->items[at];
        }
    }
    return NULL;
}

enum status verifier_list_check(const struct verifier_list *list, const struct policy *policy,
                                struct error *error)
{
    const struct policy_profile *profile = NULL;
    for (size_t place = 0; (profile = policy_profile_at(policy, place)) != NULL; place++) {
        for (size_t at = 0; at < profile->verifiers.count; at++) {
            if (verifier_list_find(list, profile->verifiers.items[at]) == NULL) {
                return fail(error, STATUS_NOT_FOUND,
                            "profile \"%s\" needs the verifier \"%s\", which assent.yaml lacks, so "
                            "a person is asked about each of its actions",
                            profile->name, profile->verifiers.items[at]);
            }
        }
    }
    return STATUS_OK;
}
