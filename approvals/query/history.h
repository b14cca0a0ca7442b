/* Walks over past actions, in flat memory. */
#pragma once

#include "approvals/queue/queue.h"

typedef enum status history_reader(void *context, const struct action *action, struct error *error);

/* Oldest first: those made within the range, or the newest `most` of them unless that is 0. */
MUST_CHECK enum status history_walk(const struct transaction *transaction,
                                    const struct audit_range *range, int64_t most,
                                    history_reader *read, void *context, struct error *error);
