/* What a commit tells the other nodes. Only a hint: whoever hears it reads the database. */
#pragma once

#include "approvals/ledger/ledger.h"

struct cluster_notice {
    bool outbox_changed;
    bool schedule_changed;
    struct slice moved_actions; /* ids, each with a space after it */
};

/* Last in a transaction. `sender` tells a process its own notices from the others'. */
MUST_CHECK enum status cluster_notify_send(const struct transaction *transaction,
                                           const struct id *sender, struct error *error);

/* False for one of our own. */
bool cluster_notify_read(struct slice text, const struct id *own, struct cluster_notice *notice);
