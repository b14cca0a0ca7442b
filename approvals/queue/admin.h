/* Changes of agents, people, policy and freezes. Each is a record, and raises the generation. */
#pragma once

#include "approvals/ledger/ledger.h"

#define ADMIN_NAME_LIMIT 128
#define ADMIN_MOST_GROUPS 256
#define ADMIN_GROUP_MARKS "._-@+/: " /* besides letters and digits */

/* Shown once; only its hash is kept. */
struct token {
    char text[80];
};

void token_wipe(struct token *token);
#define AUTO_TOKEN CLEANUP(token_wipe)

/* What is NULL stays as it is. */
struct principal_change {
    enum principal_kind kind;
    const char *name;
    bool is_new;
    bool rotates_token;
    const bool *disabled;
    const unsigned *roles;
    const struct string_list *groups;
    json_t *identity; /* members to set, such as `profile` and `chat`; null removes one */
};

/* For a change's `identity`: NULL leaves the member as it is, and "" removes it. */
MUST_CHECK enum status admin_put_identity_text(json_t *identity, const char *key, const char *text,
                                               struct error *error);

/* `token` is filled for a new principal or a rotation. */
MUST_CHECK enum status admin_set_principal(struct transaction *transaction, const char *actor,
                                           const struct principal_change *change,
                                           struct token *token, struct error *error);

/* STATUS_NOT_FOUND, naming the kind, if nobody has that name. */
MUST_CHECK enum status admin_find_principal(const struct snapshot *snapshot,
                                            enum principal_kind kind, const char *name,
                                            const struct principal **principal,
                                            struct error *error);

/* A policy file's bytes as they are logged: {"text"} or {"base64"}. NULL without memory. */
json_t *admin_policy_to_json(struct slice text);

/* Puts a policy in force. `action` is the approved change that does so, or NULL. */
MUST_CHECK enum status admin_set_policy(struct transaction *transaction, json_t *file,
                                        const char *hash, const char *action, struct error *error);

MUST_CHECK enum status admin_refuse_policy(struct transaction *transaction, const char *cause,
                                           struct error *error);

/* The record of a freeze in force. The entry stays zeroed for one that an earlier version made. */
MUST_CHECK enum status admin_load_freeze(const struct transaction *transaction, const char *subject,
                                         struct audit_entry *entry, struct error *error);

/* `agent_name` NULL means all agents. `comment` may be NULL. */
MUST_CHECK enum status admin_set_freeze(struct transaction *transaction, const char *actor,
                                        const char *agent_name, bool frozen, const char *comment,
                                        struct error *error);
