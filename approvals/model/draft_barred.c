#include "approvals/model/draft_barred.h"

/* The record that began its run; or 0. */
static int64_t start_record(const struct action *action)
{
    for (size_t at = 0; at < action->entries.count; at++) {
        if (audit_entry_is(&action->entries.items[at], RECORD_STARTED)) {
            return json_get_integer(action->entries.items[at].record, "index");
        }
    }
    return 0;
}

bool draft_barred_is_extended(const struct action *action)
{
    return action->draft != NULL && action->context.writes == RUN_WRITES_DRAFT &&
           !action_submits_draft(action) && start_record(action) != 0;
}

int64_t draft_barred_lifted_before(const struct action *action)
{
    bool is_whole = action_submits_draft(action) && json_object_get(action->args, "paths") == NULL;
    return is_whole && action->status == ACTION_SUCCEEDED ? start_record(action) : 0;
}
