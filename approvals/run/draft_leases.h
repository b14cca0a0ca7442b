/*
 * Which node holds a draft. The node that starts its first call makes its folder, and from then on
 * only a node that sees that folder can hold it: the same one after a restart, or one that shares
 * its state folder.
 */
#pragma once

#include "approvals/run/drafts.h"

/*
 * Before an action starts on the node: binds its draft to that node if it has no files yet, and
 * then adds it to the transaction's `started_drafts`. Ends the action if they are out of reach.
 * `record` is the one that will start it.
 */
MUST_CHECK enum status draft_leases_start_call(struct transaction *transaction, const char *node,
                                               struct action *action, json_t *record,
                                               struct error *error);

/* What the sweeps of one transaction have found. The lists hold drafts' ids. */
struct draft_sweep {
    struct string_list open;
    struct string_list held;    /* by the node */
    struct string_list stopped; /* of those, the ones whose processes must end */
    int64_t next_ms;            /* when to sweep again, on the database's clock; or 0 */
};

void draft_sweep_release(struct draft_sweep *sweep);

/*
 * Renews the node's leases, takes the drafts that have come to it, and marks those out of reach.
 * `folders` names those whose folders it sees. During a grace, other nodes' leases do not lapse.
 */
MUST_CHECK enum status draft_leases_sweep(struct transaction *transaction, const char *node,
                                          const struct string_list *folders, bool is_grace,
                                          struct draft_sweep *sweep, struct error *error);
