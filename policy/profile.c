/* One profile: the defaults, then each mapping of its lineage in turn, then its rules. */
#include "base/clock.h"
#include "policy/profile_keys.h"
#include "policy/request/hosts.h"

void policy_profile_release(struct policy_profile *profile)
{
    struct policy_rules *rules = profile->rules;
    if (rules != NULL) {
        tool_set_release(&rules->tools);
        tool_set_release(&rules->caller_tools);
        tool_set_release(&rules->asked_tools);
        string_list_release(&rules->write_globs);
        for (size_t at = 0; at < rules->count; at++) {
            rule_release(&rules->items[at]);
        }
        free(rules->items);
        rule_index_release(&rules->index);
        free(rules);
    }
    free(profile->name);
    string_list_release(&profile->network_hosts);
    string_list_release(&profile->denied_hosts);
    string_list_release(&profile->denied_addresses);
    string_list_release(&profile->inspected_hosts);
    free(profile->workspace);
    profile_release_pairs(&profile->mounts, &profile->mount_count);
    string_list_release(&profile->hide);
    string_list_release(&profile->scratch);
    string_list_release(&profile->workspace_roots);
    string_list_release(&profile->toolchains);
    free(profile->git_name);
    free(profile->git_email);
    free(profile->python);
    profile_release_pairs(&profile->env, &profile->env_count);
    profile_release_pairs(&profile->env_secrets, &profile->env_secret_count);
    requirement_release(&profile->approval);
    string_list_release(&profile->verifiers);
}

static struct policy_rules *rules_of(void *profile)
{
    return ((struct policy_profile *)profile)->rules;
}

static enum status read_file_write(const struct yaml_node *node, void *object, struct error *error)
{
    static const char *const words[] = {"false", "true", "review", "draft"};
    struct policy_profile *profile = object;
    struct policy_rules *rules = profile->rules;
    bool is_on = false;
    int word = 0;
    string_list_release(&rules->write_globs);
    if (yaml_is_boolean(node, &is_on)) {
        rules->write_mode = is_on ? WRITE_ANYWHERE : WRITE_NOTHING;
    } else if (profile_is_keyword(node, "/*.")) {
        TRY(yaml_read_choice(node, "file_write", words, COUNT_OF(words), &word, error));
        rules->write_mode = strcmp(words[word], "draft") == 0 ? WRITE_IN_DRAFT : WRITE_AFTER_REVIEW;
    } else {
        TRY(path_globs_read(node, profile->workspace, &rules->write_globs, error));
        rules->write_mode = rules->write_globs.count > 0 ? WRITE_WITHIN_GLOBS : WRITE_NOTHING;
    }
    return STATUS_OK;
}

static enum status read_file_delete(const struct yaml_node *node, void *profile,
                                    struct error *error)
{
    return yaml_read_boolean(node, &rules_of(profile)->may_delete, error);
}

static enum status read_tool_set(const struct yaml_node *node, struct tool_set *set,
                                 struct error *error)
{
    tool_set_release(set);
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        TRY(tool_glob_check(yaml_item(node, at), error));
        TRY(tool_set_add(set, yaml_item(node, at)->text, error));
    }
    return STATUS_OK;
}

static enum status read_tools(const struct yaml_node *node, void *profile, struct error *error)
{
    return read_tool_set(node, &rules_of(profile)->tools, error);
}

static enum status read_caller_tools(const struct yaml_node *node, void *profile,
                                     struct error *error)
{
    return read_tool_set(node, &rules_of(profile)->caller_tools, error);
}

static enum status read_approval_required(const struct yaml_node *node, void *profile,
                                          struct error *error)
{
    static const char *const words[] = {"true", "false"};
    struct tool_set *asked = &rules_of(profile)->asked_tools;
    bool is_on = false;
    int word = 0;
    if (node->kind == YAML_LIST) {
        return read_tool_set(node, asked, error);
    }
    if (!yaml_is_boolean(node, &is_on)) {
        enum status status =
            yaml_read_choice(node, "approval_required", words, COUNT_OF(words), &word, error);
        struct error cause = *error;
        return fail(error, status, "%.900s (or list tools in [...])", cause.message);
    }
    tool_set_release(asked);
    return is_on ? tool_set_add(asked, "*", error) : STATUS_OK;
}

static enum status read_verifiers(const struct yaml_node *node, void *names, struct error *error)
{
    string_list_release(names);
    if (yaml_item_count(node) > POLICY_MOST_VERIFIERS) {
        return yaml_fail(node, error, "a profile has at most %d verifiers", POLICY_MOST_VERIFIERS);
    }
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        struct slice name;
        TRY(yaml_read_slice(item, &name, error));
        TRY(yaml_at(item, policy_check_label(name, "a verifier's name", error), error));
        TRY(string_list_include(names, name, error));
    }
    return STATUS_OK;
}

static enum status read_elsewhere(const struct yaml_node *node, void *profile, struct error *error)
{
    (void)node;
    (void)profile;
    (void)error;
    return STATUS_OK;
}

#define PROFILE_FIELD(key, reader) \
    YAML_FIELD(#key, YAML_AS_CUSTOM, struct policy_profile, key), .read = (reader)

static const struct yaml_field PROFILE_FIELDS[] = {
    {"extends", YAML_AS_CUSTOM, .read = read_elsewhere},
    {PROFILE_FIELD(workspace, profile_read_absolute)},
    {"network", YAML_AS_CUSTOM, .read = profile_read_network},
    {"other_hosts", YAML_AS_CUSTOM, .read = profile_read_other_hosts},
    {"file_write", YAML_AS_CUSTOM, .read = read_file_write},
    {"file_delete", YAML_AS_CUSTOM, .read = read_file_delete},
    {"approval_required", YAML_AS_CUSTOM, .read = read_approval_required},
    {"tools", YAML_AS_CUSTOM, .read = read_tools},
    {"caller_tools", YAML_AS_CUSTOM, .read = read_caller_tools},
    {"mounts", YAML_AS_CUSTOM, .read = profile_read_mounts},
    {PROFILE_FIELD(hide, profile_read_hide)},
    {"scratch", YAML_AS_CUSTOM, .read = profile_read_scratch},
    {PROFILE_FIELD(workspace_roots, profile_read_folders)},
    {PROFILE_FIELD(toolchains, profile_read_folders)},
    {"git", YAML_AS_CUSTOM, .read = profile_read_git},
    {PROFILE_FIELD(python, profile_read_absolute)},
    {"env", YAML_AS_CUSTOM, .read = profile_read_env},
    {PROFILE_FIELD(limits, profile_read_limits)},
    {PROFILE_FIELD(approval, requirement_read)},
    {PROFILE_FIELD(verifiers, read_verifiers)},
    {"rules", YAML_AS_CUSTOM, .read = read_elsewhere},
};

static enum status set_defaults(const char *name, struct policy_profile *profile,
                                struct error *error)
{
    *profile = (struct policy_profile){
        .name = strdup(name),
        .limits = PROFILE_FIRST_LIMITS,
        .approval = {.quorum = 1, .expires_ms = HOUR_MS},
        .rules = calloc(1, sizeof *profile->rules),
    };
    if (profile->name == NULL || profile->rules == NULL) {
        return fail_memory(error);
    }
    profile->rules->may_delete = true;
    for (int kind = 0; kind < TOOL_BUILT_IN_COUNT; kind++) {
        if (TOOLS[kind].decided_as == NULL) {
            TRY(tool_set_add(&profile->rules->tools, TOOLS[kind].name, error));
        }
    }
    return tool_set_add(&profile->rules->asked_tools, "*", error);
}

/* `lines` maps each id so far to its line. */
static enum status add_rule(const struct yaml_node *node, struct policy_profile *profile,
                            json_t *lines, struct error *error)
{
    struct policy_rules *rules = profile->rules;
    struct rule *rule = LIST_PUSH(rules->items, rules->count);
    if (rule == NULL) {
        return fail_memory(error);
    }
    TRY(rule_read(node, profile, rule, error));
    const json_t *line = json_object_get(lines, rule->info.id);
    const struct yaml_node *id = yaml_get(node, "id");
    if (line != NULL && id != NULL) {
        return yaml_fail(id, error, "profile \"%s\" already has a rule \"%s\", on line %lld",
                         profile->name, id->text, json_integer_value(line));
    }
    if (line != NULL) {
        return yaml_fail(node, error, "profile \"%s\" already has this rule, on line %lld",
                         profile->name, json_integer_value(line));
    }
    return json_put(lines, rule->info.id, json_integer((json_int_t)node->line), error);
}

static int compare_ids(const void *left, const void *right)
{
    return strcmp(((const struct rule *)left)->info.id, ((const struct rule *)right)->info.id);
}

/* Works out what the sandbox needs to know of the rules. */
static enum status finish(struct policy_profile *profile, struct error *error)
{
    struct policy_rules *rules = profile->rules;
    bool checks = rules->write_mode != WRITE_ANYWHERE || !rules->may_delete ||
                  profile->hide.count > 0 || profile->env_secret_count > 0;
    profile->may_ask_about_changes = rules->write_mode == WRITE_AFTER_REVIEW ||
                                     rules->write_mode == WRITE_IN_DRAFT ||
                                     profile->verifiers.count > 0 ||
                                     tool_set_has(&rules->asked_tools, TOOLS[TOOL_WRITE_FILE].name);
    if (rules->count > 0) {
        qsort(rules->items, rules->count, sizeof *rules->items, compare_ids);
    }
    for (const struct rule *rule = rules->items; rule != NULL && rule < rules->items + rules->count;
         rule++) {
        checks = checks || (rule->info.effect != POLICY_ALLOW &&
                            rule_concerns_tool(rule, TOOLS[TOOL_WRITE_FILE].name));
        profile->may_ask_about_changes |= rule->info.effect == POLICY_ASK &&
                                          rule_concerns_tool(rule, TOOLS[TOOL_WRITE_FILE].name);
    }
    TRY(request_list_ruled_hosts(profile, error));
    if (profile->python == NULL) {
        profile->python = strdup(profile->toolchains.count > 0 ? "python3" : "/usr/bin/python3");
        TRY(profile->python == NULL ? fail_memory(error) : STATUS_OK);
    }
    profile_complete_limits(&profile->limits, rules->write_mode == WRITE_IN_DRAFT);
    if (rules->write_mode == WRITE_IN_DRAFT) {
        profile->writes = POLICY_WRITES_DRAFT;
    } else if (rules->write_mode != WRITE_NOTHING) {
        profile->writes = checks ? POLICY_WRITES_STAGED : POLICY_WRITES_DIRECT;
    }
    return rule_index_build(rules->items, rules->count, &rules->index, error);
}

enum status profile_read(const char *name, const struct lineage *lineage,
                         struct policy_profile *profile, struct error *error)
{
    TRY(set_defaults(name, profile, error));
    for (size_t at = 0; at < lineage->count; at++) {
        TRY(yaml_read_fields(lineage->nodes[at], PROFILE_FIELDS, COUNT_OF(PROFILE_FIELDS), profile,
                             error));
    }

    /* Last, since an inherited rule's approval lies over that of the profile which inherits it. */
    AUTO_JSON json_t *lines = json_object();
    for (size_t at = 0; at < lineage->count; at++) {
        const struct yaml_node *rules = yaml_get(lineage->nodes[at], "rules");
        if (rules != NULL && rules->kind != YAML_LIST && !yaml_is_null(rules)) {
            return yaml_fail(rules, error, "rules is a list; start each rule with \"- \"");
        }
        for (size_t index = 0; rules != NULL && index < rules->count; index++) {
            TRY(add_rule(yaml_item(rules, index), profile, lines, error));
        }
    }
    return finish(profile, error);
}

static enum status read_tool_execution(const struct yaml_node *node, void *profile,
                                       struct error *error)
{
    static const char *const words[] = {
        [POLICY_DENY] = "denied", [POLICY_ASK] = "approval_required", [POLICY_ALLOW] = "allowed"};
    int effect = 0;
    TRY(yaml_read_choice(node, "tool_execution", words, COUNT_OF(words), &effect, error));
    if (effect == POLICY_DENY) {
        tool_set_release(&rules_of(profile)->tools);
    } else if (effect == POLICY_ALLOW) {
        tool_set_release(&rules_of(profile)->asked_tools);
    }
    return STATUS_OK;
}

enum status profile_read_one_agent(const char *name, const struct yaml_node *sandbox,
                                   struct policy_profile *profile, struct error *error)
{
    static const struct yaml_field fields[] = {
        {"network_access", YAML_AS_CUSTOM, .read = profile_read_network},
        {"file_write", YAML_AS_CUSTOM, .read = read_file_write},
        {"tool_execution", YAML_AS_CUSTOM, .read = read_tool_execution},
        {COUNT_FIELD("max_tokens_per_action", struct policy_profile, limits.tokens_per_action)},
    };
    TRY(set_defaults(name, profile, error));
    TRY(yaml_read_fields(sandbox, fields, COUNT_OF(fields), profile, error));
    return finish(profile, error);
}
