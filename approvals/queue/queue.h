/*
 * The queue, as agents and people use it. Every front end and every way to vote comes here.
 *
 * Each command works within a write transaction, checks who is asking against the snapshot of that
 * moment, and leaves the action as it then stands in a zeroed `action`. runs.h has the other half.
 */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/ledger/record_load.h"
#include "approvals/model/action.h"
#include "base/clock.h"

#define QUEUE_MOST_APPROVED 10000 /* for one agent, waiting to run */

/* The same words whether it is missing or another agent's, which must not be told apart. */
#define queue_fail_missing(error, id) fail((error), STATUS_NOT_FOUND, "there is no action %s", (id))

/* These two need only a read transaction. `record` is an action's newest. */
MUST_CHECK enum status queue_load(const struct transaction *transaction, const char *id,
                                  struct action *action, struct error *error);
MUST_CHECK enum status queue_load_at(const struct transaction *transaction, int64_t record,
                                     struct action *action, struct error *error);

/* To show it, and never to decide it: where it has an `outline`, `changes` and `git` are NULL. */
MUST_CHECK enum status queue_load_outline(const struct transaction *transaction, const char *id,
                                          struct action *action, struct error *error);
MUST_CHECK enum status queue_load_outline_at(const struct transaction *transaction, int64_t record,
                                             struct action *action, struct error *error);

/* An approver's correction of a held action. */
struct edit {
    const char *action;
    const char *digest;
    const char *editor;
    enum policy_via via;
    const char *comment; /* or NULL */
};

/* Whether an action of this kind is ever edited; and whether this person may edit a pending one. */
MUST_CHECK enum status queue_check_editable(const struct action *action, struct error *error);
MUST_CHECK enum status queue_check_editor(const struct snapshot *snapshot,
                                          const struct action *action,
                                          const struct principal *editor, struct error *error);

/* Which step of which plan an action is. */
struct step_of_plan {
    const char *plan; /* an id; NULL if it is no step */
    size_t place;
    const char *name;
    const char *repeats;    /* the id of its earlier try, or NULL */
    const json_t *expected; /* as plans_expected_files() gives them */
};

/* What makes a submission a request by code: see approvals/run/requests.h. */
struct request_by_code {
    const char *parent; /* the id of the run that makes it; NULL if it is the agent's own call */
    int64_t hold_ms;    /* the longest that its client will be kept waiting for people */
};

/* Which earlier call may take the place of a new one: see dedupe.h. */
enum rejoining {
    REJOIN_NONE = 0,
    REJOIN_ANY_REASON,  /* for a caller that asks to rejoin */
    REJOIN_SAME_REASON, /* for one that cannot say whether it means to */
};

/* An action that has been decided, on any thread, and is yet to be recorded. */
struct submission {
    struct id id;
    const struct snapshot *snapshot; /* which it was decided under */
    const struct principal *agent;
    struct policy_action asked;
    struct policy_decision decision;
    struct run_context context;

    /* Each may be NULL. */
    const char *reason;
    const char *conversation;
    const char *on_behalf_of;
    const char *idempotency_key;
    const struct edit *edit;
    json_t *verdicts; /* of the verifiers that were heard first */
    json_t *findings;

    struct step_of_plan step;
    struct request_by_code request; /* its conversation and `on_behalf_of` are then its parent's */

    bool opens_draft; /* that of `asked`, whose id is new */

    enum rejoining rejoins;
    struct id resends; /* with that: the action of an identical call that got no answer; or empty */

    /* For the case that it is held. Each may be NULL. */
    json_t *pins;        /* fingerprints of the files that it names, to join its context */
    json_t *changes;     /* what a write_file would change */
    json_t *outline;     /* of that, if it is large */
    json_t *previews;    /* the same for a plan, by step */
    const char *failure; /* why these could not be had */
    bool is_uninspected; /* they were not sought, as the agent was past a limit: never hold it */

    /* Set by queue_submit(). */
    bool is_outdated; /* the snapshot or its draft has changed: decide again. Nothing is recorded */
    bool is_repeat;   /* `action` is the earlier one with this idempotency key, or the rejoined */
    int64_t retry_after_ms;
};

MUST_CHECK enum status queue_submit(struct transaction *transaction, struct submission *submission,
                                    struct action *action, struct error *error);

/* Whether its verifiers must be heard before it is recorded, and not beside its run. */
bool queue_verifies_first(const struct submission *submission);

/* Within a read transaction: false if it would be a repeat, throttled or frozen anyway. */
MUST_CHECK enum status queue_is_worth_verifying(const struct transaction *transaction,
                                                struct submission *submission, bool *is_worth,
                                                struct error *error);

/* Within a read transaction: false if it could be neither held nor let through by a grant. */
MUST_CHECK enum status queue_is_worth_inspecting(const struct transaction *transaction,
                                                 struct submission *submission, bool *is_worth,
                                                 struct error *error);

/* Within a read transaction: STATUS_THROTTLED if the submission could not be held just now. */
MUST_CHECK enum status queue_check_limits(const struct transaction *transaction,
                                          struct submission *submission, struct error *error);

/*
 * Within a read transaction: brings the submission's decision up to date with freezes and budgets,
 * and gives the status that it would get, and the id of the grant that it would use, if any.
 */
MUST_CHECK enum status queue_foresee(const struct transaction *transaction,
                                     struct submission *submission, enum action_status *status,
                                     struct id *grant, struct error *error);

/*
 * Holds a changed policy for `requirement`, and cancels other changes that are waiting. If the same
 * change is waiting already, `action` is that one. `args` has the file under "policy", and its
 * "hash".
 */
MUST_CHECK enum status queue_propose_policy(struct transaction *transaction, json_t *args,
                                            const struct policy_requirement *requirement,
                                            struct action *action, struct error *error);

/* Cancels every change of policy that is waiting. */
MUST_CHECK enum status queue_withdraw_policies(struct transaction *transaction,
                                               struct error *error);

struct ballot {
    const char *action;
    const char *voter; /* an id */
    bool approves;
    enum policy_via via;
    const char *digest; /* required to approve */

    /* Each may be NULL. */
    const char *comment;
    const char *channel; /* that a vote from chat came through */
    const char *account; /* the chat account that led to nobody, to be logged with the refusal */
    const json_t *notes; /* of a rejection, as they were sent: see notes.h */
    json_t *grant;       /* terms, as grant_terms_read() gives them */
    json_t *assertion;   /* the voter's own signature, checked by the caller, to be logged */
};

/* A refused vote is logged, so commit the transaction whatever this returns. */
MUST_CHECK enum status queue_vote(struct transaction *transaction, const struct ballot *ballot,
                                  struct action *action, struct error *error);

/* Logs a vote that was refused before it came to the queue. `voter` is an id, or ACTOR_GATEWAY. */
MUST_CHECK enum status queue_log_refusal(struct transaction *transaction,
                                         const struct ballot *ballot, const char *cause,
                                         struct error *error);

/* By its agent, that agent's owner, or an admin. For a run this is a request: the outcome wins. */
MUST_CHECK enum status queue_cancel(struct transaction *transaction, const char *id,
                                    const char *actor, const char *comment, struct action *action,
                                    struct error *error);

/* Refuses as that would. */
MUST_CHECK enum status queue_check_cancel(const struct snapshot *snapshot,
                                          const struct action *action,
                                          const struct principal *actor, struct error *error);

/* For authorized actions, by their agent. Each succeeds once. */
MUST_CHECK enum status queue_claim(struct transaction *transaction, const char *id,
                                   const char *agent, struct action *action, struct error *error);
MUST_CHECK enum status queue_report(struct transaction *transaction, const char *id,
                                    const char *agent, json_t *result, struct action *action,
                                    struct error *error);

/* The record in which it was first asked for. An edit makes an action no younger. */
MUST_CHECK enum status queue_first_asked(const struct transaction *transaction,
                                         const struct action *action, int64_t *record,
                                         struct error *error);
