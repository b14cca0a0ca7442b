/* An action is checked again at each vote, at start, at apply and at a claim. */
#pragma once

#include "approvals/queue/queue.h"

/*
 * Whether the snapshot of this moment still bears the action out. STATUS_CONFLICT, with the
 * reason, after a denial, a changed context, a stricter requirement or a lost quorum.
 */
MUST_CHECK enum status recheck_action(const struct transaction *transaction,
                                      const struct action *action, struct error *error);

/* recheck_action(), which also ends the action as stale before it returns STATUS_CONFLICT. */
MUST_CHECK enum status recheck_or_end(struct transaction *transaction, struct action *action,
                                      struct error *error);

/* To show what recheck_action() would find, for one from queue_load_outline(). */
MUST_CHECK enum status recheck_outline(const struct transaction *transaction,
                                       const struct action *action, struct error *error);

/* STATUS_CONFLICT if `asked` would now run with other settings than the action was held with. */
MUST_CHECK enum status recheck_context(const struct transaction *transaction,
                                       const struct action *action,
                                       const struct policy_action *asked, struct error *error);
