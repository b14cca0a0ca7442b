/*
 * Standing grants: "also allow this for an hour, or ten times".
 *
 * A grant is an approval that is used again. It holds only while the votes that made it would still
 * approve the action at hand: the same context, requirements no stricter, voters eligible and not
 * barred. It ends once a script that it names has changed.
 */
#pragma once

#include "approvals/model/coverage.h"
#include "approvals/queue/queue.h"
#include "approvals/store/grants.h"

#define GRANTS_MOST_PER_AGENT 100

/* Whether a grant on these terms could be made of this pending action. */
MUST_CHECK enum status grants_check_offer(const struct transaction *transaction,
                                          const struct action *action, const json_t *terms,
                                          struct error *error);

/* Makes it, and names it in the record of the vote that does so. */
MUST_CHECK enum status grants_make(struct transaction *transaction, const struct action *action,
                                   const json_t *terms, json_t *record, struct error *error);

struct grant_search {
    struct store_grant grant;   /* its id is empty if none covers the action */
    struct string_list scripts; /* that must be unchanged still when the action starts */
    struct string_list ended;   /* the ids of grants that grants_end() is due for */
    struct error lapse;         /* why one that would have covered it does not; or empty */
};

void grant_search_release(struct grant_search *search);

/* Looks for the agent's oldest grant that covers what the policy would ask about. */
MUST_CHECK enum status grants_find(const struct transaction *transaction, const char *agent,
                                   const struct coverage_query *query, struct grant_search *search,
                                   struct error *error);

/*
 * Ends a grant whose script has changed, unless it is gone already. What it has let through goes
 * on, since each such action checks the scripts as it starts.
 */
MUST_CHECK enum status grants_end(struct transaction *transaction, const char *id,
                                  struct error *error);

/* STATUS_CONFLICT if the grant that released this action has since been revoked or undermined. */
MUST_CHECK enum status grants_recheck(const struct transaction *transaction,
                                      const struct action *action, struct error *error);

/* By an approver or an admin. */
MUST_CHECK enum status grants_revoke(struct transaction *transaction, const char *id,
                                     const char *actor, struct error *error);

/* The same, with no check of the actor's role, for a grant that is known to stand. */
MUST_CHECK enum status grants_withdraw(struct transaction *transaction, const char *id,
                                       const char *actor, struct error *error);
