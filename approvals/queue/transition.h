/* What the queue's commands share: adding a record to an action, which may change its status. */
#pragma once

#include "approvals/queue/queue.h"

/* How a run uses its workspace. */
enum workspace_access {
    ACCESS_READS = 0,
    ACCESS_PINS, /* reads, and its pinned files must not change between their check and their use */
    ACCESS_WRITES,
    ACCESS_APPLIES,
    ACCESS_CALLS, /* it has none, and calls the MCP server whose name stands in its place */
};

struct transition {
    const char *type;
    const char *actor;
    enum action_status status;
    const struct hash *idempotency; /* with RECORD_SUBMITTED only, and optional */
};

/* Logs the entry as the action's next record, takes it over, and moves the action's row. */
MUST_CHECK enum status transition_take(struct transaction *transaction, struct action *action,
                                       const struct transition *transition,
                                       struct audit_entry *entry, struct error *error);

/* A transition that says nothing but, unless `cause` is NULL, why. */
MUST_CHECK enum status transition_take_plain(struct transaction *transaction, struct action *action,
                                             const struct transition *transition, const char *cause,
                                             struct error *error);

/* Cancels an open action; a run is asked to stop, unless it is applying changes or stopping. */
MUST_CHECK enum status transition_stop(struct transaction *transaction, struct action *action,
                                       const char *actor, const char *cause, const char *comment,
                                       struct error *error);

/* The gateway ends the action. */
MUST_CHECK enum status transition_end(struct transaction *transaction, struct action *action,
                                      enum action_status status, const char *cause,
                                      struct error *error);

/* Names the policy and the people that the transition rested on. */
MUST_CHECK enum status transition_put_snapshot(const struct transaction *transaction,
                                               json_t *record, struct error *error);

MUST_CHECK enum status transition_put_expiry(const struct transaction *transaction, json_t *record,
                                             int64_t span_ms, struct error *error);

/* Either may be NULL. */
MUST_CHECK enum status transition_put_verdicts(json_t *verdicts, json_t *findings,
                                               struct audit_entry *entry, struct error *error);

/* Fills the entry that brings an action to a gate: the decision, the digest and what it binds. */
MUST_CHECK enum status transition_put_gate(const struct transaction *transaction,
                                           const struct policy_decision *decision,
                                           struct digest_input digest, struct audit_entry *entry,
                                           struct error *error);

/* Expires or escalates the action if its time has come. */
MUST_CHECK enum status transition_catch_up(struct transaction *transaction, struct action *action,
                                           struct error *error);

/* Whether the clock is past its expiry, or has been. */
MUST_CHECK enum status transition_has_expired(const struct transaction *transaction,
                                              const struct action *action, bool *has_expired,
                                              struct error *error);
