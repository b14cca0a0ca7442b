/* One rule, from its mapping. */
#include <ctype.h>

#include "base/encoding.h"
#include "base/glob.h"
#include "base/text.h"
#include "policy/profile.h"

#define LONGEST_REASON 1000
#define GENERATED_ID_BYTES 5

struct reading {
    struct rule *rule;
    const struct policy_profile *profile;
};

void rule_release(struct rule *rule)
{
    free(rule->info.id);
    free(rule->info.reason);
    free(rule->info.budget_sum);
    json_decref(rule->info.written);
    string_list_release(&rule->tools);
    for (size_t at = 0; at < rule->command_count; at++) {
        command_pattern_release(&rule->commands[at]);
    }
    free(rule->commands);
    string_list_release(&rule->paths);
    string_list_release(&rule->host_texts);
    free(rule->hosts);
    string_list_release(&rule->url_paths);
    string_list_release(&rule->loose_url_paths);
    string_list_release(&rule->methods);
    for (size_t at = 0; at < rule->argument_count; at++) {
        argument_test_release(&rule->arguments[at]);
    }
    free(rule->arguments);
    requirement_release(&rule->requirement);
}

static struct rule *rule_of(void *reading)
{
    return ((struct reading *)reading)->rule;
}

static enum status read_id(const struct yaml_node *node, void *reading, struct error *error)
{
    TRY(name_read(node, "id", error));
    return yaml_read_text(node, &rule_of(reading)->info.id, error);
}

static enum status read_effect(const struct yaml_node *node, void *reading, struct error *error)
{
    int effect = 0;
    TRY(yaml_read_choice(node, "effect", POLICY_EFFECT_NAMES, COUNT_OF(POLICY_EFFECT_NAMES),
                         &effect, error));
    rule_of(reading)->info.effect = (enum policy_effect)effect;
    return STATUS_OK;
}

static enum status read_reason(const struct yaml_node *node, void *reading, struct error *error)
{
    TRY(yaml_read_text(node, &rule_of(reading)->info.reason, error));
    return strlen(node->text) <= LONGEST_REASON
               ? STATUS_OK
               : yaml_fail(node, error, "a reason is at most %d bytes", LONGEST_REASON);
}

/* An empty condition must not pass for an absent one, which would match everything. */
static enum status expect_items(const struct yaml_node *node, struct error *error)
{
    return yaml_item_count(node) > 0
               ? STATUS_OK
               : yaml_fail(node, error, "this condition is empty, so the rule would never match");
}

static enum status read_each(const struct yaml_node *node, struct rule *rule,
                             enum status (*add)(struct rule *, struct slice, struct error *),
                             struct error *error)
{
    TRY(expect_items(node, error));
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        struct slice text;
        TRY(yaml_read_slice(item, &text, error));
        if (text.length > GLOB_LONGEST) {
            return yaml_fail(item, error, "a pattern is at most %d bytes", GLOB_LONGEST);
        }
        TRY(yaml_at(item, add(rule, text, error), error));
    }
    return STATUS_OK;
}

static enum status read_tools(const struct yaml_node *node, void *reading, struct error *error)
{
    TRY(expect_items(node, error));
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        TRY(tool_glob_check(yaml_item(node, at), error));
    }
    return yaml_read_texts(node, &rule_of(reading)->tools, error);
}

static enum status add_command(struct rule *rule, struct slice text, struct error *error)
{
    struct command_pattern *pattern = LIST_PUSH(rule->commands, rule->command_count);
    return pattern == NULL ? fail_memory(error) : command_pattern_parse(text, pattern, error);
}

static enum status read_commands(const struct yaml_node *node, void *reading, struct error *error)
{
    return read_each(node, rule_of(reading), add_command, error);
}

static enum status read_paths(const struct yaml_node *node, void *object, struct error *error)
{
    const struct reading *reading = object;
    TRY(expect_items(node, error));
    return path_globs_read(node, reading->profile->workspace, &reading->rule->paths, error);
}

static enum status add_host(struct rule *rule, struct slice text, struct error *error)
{
    size_t count = rule->host_texts.count;
    struct host_pattern *pattern = LIST_PUSH(rule->hosts, count);
    if (pattern == NULL) {
        return fail_memory(error);
    }
    TRY(host_pattern_parse(text, pattern, error));
    return string_list_add(&rule->host_texts, text, error);
}

static enum status read_hosts(const struct yaml_node *node, void *reading, struct error *error)
{
    return read_each(node, rule_of(reading), add_host, error);
}

static enum status add_url_path(struct rule *rule, struct slice text, struct error *error)
{
    if (!slice_starts_with(text, "/") && !slice_starts_with(text, "**")) {
        return fail(error, STATUS_INVALID, "a url_path starts with / or **");
    }
    if (strpbrk(text.data, "?#{") != NULL) {
        return fail(error, STATUS_INVALID,
                    "a url_path has no query, fragment or {name}; use * for any segment");
    }
    AUTO_BUFFER struct buffer normal = buffer_make(GLOB_LONGEST);
    AUTO_BUFFER struct buffer loose = buffer_make(GLOB_LONGEST);
    url_append_normal(&normal, text);
    url_path_loosen(text, &loose);
    TRY(buffer_check(&normal, error));
    TRY(buffer_check(&loose, error));
    TRY(string_list_add(&rule->url_paths, buffer_slice(&normal), error));
    return string_list_add(&rule->loose_url_paths,
                           slice_from(buffer_slice(&loose), text.data[0] == '/' ? 0 : 1), error);
}

static enum status read_url_paths(const struct yaml_node *node, void *reading, struct error *error)
{
    return read_each(node, rule_of(reading), add_url_path, error);
}

/* A fixed list, since a misspelt method would quietly match nothing. */
static enum status read_methods(const struct yaml_node *node, void *reading, struct error *error)
{
    static const char *const methods[] = {
        "GET",   "HEAD",   "POST",     "PUT",       "PATCH", "DELETE", "OPTIONS",
        "TRACE", "QUERY",  "PROPFIND", "PROPPATCH", "MKCOL", "COPY",   "MOVE",
        "LOCK",  "UNLOCK", "REPORT",   "SEARCH",    "PURGE", "LIST",   "CONNECT",
    };
    TRY(expect_items(node, error));
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        struct yaml_node upper = *yaml_item(node, at);
        AUTO_FREE char *text = NULL;
        TRY(yaml_read_text(&upper, &text, error));
        for (char *letter = text; *letter != '\0'; letter++) {
            *letter = (char)toupper((unsigned char)*letter);
        }
        upper.text = text;
        int index = 0;
        TRY(yaml_read_choice(&upper, "method", methods, COUNT_OF(methods), &index, error));
        TRY(string_list_include(&rule_of(reading)->methods, slice_of(text), error));
    }
    return STATUS_OK;
}

static enum status read_arguments(const struct yaml_node *node, void *reading, struct error *error)
{
    struct rule *rule = rule_of(reading);
    TRY(yaml_expect_mapping(node, error));
    if (rule->tools.count == 0) {
        return yaml_fail(node, error, "args needs a tool in the same rule");
    }
    if (node->count == 0) {
        return yaml_fail(node, error, "args names no argument");
    }
    for (size_t at = 0; at < node->count; at++) {
        struct argument_test *test = LIST_PUSH(rule->arguments, rule->argument_count);
        if (test == NULL) {
            return fail_memory(error);
        }
        TRY(argument_key_read(node->entries[at].key, &test->key, error));
        TRY(argument_test_read(node->entries[at].value, rule->info.effect == POLICY_ALLOW, test,
                               error));
    }
    return STATUS_OK;
}

static enum status read_sum(const struct yaml_node *node, void *key, struct error *error)
{
    return argument_key_read(node, key, error);
}

static enum status read_maximum(const struct yaml_node *node, void *member, struct error *error)
{
    double *maximum = member;
    TRY(yaml_read_number(node, maximum, error));
    return *maximum > 0 ? STATUS_OK : yaml_fail(node, error, "a budget's max must be above zero");
}

static enum status read_budget(const struct yaml_node *node, void *reading, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("sum", YAML_AS_CUSTOM, struct policy_rule_info, budget_sum), .read = read_sum},
        {YAML_FIELD("max", YAML_AS_CUSTOM, struct policy_rule_info, budget_maximum),
         .read = read_maximum, .required = true},
        {YAML_FIELD("per", YAML_AS_DURATION, struct policy_rule_info, budget_window_ms),
         .required = true},
    };
    struct rule *rule = rule_of(reading);
    if (rule->info.effect != POLICY_ALLOW) {
        return yaml_fail(node, error, "only an allow rule has a budget");
    }
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), &rule->info, error));
    return rule->info.budget_sum == NULL || rule->tools.count > 0
               ? STATUS_OK
               : yaml_fail(node, error, "a budget's sum needs a tool in the same rule");
}

static enum status read_approval(const struct yaml_node *node, void *reading, struct error *error)
{
    struct rule *rule = rule_of(reading);
    return rule->info.effect == POLICY_ASK
               ? requirement_read(node, &rule->requirement, error)
               : yaml_fail(node, error, "only an ask rule has an approval");
}

static enum status read_untrusted(const struct yaml_node *node, void *reading, struct error *error)
{
    static const char *const words[] = {"ask", "allow"};
    struct rule *rule = rule_of(reading);
    int word = 0;
    if (rule->info.effect != POLICY_ALLOW) {
        return yaml_fail(node, error, "only an allow rule says what untrusted data gets");
    }
    TRY(yaml_read_choice(node, "untrusted", words, COUNT_OF(words), &word, error));
    rule->takes_untrusted = word == 1;
    return STATUS_OK;
}

static enum status refuse_contradiction(const struct yaml_node *node, const struct rule *rule,
                                        struct error *error)
{
    bool has_command = rule->command_count > 0;
    bool has_path = rule->paths.count > 0;
    bool has_url = rule->host_texts.count + rule->url_paths.count + rule->methods.count > 0;
    for (int kind = 0; kind < TOOL_BUILT_IN_COUNT; kind++) {
        if (rule_concerns_tool(rule, TOOLS[kind].name)) {
            return STATUS_OK;
        }
    }
    if (!has_command && !has_path && !has_url) {
        return STATUS_OK;
    }
    return yaml_fail(node, error,
                     "these conditions contradict each other, so the rule would never match%s%s%s; "
                     "for other tools, use args",
                     has_command ? "; only shell has a command" : "",
                     has_path ? "; only the file tools have a path" : "",
                     has_url ? "; only http_request has a host, url_path and method" : "");
}

/* From the rule's content, so that moving it within the file keeps its id and its budget. */
static enum status generate_id(struct rule *rule, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(8 * YAML_EXPANDED_LIMIT);
    json_append_canonical(&text, rule->info.written);
    TRY(buffer_check(&text, error));
    struct hash hash = hash_of(buffer_slice(&text));
    char digits[2 * GENERATED_ID_BYTES + 1];
    hex_encode(slice_make(hash.bytes, GENERATED_ID_BYTES), digits);
    buffer_reset(&text);
    buffer_printf(&text, "%s-%s", POLICY_EFFECT_NAMES[rule->info.effect], digits);
    return buffer_take(&text, &rule->info.id, error);
}

enum status rule_read(const struct yaml_node *node, const struct policy_profile *profile,
                      struct rule *rule, struct error *error)
{
    static const struct yaml_field fields[] = {
        {"id", YAML_AS_CUSTOM, .read = read_id},
        {"effect", YAML_AS_CUSTOM, .read = read_effect, .required = true},
        {"reason", YAML_AS_CUSTOM, .read = read_reason},
        {"tool", YAML_AS_CUSTOM, .read = read_tools},
        {"command", YAML_AS_CUSTOM, .read = read_commands},
        {"path", YAML_AS_CUSTOM, .read = read_paths},
        {"host", YAML_AS_CUSTOM, .read = read_hosts},
        {"url_path", YAML_AS_CUSTOM, .read = read_url_paths},
        {"method", YAML_AS_CUSTOM, .read = read_methods},
        {"args", YAML_AS_CUSTOM, .read = read_arguments},
        {"budget", YAML_AS_CUSTOM, .read = read_budget},
        {"approval", YAML_AS_CUSTOM, .read = read_approval},
        {"untrusted", YAML_AS_CUSTOM, .read = read_untrusted},
    };
    rule->info.line = node->line;
    rule->info.column = node->column;
    TRY(requirement_copy(&profile->approval, &rule->requirement, error));
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), &(struct reading){rule, profile}, error));
    TRY(refuse_contradiction(node, rule, error));
    TRY(yaml_to_json(node, &rule->info.written, error));
    return rule->info.id == NULL ? generate_id(rule, error) : STATUS_OK;
}
