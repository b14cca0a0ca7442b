#include "approvals/model/draft_barred.h"

static bool has_started(const struct action *action)
{
    for (size_t at = 0; at < action->entries.count; at++) {
        if (audit_entry_is(&action->entries.items[at], RECORD_STARTED)) {
            return true;
        }
    }
    return false;
}

bool draft_barred_is_extended(const struct action *action)
{
    return action->draft != NULL && action->context.writes == RUN_WRITES_DRAFT &&
           !action_submits_draft(action) && has_started(action);
}
