#include "approvals/run/draft_calls.h"

#include "policy/tool.h"

int64_t draft_calls_place_of(const struct action *action)
{
    bool is_submission = tool_kind_of(action->tool) == TOOL_SUBMIT_DRAFT;
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        if (audit_entry_is(entry, is_submission ? RECORD_STAGED : RECORD_STARTED)) {
            return audit_entry_index(entry);
        }
    }
    return is_submission ? action_last_record(action) : action_first_record(action);
}

static int64_t find_hosts(const struct action *action)
{
    for (size_t left = action->entries.count; left > 0; left--) {
        const struct audit_entry *entry = &action->entries.items[left - 1];
        const json_t *hosts = json_object_get(entry->contents, "hosts");
        if (json_array_size(json_object_get(hosts, "contacted")) > 0 ||
            json_array_size(json_object_get(hosts, "refused")) > 0) {
            return audit_entry_index(entry);
        }
    }
    return 0;
}

enum status draft_calls_follow(struct transaction *transaction, const struct action *action,
                               struct error *error)
{
    /* One that was denied was never let into its draft, but tells what the agent tried. */
    const char *draft = action->draft != NULL ? action->draft : action->context.draft;
    if (draft == NULL || plan_is_tool(action->tool)) {
        return STATUS_OK;
    }
    const struct tool *tool = tool_of(action->tool);
    enum draft_call_kind kind = tool->kind == TOOL_SUBMIT_DRAFT       ? DRAFT_CALL_SUBMISSION
                                : (tool->reach & TOOL_RUNS_CODE) != 0 ? DRAFT_CALL_COMMAND
                                                                      : DRAFT_CALL_FILE;
    /* To land one file must not take what was run for the others out of their review. */
    bool has_landed_all = action->is_applied && json_object_get(action->args, "paths") == NULL;
    const struct store_draft_call call = {
        .action = action->id,
        .place = draft_calls_place_of(action),
        .record = action_last_record(action),
        .has_failed = action_status_is_final(action->status) && action->status != ACTION_SUCCEEDED,
        .hosts_record = find_hosts(action),
        .landed_record = has_landed_all ? action_last_record(action) : 0,
    };
    return store_draft_call_put(transaction->store, draft, kind, &call, error);
}
