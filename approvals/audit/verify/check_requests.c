/* That each request by code came from a run whose code was at work, and is bound as that is. */
#include "approvals/audit/verify/replay_state.h"

static json_t *calls_of(const struct replay *replay, const char *draft)
{
    return json_object_get(json_object_get(replay->totals.drafts, slice_of(draft).data), "runs");
}

/* Gives who has had a part in any call to the run's interpreter so far. */
static enum status follow_interpreter(const struct replay *replay, const struct action *run,
                                      json_t **calls, struct error *error)
{
    struct error key;
    error_set(&key, "%s %s", run->agent, slice_of(run->interpreter).data);
    json_t *interpreters = replay->totals.interpreters;
    if (json_get_integer(json_object_get(interpreters, key.message), "life") !=
        run->interpreter_id) {
        TRY(json_put(interpreters, key.message,
                     json_pack("{sI s{}}", "life", (json_int_t)run->interpreter_id, "barred"),
                     error));
    }
    *calls = json_object_get(interpreters, key.message);
    for (size_t at = 0; at < run->barred.count; at++) {
        TRY(json_put(json_object_get(*calls, "barred"), run->barred.items[at], json_true(), error));
    }
    return STATUS_OK;
}

static enum status follow_run(const struct replay *replay, const struct action *run,
                              struct error *error)
{
    json_t *runs = replay->totals.runs;
    json_t *calls = calls_of(replay, run->draft);
    bool is_at_work =
        run->status == ACTION_RUNNING ? !run->is_stopping && run->gate == GATE_RUN : calls != NULL;
    if (!is_at_work || run->context.network == RUN_NETWORK_NONE) {
        json_object_del(runs, run->id.text);
        return STATUS_OK;
    }
    TRY(calls == NULL ? STATUS_OK : json_put(calls, run->id.text, json_true(), error));
    json_t *interpreter = NULL;
    TRY(run->interpreter_id == 0 || run->draft != NULL
            ? STATUS_OK
            : follow_interpreter(replay, run, &interpreter, error));
    return json_put(runs, run->id.text,
                    json_pack("{ss so ss* sO*}", "agent", run->agent, "barred",
                              json_from_strings(&run->barred), "draft", run->draft, "calls",
                              interpreter),
                    error);
}

void replay_forget_runs(const struct replay *replay, const char *draft)
{
    const char *id = NULL;
    json_t *unused = NULL;
    json_object_foreach (calls_of(replay, draft), id, unused) {
        json_object_del(replay->totals.runs, id);
    }
}

static enum status check_is_barred(const struct action *request, const char *person,
                                   struct error *error)
{
    return string_list_has(&request->barred, slice_of(person))
               ? STATUS_OK
               : disagree(error,
                          "it is open to self-approval: %s, who had a part in its run, is not "
                          "barred from voting",
                          person);
}

static enum status check_run(const struct replay *replay, const struct action *request,
                             const char *id, struct error *error)
{
    const json_t *run = json_object_get(replay->totals.runs, id);
    if (run == NULL) {
        return disagree(error, "it comes from %.100s, which had no code at work with a network",
                        id);
    }
    if (!slice_is(json_get_slice(run, "agent"), request->agent)) {
        return disagree(error, "its run is another agent's");
    }
    const json_t *barred = json_object_get(run, "barred");
    for (size_t at = 0; at < json_array_size(barred); at++) {
        TRY(check_is_barred(request, json_string_value(json_array_get(barred, at)), error));
    }
    if (request->entries.count > 1) {
        return STATUS_OK;
    }
    const json_t *shared =
        json_object_get(replay->totals.drafts, json_get_slice(run, "draft").data);
    if (shared == NULL && request->gates[GATE_RUN].effect == POLICY_ASK) {
        shared = json_object_get(run, "calls");
    }
    const char *person = NULL;
    json_t *unused = NULL;
    json_object_foreach (json_object_get(shared, "barred"), person, unused) {
        TRY(check_is_barred(request, person, error));
    }
    return STATUS_OK;
}

enum status replay_request_by_code(const struct replay *replay, const struct action *action,
                                   struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    bool starts = audit_entry_is(entry, RECORD_STARTED);
    if (json_object_get(entry->record, "used_by") != NULL && (action->parent == NULL || !starts)) {
        return disagree(error, "it names a run that used it, and is no start of a request by code");
    }
    if (action->parent == NULL) {
        return action_has_started_code(action) ? follow_run(replay, action, error) : STATUS_OK;
    }
    if (tool_kind_of(action->tool) != TOOL_HTTP_REQUEST || action->plan != NULL ||
        action->supersedes != NULL || action->superseded_by != NULL || action->gate != GATE_RUN) {
        return disagree(error, "it has a parent, and is not a request as its code made it");
    }
    return action->entries.count == 1 || starts
               ? check_run(replay, action,
                           action->used_by != NULL ? action->used_by : action->parent, error)
               : STATUS_OK;
}
