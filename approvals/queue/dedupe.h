/* Finds the action that a repeated call is about, for agents that have no idempotency keys. */
#pragma once

#include "approvals/queue/queue.h"

/*
 * Sets `submission->is_repeat` and fills the zeroed `action` if this agent has an identical call
 * that is open, or that people have authorized and that can still be claimed. The oldest wins.
 * `submission->rejoins` can narrow that. The action that it `resends` comes first, even if that has
 * ended, unless it never began to run.
 */
MUST_CHECK enum status dedupe_find(const struct transaction *transaction,
                                   struct submission *submission, struct action *action,
                                   struct error *error);

/* On the writer: adds those of `ids` that are the same call, and neither expired nor stopping. */
MUST_CHECK enum status dedupe_list_identical(const struct transaction *transaction,
                                             const struct submission *submission,
                                             const struct string_list *ids,
                                             struct string_list *identical, struct error *error);
