#include "gateway/pipeline/file_pins.h"

#include "gateway/pipeline/draft_pins.h"

static enum status list_paths(const struct tool_call *call, struct string_list *paths,
                              struct error *error)
{
    if (call->context->watched != NULL) {
        return json_to_strings(call->context->watched, paths, error);
    }
    return tool_of(call->asked->tool)->is_change_set
               ? string_list_add(paths, json_get_slice(call->asked->args, "path"), error)
               : policy_named_paths(call->asked, call->context->workspace, paths, error);
}

static void inspect_files(const struct tool_call *call, json_t *args, struct tool_result *outcome)
{
    if (call->context->draft != NULL) {
        draft_pins_take(call, args, outcome);
    } else {
        tool_execute(call, SANDBOX_HASH_FILES, args, SANDBOX_READ_ONLY, outcome);
    }
}

void pins_take_of(const struct tool_call *call, const struct string_list *paths,
                  struct tool_result *outcome)
{
    AUTO_JSON json_t *args = json_pack("{so}", "paths", json_from_strings(paths));
    inspect_files(call, args, outcome);
}

json_t *pins_find_target(const struct tool_call *call, const char *path)
{
    AUTO_JSON json_t *args = json_pack("{ss}", "path", path);
    AUTO_TOOL_RESULT struct tool_result found = {0};
    inspect_files(call, args, &found);
    return json_incref(json_object_get(found.result, "target"));
}

void pins_take(const struct tool_call *call, struct tool_result *outcome)
{
    AUTO_STRINGS struct string_list paths = {0};
    if (list_paths(call, &paths, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_FAILED;
    } else if (paths.count == 0) {
        outcome->end = TOOL_SUCCEEDED;
    } else {
        pins_take_of(call, &paths, outcome);
    }
}

bool pins_hold(const struct tool_call *call, struct tool_result *outcome)
{
    const json_t *pinned = call->context->pins;
    if (pinned == NULL) {
        return true;
    }
    AUTO_TOOL_RESULT struct tool_result found = {0};
    pins_take(call, &found);
    return sandbox_pins_hold(
        pinned, &found, call->context->watched != NULL ? "it was approved" : "the action was held",
        outcome);
}

/* A grant or a plan that pins no file has no need to stop a server that its call may talk to. */
static bool runs_alone(const struct tool_call *call)
{
    const struct run_context *context = call->context;
    return context->draft != NULL && context->pins != NULL &&
           (call->was_held || json_object_size(context->pins) > 0);
}

bool pins_prepare(const struct tool_call *call, json_t **pins, struct tool_result *outcome)
{
    if (!runs_alone(call)) {
        return pins_hold(call, outcome);
    }
    AUTO_STRINGS struct string_list paths = {0};
    if (list_paths(call, &paths, &outcome->cause) != STATUS_OK ||
        json_yield(pins,
                   json_pack("{so sO}", "paths", json_from_strings(&paths), "fingerprints",
                             call->context->pins),
                   &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        return false;
    }
    return true;
}
