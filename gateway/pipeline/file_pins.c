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
               : policy_named_paths(call->asked, paths, error);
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

static const char *first_changed_file(const json_t *pinned, const json_t *found)
{
    const char *path = NULL;
    json_t *fingerprint = NULL;
    json_object_foreach ((json_t *)pinned, path, fingerprint) {
        if (!json_same(fingerprint, json_object_get(found, path))) {
            return path;
        }
    }
    return NULL;
}

bool pins_hold(const struct tool_call *call, struct tool_result *outcome)
{
    const json_t *pinned = call->context->pins;
    if (pinned == NULL) {
        return true;
    }
    AUTO_TOOL_RESULT struct tool_result found = {0};
    pins_take(call, &found);
    if (found.end != TOOL_SUCCEEDED) {
        outcome->end = found.end == TOOL_CANCELLED ? TOOL_CANCELLED : TOOL_NOT_RUN;
        error_set(&outcome->cause,
                  "Nothing ran, as the files that it names could not be checked: %s",
                  found.cause.message);
        return false;
    }
    const char *changed = first_changed_file(pinned, found.result);
    changed = changed != NULL ? changed : first_changed_file(found.result, pinned);
    if (changed != NULL) {
        outcome->end = TOOL_DRIFTED;
        error_set(&outcome->cause, "Nothing ran: %s has changed since %s.", changed,
                  call->context->watched != NULL ? "it was approved" : "the action was held");
    }
    return changed == NULL;
}
