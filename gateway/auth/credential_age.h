/*
 * A new passkey, or a way in that an admin has seen, counts only for actions submitted after it.
 * Otherwise whoever wants a waiting action approved could make themselves a second voter for it.
 */
#pragma once

#include "approvals/queue/queue.h"

/* STATUS_FORBIDDEN if the action is older than `issued_record`. */
MUST_CHECK enum status credential_age_check(const struct transaction *transaction,
                                            const struct action *action, int64_t issued_record,
                                            struct error *error);
