/* What an action's own records must bear out, whatever the policy and the people were. */
#pragma once

#include "approvals/model/action.h"

/* Each check here, and in the rest of this folder, gives STATUS_CONFLICT for a broken rule. */
#define disagree(error, ...) fail((error), STATUS_CONFLICT, __VA_ARGS__)

/* What the newest record has overwritten. */
struct chain_before {
    enum action_status status;
    int64_t expires_ms;
    bool is_stopping;
    bool is_applying;
    bool is_claimed;
    bool is_reported;
    int64_t reached_ms; /* how late other records have shown it to be since; or 0 */
};

struct chain_before chain_before_of(const struct action *action);

/* action_absorb(), with a plain word for each illegal move. */
MUST_CHECK enum status chain_extend(struct action *action, struct audit_entry *entry,
                                    struct error *error);

/* For the action's newest record: digests, deadlines, who may not vote, and what may happen once.
 */
MUST_CHECK enum status chain_check(const char *origin, const struct chain_before *before,
                                   const struct action *action, struct error *error);

static inline const struct audit_entry *chain_newest(const struct action *action)
{
    return &action->entries.items[action->entries.count - 1];
}

static inline bool chain_is_released(enum action_status status)
{
    return status == ACTION_APPROVED || status == ACTION_AUTHORIZED;
}
