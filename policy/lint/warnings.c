/* What loads, but is probably looser than its author meant. */
#include <math.h>

#include "base/glob.h"
#include "base/text.h"
#include "policy/lint/credentials.h"
#include "policy/lint/shadow.h"
#include "policy/lint/warnings.h"

#define MOST_WARNINGS 1000

struct warning {
    size_t line;
    size_t column;
    char *text;
};

struct survey {
    const char *file_name;
    struct warning *found;
    size_t count;
    size_t comparisons;
    bool lacks_memory;

    /* What any profile offers: a rule may be written for the profiles that extend its own. */
    struct tool_set offered;
    bool reaches_outside; /* of the workspace, through mounts or a caller's file tools */
};

static void suggester_release(struct survey *survey)
{
    for (size_t at = 0; at < survey->count; at++) {
        free(survey->found[at].text);
    }
    free(survey->found);
    tool_set_release(&survey->offered);
}

PRINTF_LIKE(4, 5)
static void warn(struct survey *survey, size_t line, size_t column, const char *format, ...)
{
    if (survey->count == MOST_WARNINGS) {
        return;
    }
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    buffer_printf(&text, "%s:%zu:%zu: warning: ", survey->file_name, line, column);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    struct error ignored;
    struct warning *added = LIST_PUSH(survey->found, survey->count);
    if (added == NULL || buffer_take(&text, &added->text, &ignored) != STATUS_OK) {
        survey->lacks_memory = true;
        return;
    }
    added->line = line;
    added->column = column;
}

#define warn_at(survey, place, ...) warn((survey), (place)->line, (place)->column, __VA_ARGS__)

static void warn_of_shadow(struct survey *survey, const struct policy_rules *rules,
                           const struct rule *rule)
{
    for (size_t at = 0; at < rules->count && survey->comparisons++ < COMPARISON_LIMIT; at++) {
        const struct rule *other = &rules->items[at];
        if (other->info.effect != POLICY_ALLOW && rule_covers(other, rule, &survey->comparisons)) {
            warn_at(
                survey, &rule->info,
                "rule \"%s\" never allows anything: it is shadowed by \"%s\" on line %zu, since "
                "%s beats allow in any order",
                rule->info.id, other->info.id, other->info.line,
                POLICY_EFFECT_NAMES[other->info.effect]);
            return;
        }
    }
}

/* Allowed programs */

static bool is_interpreter(struct slice name)
{
    static const char *const globs[] = {
        "python", "python2*", "python3*", "node", "nodejs", "deno", "bun",  "perl",   "ruby",
        "php",    "lua",      "awk",      "gawk", "mawk",   "sed",  "make", "npx",    "npm",
        "pnpm",   "yarn",     "uv",       "uvx",  "pip",    "pip3", "ssh",  "docker", "git",
        "tar",    "vi",       "vim",      "eval", "source", ".",    "trap",
    };
    for (size_t at = 0; at < COUNT_OF(globs); at++) {
        if (glob_matches(slice_of(globs[at]), name, GLOB_WORD)) {
            return true;
        }
    }
    return false;
}

/* `git status *` fixes what git does, while `git *` and `python3 -c *` leave it to the agent. */
static bool runs_anything(const struct command_pattern *pattern)
{
    struct slice name = path_base_name(slice_of(pattern->words.items[0]));
    bool has_wildcard = pattern->is_open_ended;
    bool has_operand = false;
    for (size_t at = 1; at < pattern->words.count; at++) {
        const char *word = pattern->words.items[at];
        has_wildcard = has_wildcard || strchr(word, '*') != NULL;
        has_operand = has_operand || (word[0] != '-' && word[0] != '*' &&
                                      strcmp(word, "run") != 0 && strcmp(word, "exec") != 0);
    }
    return slice_is(name, "*") ||
           (has_wildcard && (shell_is_wrapper(name) || (is_interpreter(name) && !has_operand)));
}

static void warn_of_open_regex(struct survey *survey, const struct rule *rule)
{
    for (size_t at = 0; at < rule->argument_count; at++) {
        const char *key = rule->arguments[at].key;
        const json_t *written = json_object_get(json_object_get(rule->info.written, "args"), key);
        const json_t *regexes = json_object_get(written, "regex");
        for (size_t index = 0; index < rule->arguments[at].regex_count; index++) {
            struct slice regex =
                json_slice(json_is_array(regexes) ? json_array_get(regexes, index) : regexes);
            if (strchr(regex.data, '^') == NULL || strchr(regex.data, '$') == NULL) {
                warn_at(survey, &rule->info,
                        "rule \"%s\" allows any %s that holds a match of its regex; put ^ and $ "
                        "around it to match the whole",
                        rule->info.id, key);
            }
        }
    }
}

/* Gaps between ranges */

static const struct argument_test *range_on(const struct rule *rule, const char *tool,
                                            const char *key)
{
    for (size_t at = 0; at < rule->argument_count; at++) {
        if (rule->arguments[at].has_range && strcmp(rule->arguments[at].key, key) == 0) {
            return rule_concerns_tool(rule, tool) ? &rule->arguments[at] : NULL;
        }
    }
    return NULL;
}

/* Looks just past one end of a range: `sign` is 1 for the high end and -1 for the low. */
static void warn_of_gap_beyond(struct survey *survey, const struct policy_profile *profile,
                               const struct rule *rule, const struct argument_test *test,
                               double sign)
{
    const char *tool = rule->tools.items[0];
    double end = sign > 0 ? test->range.high : test->range.low;
    bool is_excluded = sign > 0 ? test->range.excludes_high : test->range.excludes_low;
    double probe = is_excluded ? end : nextafter(end, sign * INFINITY);
    double next = INFINITY;
    if (!isfinite(end)) {
        return;
    }
    for (size_t at = 0; at < profile->rules->count; at++) {
        const struct rule *other = &profile->rules->items[at];
        const struct argument_test *beside = range_on(other, tool, test->key);
        bool catches_all = other->argument_count == 0 && rule_concerns_tool(other, tool);
        if (survey->comparisons++ >= COMPARISON_LIMIT || catches_all ||
            (beside != NULL && argument_range_holds(&beside->range, probe))) {
            return;
        }
        if (beside != NULL && beside->range.low >= end) {
            next = fmin(next, beside->range.low);
        }
    }
    if (sign > 0 && isfinite(next)) {
        warn_at(survey, &rule->info,
                "there is a gap after rule \"%s\": in profile \"%s\", %s with %s between %.15g and "
                "%.15g matches no rule, and is allowed by default",
                rule->info.id, profile->name, tool, test->key, end, next);
    } else if (rule->info.effect == POLICY_ALLOW) {
        warn_at(survey, &rule->info,
                "there is a gap beside rule \"%s\": in profile \"%s\", %s with %s %s %.15g matches "
                "no rule, and is allowed by default",
                rule->info.id, profile->name, tool, test->key, sign > 0 ? "above" : "below", end);
    }
}

static void warn_of_gaps(struct survey *survey, const struct policy_profile *profile,
                         const struct rule *rule)
{
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    if (rule->tools.count == 0 ||
        !policy_offers_tool(profile, rule->tools.items[0], &enforcement) ||
        policy_asks_by_default(profile, rule->tools.items[0])) {
        return;
    }
    for (size_t at = 0; at < rule->argument_count; at++) {
        if (rule->arguments[at].has_range) {
            warn_of_gap_beyond(survey, profile, rule, &rule->arguments[at], 1);
            warn_of_gap_beyond(survey, profile, rule, &rule->arguments[at], -1);
        }
    }
    if (rule->info.budget_window_ms != 0) {
        warn_at(survey, &rule->info,
                "once the budget of rule \"%s\" is spent, profile \"%s\" allows %s by default; add "
                "it to approval_required",
                rule->info.id, profile->name, rule->tools.items[0]);
    }
}

/* Names that match nothing */

static void warn_of_unknown_tool(struct survey *survey, size_t line, size_t column,
                                 const char *tool)
{
    if (strpbrk(tool, "*?") != NULL || tool_kind_of(tool) != TOOL_OTHER ||
        tool_set_has(&survey->offered, tool) || survey->count == MOST_WARNINGS) {
        return;
    }
    const char *built_in[TOOL_BUILT_IN_COUNT];
    for (size_t at = 0; at < COUNT_OF(built_in); at++) {
        built_in[at] = TOOLS[at].name;
    }
    const char *likely = text_likely_word(slice_of(tool), built_in, COUNT_OF(built_in));
    json_t *names = survey->offered.names;
    for (void *at = json_object_iter(names); at != NULL && survey->comparisons < COMPARISON_LIMIT;
         at = json_object_iter_next(names, at)) {
        const char *pair[] = {likely, json_object_iter_key(at)};
        likely = text_likely_word(slice_of(tool), pair, COUNT_OF(pair));
        survey->comparisons += 100;
    }
    warn(survey, line, column, "no profile offers a tool \"%s\"%s%s%s", tool,
         likely == NULL ? "; one that the agent runs itself belongs in caller_tools"
                        : "; did you mean \"",
         likely == NULL ? "" : likely, likely == NULL ? "" : "\"?");
}

static bool reaches_outside(const struct policy_profile *profile)
{
    bool reaches = profile->mount_count > 0;
    for (int kind = 0; kind < TOOL_BUILT_IN_COUNT; kind++) {
        reaches = reaches || (tool_set_has(&profile->rules->caller_tools, TOOLS[kind].name) &&
                              tool_in_profile(profile, TOOLS[kind].name)->kind != TOOL_OTHER);
    }
    return reaches;
}

/* In a .gitignore, a leading slash means the top of the project. Here it does not. */
static void warn_of_absolute_paths(struct survey *survey, const struct rule *rule)
{
    for (size_t at = 0; at < rule->paths.count && !survey->reaches_outside; at++) {
        const char *glob = rule->paths.items[at];
        if (glob[0] == '/') {
            warn_at(survey, &rule->info,
                    "in rule \"%s\", \"%s\" matches nothing: it lies outside the workspace, where "
                    "paths are denied anyway; for a path within it, leave out the first /",
                    rule->info.id, glob);
        }
    }
}

static enum status gather_offered(struct survey *survey, const struct tool_set *set, bool is_caller,
                                  struct error *error)
{
    for (void *at = json_object_iter(set->names); at != NULL;
         at = json_object_iter_next(set->names, at)) {
        const char *name = json_object_iter_key(at);
        TRY(is_caller || tool_is_upstream(name) ? tool_set_add(&survey->offered, name, error)
                                                : STATUS_OK);
    }
    return string_list_merge(&survey->offered.globs, &set->globs, error);
}

static void warn_of_keys(struct survey *survey, const struct yaml_node *profile)
{
    static const char *const keys[] = {"approval_required", "tools"};
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        const struct yaml_node *list = yaml_get(profile, keys[at]);
        bool is_boolean = false;
        for (size_t index = 0;
             list != NULL && !yaml_is_boolean(list, &is_boolean) && index < yaml_item_count(list);
             index++) {
            const struct yaml_node *item = yaml_item(list, index);
            warn_of_unknown_tool(survey, item->line, item->column, item->text);
        }
    }
    const struct yaml_node *hosts = yaml_get(profile, "network");
    hosts = hosts == NULL ? yaml_get(profile, "network_access") : hosts;
    for (size_t at = 0; hosts != NULL && at < yaml_item_count(hosts); at++) {
        const struct yaml_node *item = yaml_item(hosts, at);
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(item->text), &pattern, &ignored) == STATUS_OK &&
            (pattern.host.is_address
                 ? pattern.port == 0 && !host_may_use(HOST_REACH_PRIVATE, &pattern.host.address)
                 : strcmp(pattern.host.name, "localhost") == 0)) {
            warn_at(survey, item,
                    "\"%s\" reaches nothing: loopback and link-local need a literal address:port, "
                    "such as 127.0.0.1:8080",
                    item->text);
        }
    }
}

/* Code that nobody is asked about */

static bool runs_unasked(const struct policy_profile *profile, const char *tool, bool *is_caller)
{
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    bool is_offered = policy_offers_tool(profile, tool, &enforcement);
    bool is_allowed = !policy_asks_by_default(profile, tool);
    *is_caller = enforcement == POLICY_ENFORCED_BY_CALLER;
    for (size_t at = 0; at < profile->rules->count && is_offered; at++) {
        const struct rule *rule = &profile->rules->items[at];
        if (rule->command_count + rule->argument_count == 0 && rule_concerns_tool(rule, tool)) {
            if (rule->info.effect != POLICY_ALLOW) {
                return false;
            }
            is_allowed = true;
        }
    }
    return is_offered && is_allowed;
}

static void warn_of_unasked_code(struct survey *survey, const struct policy_profile *profile,
                                 const struct yaml_node *node)
{
    enum write_mode mode = profile->rules->write_mode;
    bool writes = mode == WRITE_ANYWHERE || mode == WRITE_WITHIN_GLOBS;
    bool connects = policy_has_network(profile);
    bool shell_is_caller = false;
    bool python_is_caller = false;
    bool shell = runs_unasked(profile, TOOLS[TOOL_SHELL].name, &shell_is_caller);
    bool python = runs_unasked(profile, TOOLS[TOOL_EXECUTE_PYTHON].name, &python_is_caller);
    const char *power = writes && connects ? "write files and reach the network"
                        : writes           ? "write files"
                                           : "reach the network";
    bool is_outside = (shell && shell_is_caller) || (python && python_is_caller);
    if ((shell || python) && (writes || connects || is_outside)) {
        warn_at(survey, node,
                "in profile \"%s\", %s%s%s can run any code unasked, and it can %s; no rule on "
                "commands holds against code",
                profile->name, shell ? "shell" : "", shell && python ? " and " : "",
                python ? "execute_python" : "",
                is_outside ? "do anything, outside the sandbox" : power);
    }
}

/* The network and its credentials */

static void warn_of_credentials(struct survey *survey, const struct yaml_node *profile)
{
    const struct yaml_node *env = yaml_get(profile, "env");
    for (size_t at = 0; env != NULL && env->kind == YAML_MAPPING && at < env->count; at++) {
        const struct yaml_node *key = env->entries[at].key;
        const struct yaml_node *value = env->entries[at].value;
        if (value->kind != YAML_MAPPING && credentials_look_like(key->text, value->text)) {
            warn_at(survey, key,
                    "%s looks like a credential, and `env` is in the log, where every approver can "
                    "read it; put it among the `secrets` of assent.yaml, and give it a placeholder "
                    "there or write {secret: NAME} here",
                    key->text);
        }
    }
}

static bool is_of_other_protocol(uint16_t port)
{
    static const uint16_t PORTS[] = {22,   25,   465,  587,  993,  1433, 1521,
                                     3306, 5432, 5672, 6379, 9092, 9418, 27017};
    for (size_t at = 0; at < COUNT_OF(PORTS); at++) {
        if (PORTS[at] == port) {
            return true;
        }
    }
    return false;
}

/* Its author was thinking of the web. */
static void warn_of_other_protocols(struct survey *survey, const struct policy_profile *profile,
                                    const struct rule *rule)
{
    if (rule->info.effect == POLICY_ALLOW || !rule_binds_code(rule) || rule->host_texts.count > 0 ||
        rule->methods.count + rule->url_paths.count == 0) {
        return;
    }
    for (size_t at = 0; at < profile->network_hosts.count; at++) {
        const char *host = profile->network_hosts.items[at];
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(host), &pattern, &ignored) == STATUS_OK &&
            is_of_other_protocol(pattern.port)) {
            warn_at(survey, &rule->info,
                    "rule \"%s\" has no `host`, so in profile \"%s\" connections to %s are %s "
                    "too, since no request can be seen in them; name the hosts that it is for",
                    rule->info.id, profile->name, host,
                    rule->info.effect == POLICY_DENY ? "refused" : "asked about");
            return;
        }
    }
}

/* Drafts */

static void warn_of_idle_keys(struct survey *survey, const struct policy_profile *profile,
                              const struct yaml_node *node)
{
    const struct yaml_node *roots = yaml_get(node, "workspace_roots");
    if (roots != NULL && profile->writes != POLICY_WRITES_DRAFT) {
        warn_at(survey, roots,
                "in profile \"%s\", workspace_roots does nothing: only a draft is opened on one, "
                "and that needs file_write: draft",
                profile->name);
    }
    const struct yaml_node *scratch = yaml_get(node, "scratch");
    if (scratch != NULL && profile->writes == POLICY_WRITES_DIRECT) {
        warn_at(survey, scratch,
                "in profile \"%s\", scratch does nothing: with file_write: true, every write "
                "reaches the workspace",
                profile->name);
    }
}

/* It is tempting as a way to let the agent write in its draft. */
static void warn_of_waived_review(struct survey *survey, const struct policy_profile *profile,
                                  const struct rule *rule)
{
    bool has_every_path = rule->paths.count == 0 || string_list_has(&rule->paths, slice_of("**"));
    if (profile->writes == POLICY_WRITES_DRAFT && has_every_path && rule->argument_count == 0 &&
        rule_concerns_tool(rule, TOOLS[TOOL_WRITE_FILE].name)) {
        warn_at(survey, &rule->info,
                "rule \"%s\" allows every write, so the drafts of profile \"%s\" are applied with "
                "no review; to let the agent write in its draft, leave write_file out of "
                "approval_required instead",
                rule->info.id, profile->name);
    }
}

static void warn_of_denied_submissions(struct survey *survey, const struct policy_profile *profile,
                                       const struct rule *rule)
{
    if (profile->writes != POLICY_WRITES_DRAFT || rule->info.effect != POLICY_DENY ||
        !rule_concerns_tool(rule, TOOLS[TOOL_WRITE_FILE].name)) {
        return;
    }
    for (size_t at = 0; at < rule->argument_count; at++) {
        if (strcmp(rule->arguments[at].key, "path") != 0) {
            warn_at(survey, &rule->info,
                    "rule \"%s\" denies every draft of profile \"%s\" that changes a file of its "
                    "paths, since a submitted file has no \"%s\"; a verifier can judge the diff",
                    rule->info.id, profile->name, rule->arguments[at].key);
            return;
        }
    }
}

/* Its author may have meant the tool alone. */
static void warn_of_closed_network(struct survey *survey, const struct policy_profile *profile,
                                   const struct rule *rule)
{
    if (rule_closes_hosts(rule) && rule->host_texts.count == 0 && policy_has_network(profile)) {
        warn_at(survey, &rule->info,
                "rule \"%s\" also denies every request and connection of code, so nothing in "
                "profile \"%s\" can use its network; to take away the tool alone, leave it out of "
                "`tools`",
                rule->info.id, profile->name);
    }
}

static void warn_of_rule(struct survey *survey, const struct policy_profile *profile,
                         const struct rule *rule)
{
    for (size_t at = 0; at < rule->tools.count; at++) {
        warn_of_unknown_tool(survey, rule->info.line, rule->info.column, rule->tools.items[at]);
    }
    warn_of_absolute_paths(survey, rule);
    warn_of_gaps(survey, profile, rule);
    warn_of_denied_submissions(survey, profile, rule);
    warn_of_other_protocols(survey, profile, rule);
    warn_of_closed_network(survey, profile, rule);
    if (rule->info.effect != POLICY_ALLOW) {
        return;
    }
    warn_of_shadow(survey, profile->rules, rule);
    warn_of_open_regex(survey, rule);
    warn_of_waived_review(survey, profile, rule);
    for (size_t at = 0; at < rule->command_count; at++) {
        if (runs_anything(&rule->commands[at])) {
            warn_at(
                survey, &rule->info,
                "rule \"%s\" allows \"%s\", which runs other programs, so it allows whatever no "
                "ask or deny rule catches",
                rule->info.id, rule->commands[at].text);
        }
    }
}

static int compare_warnings(const void *left, const void *right)
{
    const struct warning *first = left;
    const struct warning *second = right;
    if (first->line != second->line) {
        return first->line < second->line ? -1 : 1;
    }
    if (first->column != second->column) {
        return first->column < second->column ? -1 : 1;
    }
    return strcmp(first->text, second->text);
}

enum status warnings_find(const struct policy *policy, const struct lineage *lineages,
                          struct string_list *warnings, struct error *error)
{
    CLEANUP(suggester_release) struct survey survey = {0};
    for (size_t at = 0; at < policy->profile_count; at++) {
        TRY(gather_offered(&survey, &policy->profiles[at].rules->tools, false, error));
        TRY(gather_offered(&survey, &policy->profiles[at].rules->caller_tools, true, error));
        survey.reaches_outside = survey.reaches_outside || reaches_outside(&policy->profiles[at]);
    }
    for (size_t at = 0; at < policy->profile_count; at++) {
        const struct policy_profile *profile = &policy->profiles[at];
        const struct yaml_node *node = lineages[at].nodes[lineages[at].count - 1];
        survey.file_name = node->file_name;
        warn_of_keys(&survey, node);
        warn_of_credentials(&survey, node);
        warn_of_unasked_code(&survey, profile, node);
        warn_of_idle_keys(&survey, profile, node);
        for (size_t index = 0; index < profile->rules->count; index++) {
            warn_of_rule(&survey, profile, &profile->rules->items[index]);
        }
    }
    if (survey.comparisons >= COMPARISON_LIMIT) {
        warn(&survey, 1, 1, "there are too many rules to compare them all for shadows and gaps");
    }
    if (survey.lacks_memory) {
        return fail_memory(error);
    }
    if (survey.count > 0) {
        qsort(survey.found, survey.count, sizeof *survey.found, compare_warnings);
    }

    /* Each profile that inherits a rule finds the same things about it. */
    for (size_t at = 0; at < survey.count; at++) {
        if (at == 0 || strcmp(survey.found[at].text, survey.found[at - 1].text) != 0) {
            TRY(string_list_add(warnings, slice_of(survey.found[at].text), error));
        }
    }
    return STATUS_OK;
}
