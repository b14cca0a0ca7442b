/* What the parts of a replay share. Private to this folder. */
#pragma once

#include "approvals/audit/verify/check_chain.h"
#include "approvals/audit/verify/replay.h"
#include "approvals/audit/verify/replay_totals.h"

#define REPLAY_CACHED_ACTIONS 512

struct replay {
    struct replay_options options;
    struct snapshot *snapshot;
    enum replay_class policy_lack; /* why the policy in force cannot be asked, if it cannot */
    int64_t restore_record;        /* the newest; or 0 */
    struct replay_totals totals;

    unsigned char *marks; /* by record */
    size_t mark_count;
    struct action cache[REPLAY_CACHED_ACTIONS]; /* each at the index of its newest record */
    int64_t caller_record;                      /* the newest claim or report */

    enum replay_class class; /* of the action in hand */
};

/* Says that the action in hand cannot be checked in full, and so will not count as agreed. */
void replay_skip(struct replay *replay, enum replay_class why);

/* The action as this record of it left it, read again. What it lacks, the action in hand lacks. */
MUST_CHECK enum status replay_recall(struct replay *replay, int64_t record, struct action *action,
                                     struct error *error);

/* check_decisions.c */

/* Whether the policy in force can be asked about the action. If not, that is noted. */
bool replay_can_decide(struct replay *replay, const struct action *action);

MUST_CHECK enum status replay_submission(struct replay *replay, const struct action *action,
                                         struct error *error);
MUST_CHECK enum status replay_changes(struct replay *replay, const struct action *action,
                                      struct error *error);

/* check_drafts.c */

MUST_CHECK enum status replay_draft_opened(struct replay *replay, const struct audit_entry *entry,
                                           struct error *error);
MUST_CHECK enum status replay_draft_hosts(const struct replay *replay,
                                          const struct audit_entry *entry, struct error *error);
MUST_CHECK enum status replay_draft_stopped(const struct replay *replay,
                                            const struct audit_entry *entry, struct error *error);
MUST_CHECK enum status replay_draft_ended(struct replay *replay, const struct audit_entry *entry,
                                          struct error *error);

/* For the newest record of any action. */
MUST_CHECK enum status replay_action_in_draft(const struct replay *replay,
                                              const struct action *action, struct error *error);

/* check_requests.c */

/* For the newest record of any action. */
MUST_CHECK enum status replay_request_by_code(const struct replay *replay,
                                              const struct action *action, struct error *error);

/* For a draft that is about to end. */
void replay_forget_runs(const struct replay *replay, const char *draft);

/* check_votes.c */

/* For a submission: who is barred, and any grant or plan that answers the policy's question. */
MUST_CHECK enum status replay_barred(struct replay *replay, const struct action *action,
                                     struct error *error);
MUST_CHECK enum status replay_earlier_votes(struct replay *replay, const struct action *action,
                                            const struct policy_decision *decision,
                                            struct error *error);

MUST_CHECK enum status replay_vote(struct replay *replay, const struct action *action,
                                   struct error *error);

/* For a record that lets the action run, or apply: whether the snapshot of that moment does. */
MUST_CHECK enum status replay_release(struct replay *replay, const struct action *action,
                                      struct error *error);

/* check_plan_steps.c: for the submission of a plan's step. */
MUST_CHECK enum status replay_plan_step(struct replay *replay, const struct action *action,
                                        struct error *error);

/* For a step that is being submitted: see approvals/model/plan_files.h. May leave NULL. */
MUST_CHECK enum status replay_expected_files(struct replay *replay, const struct action *plan,
                                             const struct action *step, json_t **expected,
                                             struct error *error);
