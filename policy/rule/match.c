/* Holds one rule against one subject. What permits is read narrowly, and what restricts, widely. */
#include <ctype.h>

#include "base/glob.h"
#include "policy/path_location.h"
#include "policy/profile.h"

static bool permits(const struct rule *rule)
{
    return rule->info.effect == POLICY_ALLOW;
}

static bool has_url_condition(const struct rule *rule)
{
    return rule->host_texts.count + rule->url_paths.count + rule->methods.count > 0;
}

static bool names_tool(const struct rule *rule, const char *name, const struct tool *tool)
{
    if (tool->decided_as == NULL) {
        return tool_matches_any(&rule->tools, name);
    }
    /* An `allow` for "e*" was written for execute_python, and does not let edit_file through. */
    return tool_matches_any(&rule->tools, tool->decided_as) ||
           (permits(rule) ? string_list_has(&rule->tools, slice_of(name))
                          : tool_matches_any(&rule->tools, name));
}

bool rule_concerns_named(const struct rule *rule, const char *name, const struct tool *tool)
{
    enum tool_kind kind = tool_decided_kind(tool);
    bool has_path = kind == TOOL_READ_FILE || kind == TOOL_LIST_FILES || kind == TOOL_WRITE_FILE;
    return (rule->tools.count == 0 || names_tool(rule, name, tool)) &&
           (rule->command_count == 0 || kind == TOOL_SHELL) &&
           (rule->paths.count == 0 || has_path) &&
           (!has_url_condition(rule) || kind == TOOL_HTTP_REQUEST);
}

bool rule_concerns_tool(const struct rule *rule, const char *tool)
{
    return rule_concerns_named(rule, tool, tool_of(tool));
}

/* One for every tool that runs code, such as `tool: "*"`, has had its say about the run. */
bool rule_binds_code(const struct rule *rule)
{
    return rule_concerns_tool(rule, TOOLS[TOOL_HTTP_REQUEST].name) &&
           !(rule_concerns_tool(rule, TOOLS[TOOL_SHELL].name) &&
             rule_concerns_tool(rule, TOOLS[TOOL_EXECUTE_PYTHON].name));
}

bool rule_closes_hosts(const struct rule *rule)
{
    return rule->info.effect == POLICY_DENY && rule_binds_code(rule) &&
           rule->url_paths.count + rule->methods.count + rule->argument_count == 0;
}

bool subject_is_connection(const struct subject *subject)
{
    return subject->traffic == TRAFFIC_UNINSPECTED || subject->traffic == TRAFFIC_UNLISTED;
}

const struct tool *subject_tool(const struct subject *subject)
{
    return subject->is_callers ? tool_enforced(subject->tool, POLICY_ENFORCED_BY_CALLER)
                               : tool_of(subject->tool);
}

static enum match match_command(const struct rule *rule, const struct shell_command *command,
                                const char **pattern)
{
    if (permits(rule) && (command->doubt != NULL || command->is_wrapped)) {
        return MATCH_NO;
    }
    enum match best = rule->command_count == 0 ? MATCH_YES : MATCH_NO;
    for (size_t at = 0; at < rule->command_count && best != MATCH_YES; at++) {
        const struct command_pattern *candidate = &rule->commands[at];
        enum match found = MATCH_NO;
        if (!permits(rule)) {
            found = command_matches_broadly(candidate, command);
        } else if (command_matches_narrowly(candidate, command)) {
            found = MATCH_YES;
        }
        if (found > best) {
            best = found;
            *pattern = candidate->text;
        }
    }
    return best;
}

/*
 * A link stands in for a folder, so it counts if the pattern names it on the way to something. A
 * double star names no folder in particular, and would make every link count.
 */
static bool leads_through(const char *glob, const char *link)
{
    for (const char *slash = strchr(glob, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        struct slice folder = slice_make(glob, (size_t)(slash - glob));
        if (!slice_ends_with(folder, "**") && glob_matches(folder, slice_of(link), GLOB_PATH)) {
            return true;
        }
    }
    return false;
}

static enum match match_path(const struct rule *rule, const struct subject *subject,
                             const char **pattern)
{
    if (rule->paths.count == 0) {
        bool is_placed = subject->area == AREA_WORKSPACE || subject->area == AREA_MOUNT ||
                         subject->area == AREA_TEMPORARY;
        return is_placed || !permits(rule) ? MATCH_YES : MATCH_NO;
    }
    if (subject->area == AREA_UNKNOWN) {
        return permits(rule) ? MATCH_NO : MATCH_MAYBE;
    }
    for (size_t at = 0; at < rule->paths.count; at++) {
        const char *glob = rule->paths.items[at];
        if (path_location_matches(glob, subject->path, subject->area, permits(rule)) ||
            (subject->is_link && !permits(rule) && leads_through(glob, subject->path))) {
            *pattern = glob;
            return MATCH_YES;
        }
    }
    return MATCH_NO;
}

void url_path_loosen(struct slice path, struct buffer *out)
{
    AUTO_BUFFER struct buffer plain = buffer_make(path.length);
    url_append_unescaped(&plain, path);
    out->fault = plain.fault == STATUS_OK ? out->fault : plain.fault;
    for (size_t at = 0; at < plain.length; at++) {
        int byte = (unsigned char)plain.data[at];
        plain.data[at] = (char)(byte == '\\' ? '/' : tolower(byte));
    }
    for (struct slice rest = slice_of(buffer_text(&plain)); rest.length > 0;) {
        struct slice segment;
        struct slice name;
        slice_cut(&rest, '/', &segment);
        slice_cut(&segment, ';', &name);
        if (slice_is(name, "..")) {
            const char *slash = memrchr(buffer_text(out), '/', out->length);
            buffer_truncate(out, slash == NULL ? 0 : (size_t)(slash - out->data));
        } else if (name.length > 0 && !slice_is(name, ".")) {
            buffer_append_byte(out, '/');
            buffer_append(out, name);
        }
    }
    if (out->length == 0) {
        buffer_append_byte(out, '/');
    }
}

/* Servers differ on /a/..%2Fb and on /A//b. An `allow` needs both readings, and the others one. */
static bool matches_url_path(const struct rule *rule, const struct subject *subject,
                             const char **pattern)
{
    for (size_t at = 0; at < rule->url_paths.count; at++) {
        bool as_sent = glob_matches(slice_of(rule->url_paths.items[at]),
                                    slice_of(subject->url->path), GLOB_PATH);
        bool loosely = glob_matches(slice_of(rule->loose_url_paths.items[at]),
                                    slice_of(subject->loose_url_path), GLOB_PATH);
        if (permits(rule) ? as_sent && loosely : as_sent || loosely) {
            *pattern = rule->url_paths.items[at];
            return true;
        }
    }
    return rule->url_paths.count == 0;
}

bool rule_matches_host(const struct rule *rule, const struct url *url, const char **pattern)
{
    for (size_t at = 0; at < rule->host_texts.count; at++) {
        if (host_pattern_matches(&rule->hosts[at], &url->host, url->port,
                                 permits(rule) ? HOST_WEB_PORTS : HOST_EVERY_PORT)) {
            *pattern = rule->host_texts.items[at];
            return true;
        }
    }
    return rule->host_texts.count == 0;
}

enum match rule_match(const struct rule *rule, const struct subject *subject, const char **pattern)
{
    if (!rule_concerns_named(rule, subject->tool, subject_tool(subject)) ||
        (subject->is_implied && permits(rule))) {
        return MATCH_NO;
    }
    if (subject->command != NULL) {
        return match_command(rule, subject->command, pattern);
    }
    if (subject->area != AREA_NONE) {
        return match_path(rule, subject, pattern);
    }
    if (subject->traffic != TRAFFIC_IN_FULL && !rule_binds_code(rule)) {
        return MATCH_NO;
    }
    if (subject_is_connection(subject)) {
        bool applies =
            subject->traffic == TRAFFIC_UNLISTED ? rule_closes_hosts(rule) : !permits(rule);
        return applies && rule_matches_host(rule, subject->url, pattern) ? MATCH_YES : MATCH_NO;
    }
    bool matches =
        subject->url == NULL ||
        ((rule->methods.count == 0 || string_list_has(&rule->methods, slice_of(subject->method))) &&
         rule_matches_host(rule, subject->url, pattern) &&
         matches_url_path(rule, subject, pattern));
    return matches ? MATCH_YES : MATCH_NO;
}

enum status rule_match_arguments(const struct rule *rule, const json_t *args, bool *matches,
                                 bool *is_exhausted, struct error *error)
{
    *matches = true;
    for (size_t at = 0; at < rule->argument_count && *matches; at++) {
        const struct argument_test *test = &rule->arguments[at];
        enum argument_verdict verdict = argument_test_apply(test, argument_find(args, test->key));
        if (verdict == ARGUMENT_NO_MEMORY) {
            return fail_memory(error);
        }
        *is_exhausted = *is_exhausted || verdict == ARGUMENT_EXHAUSTED;
        *matches = permits(rule) ? verdict == ARGUMENT_HOLDS : verdict != ARGUMENT_FAILS;
    }
    return STATUS_OK;
}
