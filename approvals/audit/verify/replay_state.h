/* What the parts of a review share. Private to this folder. */
#pragma once

#include "approvals/audit/verify/check_chain.h"
#include "approvals/audit/verify/replay.h"
#include "approvals/audit/verify/replay_totals.h"

#define REVIEW_CACHED_ACTIONS 512

struct review {
    struct review_options options;
    struct authority *authority;
    enum review_class policy_lack; /* why the policy in force cannot be asked, if it cannot */
    int64_t restore_record;        /* the newest; or 0 */
    struct books books;

    unsigned char *marks; /* by record */
    size_t mark_count;
    struct action cache[REVIEW_CACHED_ACTIONS]; /* each at the index of its newest record */
    int64_t caller_record;                      /* the newest claim or report */

    enum review_class class; /* of the action in hand */
};

/* Says that the action in hand cannot be checked in full, and so will not count as agreed. */
void review_skip(struct review *review, enum review_class why);

/* The action as this record of it left it, read again. What it lacks, the action in hand lacks. */
MUST_CHECK enum status review_recall(struct review *review, int64_t record, struct action *action,
                                     struct error *error);

/* decisions.c */

/* Whether the policy in force can be asked about the action. If not, that is noted. */
bool review_can_decide(struct review *review, const struct action *action);

MUST_CHECK enum status review_submission(struct review *review, const struct action *action,
                                         struct error *error);
MUST_CHECK enum status review_changes(struct review *review, const struct action *action,
                                      struct error *error);

/* approvals.c */

/* For a submission: who is barred, and any grant or plan that answers the policy's question. */
MUST_CHECK enum status review_barred(struct review *review, const struct action *action,
                                     struct error *error);
MUST_CHECK enum status review_earlier_votes(struct review *review, const struct action *action,
                                            const struct policy_decision *decision,
                                            struct error *error);

MUST_CHECK enum status review_vote(struct review *review, const struct action *action,
                                   struct error *error);

/* For a record that lets the action run, or apply: whether the authority of that moment does. */
MUST_CHECK enum status review_release(struct review *review, const struct action *action,
                                      struct error *error);

/* steps.c: for the submission of a plan's step. */
MUST_CHECK enum status review_step(struct review *review, const struct action *action,
                                   struct error *error);
