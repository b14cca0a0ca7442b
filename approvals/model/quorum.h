/* Who may vote on an action, and whether its votes are enough. Pure functions. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

/* STATUS_FORBIDDEN, with the reason, unless some requirement at the action's gate admits this
 * person. */
MUST_CHECK enum status quorum_check_voter(const struct snapshot *snapshot,
                                          const struct action *action,
                                          const struct principal *voter, struct error *error);

/*
 * The same for an approval cast this way. STATUS_CONFLICT if the person's earlier vote counts
 * toward everything that this one would.
 */
MUST_CHECK enum status quorum_check_approval(const struct snapshot *snapshot,
                                             const struct action *action,
                                             const struct principal *voter, enum policy_via via,
                                             struct error *error);

/* How many requirements such an approval would count toward, of those that lack this person's. */
size_t quorum_gain(const struct snapshot *snapshot, const struct action *action,
                   const struct principal *voter, enum policy_via via);

/* Whether the person has a passkey that is older than that record. */
bool quorum_has_passkey(const struct principal *person, int64_t submitted_record);

/* Whether this approval, with the terms that it offers, would give that grant or leave it possible.
 */
bool quorum_could_grant(const struct snapshot *snapshot, const struct action *action,
                        const struct vote *vote);

/* Which votes to count. Only those of people who are eligible now, and were at submission, do. */
struct quorum_question {
    enum action_gate gate;
    const struct vote *new_vote;      /* one more than the action has, or NULL */
    const json_t *grant;              /* only votes that offered these terms, or NULL */
    const struct string_list *barred; /* further people who do not count, or NULL */
};

bool quorum_is_met(const struct snapshot *snapshot, const struct action *action,
                   const struct quorum_question *question);

struct quorum_tally {
    int64_t approvals;
    int64_t eligible;       /* now */
    int64_t eligible_later; /* once it has escalated, if it does so before it expires */
};

/* For one requirement at the action's gate. */
struct quorum_tally quorum_tally(const struct snapshot *snapshot, const struct action *action,
                                 const struct policy_requirement *requirement);

bool quorum_has_escalated(const struct gate *gate, const struct policy_requirement *requirement);
