/* What makes a log that was put back in time safe to go on with. */
#pragma once

#include "approvals/ledger/ledger.h"

struct restore_tally {
    int64_t backup_ms; /* the time of its last record */
    int64_t ended_actions;
    int64_t revoked_grants;
};

/*
 * A writer_step. Whatever was open may have run since, and whatever was allowed may have been
 * withdrawn, so it freezes all agents, ends open actions as unknown, revokes grants and ends
 * sessions.
 */
MUST_CHECK enum status restore_settle(struct transaction *transaction, void *tally,
                                      struct error *error);

/*
 * Whether the log was restored, and all agents have not been thawed since. Until then nothing is
 * erased: legal holds that came after the backup have yet to be placed again.
 */
MUST_CHECK enum status restore_awaits_thaw(const struct transaction *transaction, bool *awaits,
                                           struct error *error);
