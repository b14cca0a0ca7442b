#include "gateway/render/profile_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "policy/tool.h"

/* Clients cut long descriptions, and every word is paid for in each turn of the model. */
#define MOST_ITEMS_NAMED 12
#define RULES_BYTES_PER_EFFECT 400

json_t *profile_text_conditions(const struct policy_rule_info *rule)
{
    static const char *const keys[] = {"tool",     "command", "path", "host",
                                       "url_path", "method",  "args"};
    AUTO_JSON json_t *conditions = json_object();
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        const json_t *value = json_object_get(rule->written, keys[at]);
        if (value != NULL &&
            json_object_set_new(conditions, keys[at], json_deep_copy(value)) != 0) {
            return NULL;
        }
    }
    return TAKE(conditions);
}

static void append_list(struct buffer *out, const struct string_list *list)
{
    for (size_t at = 0; at < list->count && at < MOST_ITEMS_NAMED; at++) {
        buffer_printf(out, "%s%s", at == 0 ? "" : ", ", list->items[at]);
    }
    if (list->count > MOST_ITEMS_NAMED) {
        buffer_printf(out, " and %zu more", list->count - MOST_ITEMS_NAMED);
    }
}

static void append_size(struct buffer *out, int64_t bytes)
{
    static const char *const units[] = {"bytes", "KB", "MB", "GB"};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && bytes > 0 && bytes % (int64_t)KIB == 0; unit++) {
        bytes /= (int64_t)KIB;
    }
    buffer_printf(out, "%" PRId64 " %s", bytes, units[unit]);
}

static void append_limits(struct buffer *out, const struct policy_limits *limits)
{
    buffer_printf(out, "\nLimits: %s, ", clock_format_span(limits->timeout_ms).text);
    append_size(out, limits->memory_bytes);
    buffer_append_text(out, " of memory, ");
    append_size(out, limits->output_bytes);
    buffer_append_text(out, " of output.");
}

static void append_network(struct buffer *out, const struct policy_profile *profile,
                           const struct tool *tool)
{
    buffer_append_text(out, "\nNetwork: ");
    if (profile->network_any) {
        buffer_append_text(out, "any public host");
    } else if (profile->network_hosts.count == 0) {
        buffer_append_text(out, profile->asks_about_hosts
                                    ? "any public host, once a person has approved it"
                                    : "none");
    } else {
        buffer_append_text(out, profile->asks_about_hosts ? "" : "only ");
        append_list(out, &profile->network_hosts);
        buffer_append_text(out, profile->asks_about_hosts
                                    ? "; any other public host once a person has approved it"
                                    : "");
    }
    buffer_append_byte(out, '.');
    if ((tool->reach & TOOL_RUNS_CODE) != 0 && policy_has_network(profile)) {
        buffer_append_text(out, " Any TCP program works, with no proxy setting; UDP does not.");
    }
}

static void append_mounts(struct buffer *out, const struct policy_profile *profile)
{
    for (size_t at = 0; at < profile->mount_count && at < MOST_ITEMS_NAMED; at++) {
        buffer_printf(out, "%s%s", at == 0 ? "\nRead-only folders: " : ", ",
                      profile->mounts[at].key);
    }
}

static void append_writing(struct buffer *out, const struct policy_profile *profile)
{
    struct policy_writing writing = policy_writing_of(profile);
    if (profile->writes == POLICY_WRITES_NONE) {
        buffer_append_text(out, "\nThe workspace is read-only; code may write under /tmp.");
        return;
    }
    if (profile->writes == POLICY_WRITES_DRAFT) {
        buffer_append_text(out, "\nYou work in a private draft of the workspace. Nothing reaches "
                                "the real one until you call submit_draft at the end of the task.");
        buffer_append_text(out, writing.may_delete ? "" : " Nothing may be deleted or moved.");
        return;
    }
    buffer_append_text(out, "\nWritable: ");
    if (writing.patterns == NULL) {
        buffer_append_text(out, "the workspace");
    } else {
        buffer_append_text(out, "only ");
        append_list(out, writing.patterns);
    }
    buffer_append_text(out, writing.may_delete ? "." : "; nothing may be deleted or moved.");
    if (writing.is_reviewed) {
        buffer_append_text(out, " Changes are applied once a person approves their diff.");
    }
}

static void append_lifetime(struct buffer *out, const struct policy_profile *profile,
                            const struct tool *tool)
{
    if (profile->writes == POLICY_WRITES_DRAFT) {
        buffer_printf(out,
                      "\nFiles, /tmp and your home folder last from call to call. So do background "
                      "processes, until you make no call for %s. The shell's folder and variables "
                      "do not.",
                      clock_format_span(profile->limits.idle_ms).text);
    } else if (tool->kind == TOOL_SHELL) {
        buffer_append_text(out, "\nEach call gets a fresh sandbox.");
    }
}

static void append_reach(struct buffer *out, const struct policy_profile *profile,
                         const struct tool *tool)
{
    unsigned reach = tool->reach;
    if ((reach & TOOL_RUNS_CODE) != 0) {
        append_lifetime(out, profile, tool);
        append_limits(out, &profile->limits);
    }
    if ((reach & TOOL_NETWORK) != 0) {
        append_network(out, profile, tool);
    }
    if ((reach & TOOL_WRITES) != 0) {
        append_writing(out, profile);
    }
    if ((reach & TOOL_READS) != 0) {
        append_mounts(out, profile);
    }
}

static json_t *conditions_beyond_tool(const struct policy_rule_info *rule)
{
    json_t *conditions = profile_text_conditions(rule);
    json_object_del(conditions, "tool");
    return conditions;
}

/* Leaves `line` empty for a rule that says no more than what usually happens. */
static void describe_rule(struct buffer *line, const struct policy_rule_info *rule,
                          bool is_of_requests)
{
    AUTO_JSON json_t *conditions = conditions_beyond_tool(rule);
    bool is_bare = json_object_size(conditions) == 0;
    if (rule->budget_window_ms == 0 && (is_of_requests ? rule->effect == POLICY_ALLOW : is_bare)) {
        return;
    }
    buffer_append_text(line, "\n- ");
    if (is_bare) {
        buffer_append_text(line, is_of_requests ? "any request" : "any call");
    } else {
        json_append(line, conditions);
    }
    if (rule->budget_window_ms != 0) {
        buffer_printf(line, ", up to %.15g %s%s per %s", rule->budget_maximum,
                      rule->budget_sum == NULL ? "calls" : "in total of ",
                      slice_of(rule->budget_sum).data,
                      clock_format_span(rule->budget_window_ms).text);
    }
    if (rule->reason != NULL) {
        buffer_printf(line, " (%s)", rule->reason);
    }
}

/* With no `tool`, the rules on what code sends. */
static void append_titled_rules(struct buffer *out, const char *title,
                                const struct policy_profile *profile, const char *tool,
                                enum policy_effect effect)
{
    AUTO_BUFFER struct buffer lines = buffer_make(RULES_BYTES_PER_EFFECT);
    AUTO_BUFFER struct buffer line = buffer_make(RULES_BYTES_PER_EFFECT);
    size_t left_out = 0;
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        if (rule->effect != effect || !(tool == NULL ? policy_rule_binds_code(profile, at)
                                                     : policy_rule_concerns(profile, at, tool))) {
            continue;
        }
        buffer_reset(&line);
        describe_rule(&line, rule, tool == NULL);
        if (line.fault == STATUS_OK && lines.length + line.length <= lines.limit) {
            buffer_append(&lines, buffer_slice(&line));
        } else {
            left_out++;
        }
    }
    if (lines.length > 0 || left_out > 0) {
        buffer_printf(out, "%s%s", title, buffer_text(&lines));
    }
    if (left_out > 0) {
        buffer_printf(out, "\n- what %zu more rules name; your permissions list them", left_out);
    }
}

static void append_rules(struct buffer *out, const struct policy_profile *profile, const char *tool,
                         enum policy_effect effect)
{
    static const char *const titles[] = {
        [POLICY_DENY] = "\nDenied:",
        [POLICY_ASK] = "\nNeeds approval:",
        [POLICY_ALLOW] = "\nRuns unasked:",
    };
    append_titled_rules(out, titles[effect], profile, tool, effect);
}

static void append_rules_on_requests(struct buffer *out, const struct policy_profile *profile)
{
    append_titled_rules(out, "\nRequests by your code that are denied:", profile, NULL,
                        POLICY_DENY);
    size_t length = out->length;
    append_titled_rules(out, "\nRequests by your code that need approval:", profile, NULL,
                        POLICY_ASK);
    append_titled_rules(out, "\nRequests by your code that have a budget:", profile, NULL,
                        POLICY_ALLOW);
    if (out->length > length || profile->asks_about_hosts) {
        buffer_append_text(out,
                           "\nWhile a person is asked, the connection waits and the time limit "
                           "pauses, so set no short timeout. If your client gives up, nothing "
                           "is sent; once it is approved, send exactly the same again.");
    }
}

/* An `ask` without conditions beats every `allow`. */
static bool always_asks(const struct policy_profile *profile, const char *tool)
{
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        if (rule->effect == POLICY_ASK && policy_rule_concerns(profile, at, tool)) {
            AUTO_JSON json_t *conditions = conditions_beyond_tool(rule);
            if (json_object_size(conditions) == 0) {
                return true;
            }
        }
    }
    return false;
}

void profile_text_append(struct buffer *out, const struct policy_profile *profile, const char *tool)
{
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_CALLER;
    policy_offers_tool(profile, tool, &enforcement);
    bool is_own = enforcement != POLICY_ENFORCED_BY_CALLER;
    if (is_own && !tool_of(tool)->is_for_drafts) {
        append_reach(out, profile, tool_of(tool));
    }
    if (profile->limits.tokens_per_action > 0) {
        buffer_printf(out, "\nArguments: at most %" PRId64 " tokens, at 4 bytes each.",
                      profile->limits.tokens_per_action);
    }
    if (is_own && (tool_of(tool)->reach & TOOL_RUNS_CODE) != 0 && policy_has_network(profile)) {
        append_rules_on_requests(out, profile);
    }
    size_t length = out->length;
    append_rules(out, profile, tool, POLICY_DENY);
    append_rules(out, profile, tool, POLICY_ASK);
    if (!always_asks(profile, tool)) {
        append_rules(out, profile, tool, POLICY_ALLOW);
    }
    if (is_own && tool_kind_of(tool) == TOOL_SUBMIT_DRAFT) {
        /* Its rules bind the changes, and those are what people are asked about. */
        append_rules(out, profile, TOOLS[TOOL_WRITE_FILE].name, POLICY_DENY);
        return;
    }
    buffer_printf(out, "\n%s %s.", out->length == length ? "A call" : "Any other call",
                  policy_usual_effect(profile, tool) == POLICY_ALLOW
                      ? "runs unasked"
                      : "waits for a person's approval");
}
