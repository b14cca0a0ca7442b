/* Putting an action to the policy of a later moment. The queue and `audit verify` share this. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

/* The action as it would be put to this snapshot's policy. */
struct policy_action recheck_policy_input(const struct snapshot *snapshot,
                                          const struct action *action);

/* Normalises `asked->args` in the way that fits their sender. */
MUST_CHECK enum status recheck_policy_normalize(const struct policy_action *asked,
                                                json_t **normalized, struct error *error);

/* STATUS_CONFLICT if that policy denies it, or asks for a stricter approval. `asked` must have a
 * profile. */
MUST_CHECK enum status recheck_policy(const struct snapshot *snapshot, const struct action *action,
                                      const struct policy_action *asked, struct error *error);

/* False if its changes were decided under this policy and profile. Then its outline will do. */
bool recheck_policy_needs_changes(const struct snapshot *snapshot, const struct action *action);

/* Whether the policy or its agent is another than when it was submitted. Needs no content. */
bool recheck_policy_has_changed(const struct snapshot *snapshot, const struct action *action);
