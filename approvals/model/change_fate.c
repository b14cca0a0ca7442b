#include "approvals/model/change_fate.h"

#define MOST_PATHS 5

static bool has_payload(const struct audit_entry *entry, const char *name)
{
    return json_object_get(json_object_get(entry->record, "payloads"), name) != NULL;
}

/* By the records alone, so that it holds for a header, and after an erasure. */
enum change_fate change_fate_of(const struct action *action)
{
    if (!action_status_is_final(action->status)) {
        return FATE_NONE;
    }
    if (action->is_applied) {
        return FATE_APPLIED;
    }
    bool has_dropped = false;
    bool has_begun = false;
    bool was_interrupted = false;
    bool has_set = action->gate == GATE_CHANGES;
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        has_dropped |= has_payload(entry, "dropped");
        has_begun |= audit_entry_is(entry, RECORD_APPLYING);
        was_interrupted |= has_begun && audit_entry_is(entry, RECORD_RESUMED);
        /* A withheld run comes to the gate even if it has changed nothing. */
        if (has_payload(entry, "withheld")) {
            has_set &= json_array_size(action->changes) > 0 || action->git != NULL ||
                       has_payload(entry, "outline");
        }
    }
    /* An apply that fails at its first attempt has changed nothing. */
    if (has_set && (was_interrupted || action->status == ACTION_UNKNOWN)) {
        return FATE_UNCERTAIN;
    }
    return has_set || has_dropped ? FATE_DROPPED : FATE_NONE;
}

bool change_fate_is_staging(const struct action *action)
{
    return action->gate == GATE_RUN && action->context.writes == RUN_WRITES_STAGED &&
           (tool_of(action->tool)->reach & TOOL_RUNS_CODE) != 0;
}

json_t *change_fate_brief(const json_t *changes)
{
    size_t count = json_array_size(changes);
    AUTO_JSON json_t *brief = json_pack("{sI s[]}", "count", (json_int_t)count, "paths");
    json_t *paths = json_object_get(brief, "paths");
    for (size_t at = 0; at < count && json_array_size(paths) < MOST_PATHS; at++) {
        const json_t *change = json_array_get(changes, at);
        if (!json_get_boolean(change, "folded") &&
            json_array_append(paths, json_object_get(change, "path")) != 0) {
            return NULL;
        }
    }
    return TAKE(brief);
}

json_t *change_fate_brief_of(const struct action *action)
{
    if (action->outline != NULL) {
        return json_incref(json_object_get(action->outline, "brief"));
    }
    return json_array_size(action->changes) > 0 ? change_fate_brief(action->changes)
                                                : json_incref(action->dropped);
}
