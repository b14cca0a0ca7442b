/* Which drafts an erasure takes along. A draft holds what its actions wrote, whatever the log has.
 */
#pragma once

#include "approvals/retention/erasure.h"
#include "approvals/store/drafts.h"
#include "approvals/store/legal_holds.h"

/*
 * For an action that is to be erased: adds its draft to `drafts` if that is still open.
 * STATUS_CONFLICT, saying why, if the draft must be kept, or the erasure was not told to take it.
 */
MUST_CHECK enum status draft_erasure_select(const struct transaction *transaction,
                                            const struct erasure *erasure,
                                            const struct store_legal_holds *holds,
                                            const struct action *action, struct string_list *drafts,
                                            struct error *error);

/* Adds those that have been unused since the erasure's cutoff, and counts older ones that stay. */
MUST_CHECK enum status draft_erasure_select_old(const struct transaction *transaction,
                                                struct erasure *erasure,
                                                const struct store_legal_holds *holds,
                                                struct string_list *drafts, struct error *error);

/* Ends them, and leaves their folders for erase_finish(). */
MUST_CHECK enum status draft_erasure_apply(struct transaction *transaction, struct erasure *erasure,
                                           const struct string_list *drafts, struct error *error);
