/* What was done in a draft, for those who review it: keeps the index of its calls. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/model/action.h"
#include "approvals/store/draft_calls.h"

/* With an action's newest record. Passes over one that is no call in a draft. */
MUST_CHECK enum status draft_calls_follow(struct transaction *transaction,
                                          const struct action *action, struct error *error);

/*
 * Where a call stands in its draft's history: at the record that started it, or else its first. A
 * submission stands where its run ended, since it holds all that was done until then.
 */
int64_t draft_calls_place_of(const struct action *action);
