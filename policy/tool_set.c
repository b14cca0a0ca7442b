#include "policy/tool_set.h"

#include "base/glob.h"
#include "policy/profile.h"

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

const struct tool *tool_in_profile(const struct policy_profile *profile, const char *name)
{
    bool is_callers = profile != NULL && tool_set_has(&profile->rules->caller_tools, name);
    return is_callers ? tool_enforced(name, POLICY_ENFORCED_BY_CALLER) : tool_of(name);
}

/* A glob that was written for other tools, such as "e*", must not bring this one in. */
static bool offers_variant(const struct policy_rules *rules, const struct tool *tool)
{
    return json_object_get(rules->tools.names, tool->name) != NULL ||
           (tool_set_has(&rules->tools, tool->decided_as) &&
            !tool_set_has(&rules->caller_tools, tool->decided_as));
}

bool policy_offers_tool(const struct policy_profile *profile, const char *tool,
                        enum policy_enforcement *enforcement)
{
    if (profile != NULL && tool_set_has(&profile->rules->caller_tools, tool)) {
        *enforcement = POLICY_ENFORCED_BY_CALLER;
        return true;
    }
    const struct tool *known = tool_of(tool);
    *enforcement = known->enforcement;
    if (known->is_for_drafts) {
        return profile != NULL && profile->writes == POLICY_WRITES_DRAFT;
    }
    if (known->decided_as != NULL) {
        return profile != NULL && offers_variant(profile->rules, known);
    }
    return profile != NULL && (known->kind != TOOL_OTHER || tool_is_upstream(tool)) &&
           tool_set_has(&profile->rules->tools, tool);
}

bool policy_asks_by_default(const struct policy_profile *profile, const char *tool)
{
    const struct tool_set *asked = &profile->rules->asked_tools;
    const struct tool *known = tool_in_profile(profile, tool);
    /* A search shows only what needs no approval, so one would add nothing to it. */
    if (known->kind == TOOL_SEARCH_FILES) {
        return json_object_get(asked->names, tool) != NULL;
    }
    return tool_set_has(asked, tool) ||
           (known->decided_as != NULL && tool_set_has(asked, known->decided_as));
}
