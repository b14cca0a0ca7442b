/*
 * Who may do what at one moment: the policy in force, agents, people and freezes.
 *
 * A snapshot is built from records and needs no database. Once shared it never changes; it is
 * counted, so any thread may hold one for as long as it likes.
 */
#pragma once

#include <stdatomic.h>

#include "approvals/audit/record.h"
#include "approvals/model/id.h"
#include "policy/policy.h"

#define FREEZE_ALL "all"

/* No role implies another. */
enum role {
    ROLE_AGENT = 1 << 0,
    ROLE_APPROVER = 1 << 1,
    ROLE_AUDITOR = 1 << 2,
    ROLE_ADMIN = 1 << 3,
};

/* By the role's bit. */
extern const char *const ROLE_NAMES[4];

enum principal_kind {
    PRINCIPAL_AGENT,
    PRINCIPAL_USER,
};

/* What one record says that an agent or a person is. */
struct standing {
    int64_t record;
    bool disabled;
    unsigned roles;
    struct string_list groups;
};

struct principal {
    struct id id;
    enum principal_kind kind;
    struct hash token_hash;
    int64_t token_record;       /* which made that token */
    int64_t issued_record;      /* the same, if anybody but the operator made it; else 0 */
    int64_t chat_issued_record; /* in which an admin last changed their chat accounts; or 0 */
    json_t *identity;           /* the newest `identity` payload; NULL if erased */
    const char *name;           /* the id, if erased */
    const char *profile;        /* an agent's, where the policy names none; or NULL */
    struct standing *history;
    size_t history_count; /* oldest first, at least one */
};

struct snapshot {
    atomic_int holders;
    int64_t generation;

    const struct policy *policy; /* NULL: none is in force, and everything is denied */
    struct shared_policy *shared_policy;
    int64_t policy_record;

    struct principal **principals;
    size_t principal_count;
    int64_t people_record; /* the newest record about any of them */

    struct string_list frozen; /* agents' ids, and FREEZE_ALL */
};

MUST_CHECK enum status snapshot_new(struct snapshot **snapshot, struct error *error);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_drop(struct snapshot *snapshot);
DEFINE_CLEANUP(cleanup_snapshot, struct snapshot, snapshot_drop)
#define AUTO_SNAPSHOT CLEANUP(cleanup_snapshot)

/* Takes in a policy.loaded, agent.set, user.set or freeze.set record, and passes over others. */
MUST_CHECK enum status snapshot_absorb(struct snapshot *snapshot, const struct audit_entry *entry,
                                       struct error *error);

/* Uses the policy that `other` has compiled already. */
void snapshot_share_policy(struct snapshot *snapshot, const struct snapshot *other);

/* The bytes of the file in a policy.loaded record. */
MUST_CHECK enum status snapshot_policy_text(const struct audit_entry *entry, struct buffer *text,
                                            struct error *error);

/* Each gives NULL for nobody. Names ignore case. */
const struct principal *snapshot_find(const struct snapshot *snapshot, const char *id);
const struct principal *snapshot_find_name(const struct snapshot *snapshot,
                                           enum principal_kind kind, struct slice name);
const struct principal *snapshot_find_token(const struct snapshot *snapshot, struct slice token);

/* The name that goes with an actor's id, or the id itself. */
const char *snapshot_name_of(const struct snapshot *snapshot, const char *id);

/* NULL if the agent has no profile, or is NULL itself. */
const struct policy_profile *snapshot_profile_of(const struct snapshot *snapshot,
                                                 const struct principal *agent);

bool snapshot_is_frozen(const struct snapshot *snapshot, const char *agent_id);

const struct standing *principal_standing(const struct principal *principal);

/* As of just before that record; NULL if they did not exist yet. */
const struct standing *principal_standing_at(const struct principal *principal, int64_t record);

/* Whether they are enabled and have any of these roles. False for NULL. */
bool principal_has_role(const struct principal *principal, unsigned roles);

/* A new array of role names. NULL without memory. */
json_t *roles_to_json(unsigned roles);

/* STATUS_INVALID for a name that is no role of a person. */
MUST_CHECK enum status roles_parse(const struct string_list *names, unsigned *roles,
                                   struct error *error);
