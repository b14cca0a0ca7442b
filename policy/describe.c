/* What a profile lets its agent do, for those who must put that into words. */
#include "policy/profile.h"
#include "policy/rule/rule.h"

static enum status list_set(const struct tool_set *set, struct string_list *patterns,
                            struct error *error)
{
    for (void *at = json_object_iter(set->names); at != NULL;
         at = json_object_iter_next(set->names, at)) {
        TRY(string_list_add(patterns, slice_of(json_object_iter_key(at)), error));
    }
    return string_list_merge(patterns, &set->globs, error);
}

enum status policy_caller_tools(const struct policy_profile *profile, struct string_list *patterns,
                                struct error *error)
{
    return list_set(&profile->rules->caller_tools, patterns, error);
}

struct policy_writing policy_writing_of(const struct policy_profile *profile)
{
    const struct policy_rules *rules = profile->rules;
    return (struct policy_writing){
        .patterns = rules->write_mode == WRITE_WITHIN_GLOBS ? &rules->write_globs : NULL,
        .is_reviewed = rules->write_mode == WRITE_AFTER_REVIEW,
        .may_delete = rules->may_delete && rules->write_mode != WRITE_NOTHING,
    };
}

bool policy_rule_concerns(const struct policy_profile *profile, size_t index, const char *tool)
{
    return rule_concerns_named(&profile->rules->items[index], tool, tool_in_profile(profile, tool));
}

bool policy_rule_binds_code(const struct policy_profile *profile, size_t index)
{
    return rule_binds_code(&profile->rules->items[index]);
}

static bool is_unconditional(const struct rule *rule)
{
    size_t conditions = rule->command_count + rule->paths.count + rule->host_texts.count +
                        rule->url_paths.count + rule->methods.count + rule->argument_count;
    return conditions == 0 && rule->info.budget_window_ms == 0;
}

static bool is_excluded(const struct policy_profile *profile, const char *tool)
{
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    enum tool_kind kind = tool_decided_kind(tool_in_profile(profile, tool));
    return !policy_offers_tool(profile, tool, &enforcement) ||
           (kind == TOOL_WRITE_FILE && profile->rules->write_mode == WRITE_NOTHING) ||
           (kind == TOOL_HTTP_REQUEST && !policy_has_network(profile));
}

enum policy_effect policy_usual_effect(const struct policy_profile *profile, const char *tool)
{
    if (is_excluded(profile, tool)) {
        return POLICY_DENY;
    }
    const struct policy_rules *rules = profile->rules;
    const struct tool *known = tool_in_profile(profile, tool);
    bool is_drafted =
        rules->write_mode == WRITE_IN_DRAFT && !tool_set_has(&rules->caller_tools, tool);
    bool is_submission = is_drafted && tool_kind_of(tool) == TOOL_SUBMIT_DRAFT;
    bool is_ruled = false;
    enum policy_effect strictest = POLICY_ALLOW;
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        bool waits = is_drafted && rule->info.effect == POLICY_ASK && known->is_change_set &&
                     rule_concerns_tool(rule, TOOLS[TOOL_WRITE_FILE].name);
        if (is_unconditional(rule) && rule_concerns_named(rule, tool, known) && !waits) {
            is_ruled = true;
            strictest = rule->info.effect < strictest ? rule->info.effect : strictest;
        }
    }
    if (is_submission) {
        return strictest == POLICY_DENY ? POLICY_DENY : POLICY_ASK;
    }
    if (is_ruled) {
        return strictest;
    }
    bool is_reviewed = known->is_change_set && rules->write_mode == WRITE_AFTER_REVIEW;
    return is_reviewed || policy_asks_by_default(profile, tool) ? POLICY_ASK : POLICY_ALLOW;
}
