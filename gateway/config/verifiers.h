/* The `verifiers` of assent.yaml. */
#pragma once

#include "gateway/config/signing_secrets.h"
#include "policy/policy.h"

struct verifier_settings {
    char *name;
    struct url url;
    struct signing_secrets secrets;
    int64_t timeout_ms;
};

struct verifier_list {
    struct verifier_settings *items;
    size_t count;
};

void verifier_list_release(struct verifier_list *list);

/* Fits YAML_AS_CUSTOM, for a member that is a struct verifier_list. */
MUST_CHECK enum status verifier_list_read(const struct yaml_node *node, void *member,
                                          struct error *error);

/* Loads their secrets, and checks their form. */
MUST_CHECK enum status verifier_list_load(struct verifier_list *list, const char *folder,
                                          struct error *error);

/* NULL if none has this name. */
const struct verifier_settings *verifier_list_find(const struct verifier_list *list,
                                                   const char *name);

/* STATUS_NOT_FOUND, naming the first, if a profile needs a verifier that the list lacks. */
MUST_CHECK enum status verifier_list_check(const struct verifier_list *list,
                                           const struct policy *policy, struct error *error);
