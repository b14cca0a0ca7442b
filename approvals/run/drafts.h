/*
 * Drafts, as the queue knows them: which are open, their actions, and their end. Their files and
 * sandboxes are their nodes': see draft_leases.h.
 */
#pragma once

#include "approvals/queue/observers.h"
#include "approvals/store/drafts.h"

#define DRAFT_DEFAULT_NAME "main"

/* Why one ended, as the log names it. */
#define DRAFT_DISCARDED "discarded"
#define DRAFT_ERASED "erased"

extern const struct queue_observer DRAFTS_OBSERVER;

/* Whether it has files, and no node that is up has them. */
bool drafts_is_out_of_reach(const struct store_draft *draft);

/* What a call is told then. */
void drafts_tell_out_of_reach(const struct store_draft *draft, struct error *cause);

/* For a call that has just started: what it must tell of an earlier draft's end; or NULL. */
const char *drafts_notice_of(const struct action *action);

/* The record of the Stop that this call is the first to follow; or 0. */
int64_t drafts_stop_told_by(const struct action *action);

/* Adds to the record that brings a submission to its gate. See model/draft_barred.h. */
MUST_CHECK enum status drafts_put_barred(const struct transaction *transaction,
                                         const struct action *action, json_t *record,
                                         struct error *error);

/* Whether the action can start only where its draft's files are. */
bool drafts_action_needs_files(const struct action *action);

/*
 * After the report of a run has been recorded. A discard_draft takes effect, and a submission of
 * the whole draft cancels the older ones that wait for people.
 */
MUST_CHECK enum status drafts_follow_run(struct transaction *transaction,
                                         const struct action *action, struct error *error);

/* Logs the end, and ends its interpreters and open actions. Its node then removes its files. */
MUST_CHECK enum status drafts_end(struct transaction *transaction, const struct store_draft *draft,
                                  const char *actor, const char *why, struct error *error);

/* For one that has ended: logs the hosts that its processes asked for, and that no action has. */
MUST_CHECK enum status drafts_record_last_hosts(struct transaction *transaction, const char *id,
                                                json_t *hosts, struct error *error);

/* By its agent, that agent's owner, or an admin. */
MUST_CHECK enum status drafts_discard_by_request(struct transaction *transaction, const char *agent,
                                                 const char *name, const char *actor,
                                                 struct error *error);

/*
 * By its agent's owner or an admin. Ends the calls, plans and interpreters of an open draft, and
 * has its node end its processes. Its files stay, and so do submissions that have their changes.
 */
MUST_CHECK enum status drafts_stop(struct transaction *transaction, const char *id,
                                   const char *actor, const char *comment, struct error *error);
