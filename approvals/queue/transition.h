/* What the queue's commands share: adding a record to an action, and checking it again. */
#pragma once

#include "approvals/queue/queue.h"

/* How long an approved action may wait for its turn. */
#define STEP_START_WITHIN_MS HOUR_MS

/* How a run uses its workspace. */
enum step_access {
    STEP_READS = 0,
    STEP_PINS, /* reads, and its pinned files must not change between their check and their use */
    STEP_WRITES,
    STEP_APPLIES,
    STEP_CALLS, /* it has none, and calls the MCP server whose name stands in its place */
};

struct step {
    const char *type;
    const char *actor;
    enum action_status status;
    const struct hash *idempotency; /* with RECORD_SUBMITTED only, and optional */
};

/* Logs the entry as the action's next record, takes it over, and moves the action's row. */
MUST_CHECK enum status step_take(struct transaction *transaction, struct action *action,
                                 const struct step *step, struct audit_entry *entry,
                                 struct error *error);

/* A step that says nothing but, unless `cause` is NULL, why. */
MUST_CHECK enum status step_take_plain(struct transaction *transaction, struct action *action,
                                       const struct step *step, const char *cause,
                                       struct error *error);

/* Cancels an open action; a run is asked to stop, unless it is applying changes or stopping. */
MUST_CHECK enum status step_stop(struct transaction *transaction, struct action *action,
                                 const char *actor, const char *cause, const char *comment,
                                 struct error *error);

/* The gateway ends the action. */
MUST_CHECK enum status step_end(struct transaction *transaction, struct action *action,
                                enum action_status status, const char *cause, struct error *error);

/* Names the policy and the people that the step rested on. */
MUST_CHECK enum status step_put_authority(const struct transaction *transaction, json_t *record,
                                          struct error *error);

MUST_CHECK enum status step_put_expiry(const struct transaction *transaction, json_t *record,
                                       int64_t span_ms, struct error *error);

/* Either may be NULL. */
MUST_CHECK enum status step_put_verdicts(json_t *verdicts, json_t *findings,
                                         struct audit_entry *entry, struct error *error);

/* Fills the entry that brings an action to a gate: the decision, the digest and what it binds. */
MUST_CHECK enum status step_put_gate(const struct transaction *transaction,
                                     const struct policy_decision *decision,
                                     struct digest_input digest, struct audit_entry *entry,
                                     struct error *error);

/* Expires or escalates the action if its time has come. */
MUST_CHECK enum status step_catch_up(struct transaction *transaction, struct action *action,
                                     struct error *error);

/*
 * Whether the authority of this moment still bears the action out. STATUS_CONFLICT, with the
 * reason, after a denial, a changed context, a stricter requirement or a lost quorum.
 */
MUST_CHECK enum status step_recheck(const struct transaction *transaction,
                                    const struct action *action, struct error *error);

/* The part of that which needs no database: the policy's word. `asked` must have a profile. */
MUST_CHECK enum status step_recheck_policy(const struct authority *authority,
                                           const struct action *action,
                                           const struct policy_action *asked, struct error *error);

/* The action as it would be put to this authority's policy. */
struct policy_action step_asked_of(const struct authority *authority, const struct action *action);

/* step_recheck(), which also ends the action as stale before it returns STATUS_CONFLICT. */
MUST_CHECK enum status step_recheck_or_end(struct transaction *transaction, struct action *action,
                                           struct error *error);

/* Whether two contexts are the same but for the files that they pin. */
bool step_same_context(const json_t *left, const json_t *right);
