#include "policy/tool.h"

#include "base/glob.h"
#include "base/text.h"
#include "policy/profile.h"

const char *const TOOL_NAMES[TOOL_BUILT_IN_COUNT] = {
    [TOOL_EXECUTE_PYTHON] = "execute_python", [TOOL_SHELL] = "shell",
    [TOOL_READ_FILE] = "read_file",           [TOOL_LIST_FILES] = "list_files",
    [TOOL_WRITE_FILE] = "write_file",         [TOOL_HTTP_REQUEST] = "http_request",
};

enum tool_kind tool_kind_of(const char *name)
{
    return (enum tool_kind)text_index_of(slice_of(name), TOOL_NAMES, TOOL_BUILT_IN_COUNT);
}

bool tool_is_upstream(const char *name)
{
    const char *separator = strstr(name, "__");
    return separator != NULL && separator != name && separator[2] != '\0';
}

bool tool_matches_any(const struct string_list *globs, const char *name)
{
    for (size_t at = 0; at < globs->count; at++) {
        if (glob_matches(slice_of(globs->items[at]), slice_of(name), GLOB_TEXT)) {
            return true;
        }
    }
    return false;
}

enum status tool_set_add(struct tool_set *set, const char *glob, struct error *error)
{
    if (strpbrk(glob, "*?") != NULL) {
        return string_list_add(&set->globs, slice_of(glob), error);
    }
    set->names = set->names == NULL ? json_object() : set->names;
    return json_put(set->names, glob, json_true(), error);
}

bool tool_set_has(const struct tool_set *set, const char *name)
{
    return json_object_get(set->names, name) != NULL || tool_matches_any(&set->globs, name);
}

void tool_set_release(struct tool_set *set)
{
    json_decref(set->names);
    string_list_release(&set->globs);
    *set = (struct tool_set){0};
}

bool policy_offers_tool(const struct policy_profile *profile, const char *tool,
                        enum policy_enforcement *enforcement)
{
    if (profile != NULL && tool_set_has(&profile->rules->caller_tools, tool)) {
        *enforcement = POLICY_ENFORCED_BY_CALLER;
        return true;
    }
    enum tool_kind kind = tool_kind_of(tool);
    *enforcement = kind == TOOL_OTHER || kind == TOOL_HTTP_REQUEST ? POLICY_ENFORCED_BY_GATEWAY
                                                                   : POLICY_ENFORCED_BY_SANDBOX;
    return profile != NULL && (kind != TOOL_OTHER || tool_is_upstream(tool)) &&
           tool_set_has(&profile->rules->tools, tool);
}

bool policy_asks_by_default(const struct policy_profile *profile, const char *tool)
{
    return tool_set_has(&profile->rules->asked_tools, tool);
}
