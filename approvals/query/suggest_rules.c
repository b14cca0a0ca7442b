#include "approvals/query/suggest_rules.h"

#include "base/text.h"
#include "base/url.h"
#include "policy/shell/shell.h"
#include "policy/tool.h"

#define LONGEST_PATTERN 200
#define MOST_COMMANDS 8
#define MOST_VALUES 3

/* In a pattern a star is always a wildcard, so text that has one cannot be matched exactly. */
static bool can_be_pattern(struct slice text)
{
    return text.length <= LONGEST_PATTERN && memchr(text.data, '*', text.length) == NULL;
}

/* The first `count` words as a pattern, or false if they cannot be written as one. */
static bool append_words(struct buffer *out, const struct shell_command *command, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        const char *word = command->words[at].text;
        if (!shell_word_is_known(&command->words[at]) || strchr(word, '\'') != NULL) {
            return false;
        }
        const char *quote = text_is_name(slice_of(word), LONGEST_PATTERN, "_-./=:,@+%") ? "" : "'";
        buffer_printf(out, "%s%s%s%s", at == 0 ? "" : " ", quote, word, quote);
    }
    return count > 0 && out->fault == STATUS_OK && can_be_pattern(buffer_slice(out));
}

static enum status is_allowed_alone(const struct policy *policy, struct policy_action asked,
                                    const char *command, bool *is_allowed, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(json_yield(&args, json_pack("{ss}", "command", command), error));
    asked.args = args;
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(policy, &asked, NULL, &decision, error));
    *is_allowed = decision.effect == POLICY_ALLOW;
    return STATUS_OK;
}

/* "git commit *" for a program with a subcommand, and never a program with anything. */
static enum status push_subcommand(const struct shell_command *command, json_t *rules,
                                   struct error *error)
{
    AUTO_BUFFER struct buffer pattern = buffer_make(LONGEST_PATTERN);
    if (command->count < 3 || command->words[1].text[0] == '-' ||
        !text_is_name(slice_of(command->words[1].text), LONGEST_PATTERN, "-") ||
        !append_words(&pattern, command, 2)) {
        return STATUS_OK;
    }
    return json_push(rules, json_pack("{s[s+]}", "command", pattern.data, " *"), error);
}

static enum status for_command(const struct policy *policy, const struct policy_action *asked,
                               json_t *rules, struct error *error)
{
    AUTO_SCRIPT struct shell_script script = {0};
    TRY(shell_parse(json_get_slice(asked->args, "command"), &script, error));
    AUTO_STRINGS struct string_list patterns = {0};
    for (size_t at = 0; at < script.command_count && at < MOST_COMMANDS; at++) {
        const struct shell_command *command = &script.commands[at];
        AUTO_BUFFER struct buffer pattern = buffer_make(LONGEST_PATTERN);
        bool is_allowed = false;
        if (command->doubt != NULL || command->assigns) {
            return STATUS_OK;
        }
        if (script.command_count == 1) {
            TRY(push_subcommand(command, rules, error));
        }
        if (!append_words(&pattern, command, command->count)) {
            return STATUS_OK;
        }
        TRY(is_allowed_alone(policy, *asked, pattern.data, &is_allowed, error));
        if (!is_allowed) {
            TRY(string_list_add(&patterns, buffer_slice(&pattern), error));
        }
    }
    string_list_sort(&patterns);
    return patterns.count == 0
               ? STATUS_OK
               : json_push(rules, json_pack("{so}", "command", json_from_strings(&patterns)),
                           error);
}

static enum status for_path(struct slice path, json_t *rules, struct error *error)
{
    if (!can_be_pattern(path)) {
        return STATUS_OK;
    }
    TRY(json_push(rules, json_pack("{ss}", "path", path.data), error));
    const char *slash = strrchr(path.data, '/');
    if (slash == NULL || slash == path.data) {
        return STATUS_OK;
    }
    return json_push(
        rules, json_pack("{ss%+}", "path", path.data, (size_t)(slash - path.data), "/*"), error);
}

static enum status for_request(const json_t *args, json_t *rules, struct error *error)
{
    AUTO_URL struct url url = {0};
    enum status status = url_parse(json_get_slice(args, "url"), &url, error);
    if (status != STATUS_OK || !can_be_pattern(slice_of(url.path))) {
        return status_is_fault(status) ? status : STATUS_OK;
    }
    AUTO_BUFFER struct buffer host = buffer_make(KIB);
    bool is_bracketed = strchr(url.host.name, ':') != NULL;
    buffer_printf(&host, "%s%s%s:%u", is_bracketed ? "[" : "", url.host.name,
                  is_bracketed ? "]" : "", url.port);
    TRY(buffer_check(&host, error));
    return json_push(rules,
                     json_pack("{sO ss ss}", "method", json_object_get(args, "method"), "host",
                               host.data, "url_path", url.path),
                     error);
}

enum status suggest_rules_for_call(const struct policy *policy, const struct policy_action *asked,
                                   json_t *rules, struct error *error)
{
    if (tool_kind_of(asked->tool) == TOOL_SHELL) {
        return for_command(policy, asked, rules, error);
    }
    if (tool_kind_of(asked->tool) == TOOL_HTTP_REQUEST) {
        return for_request(asked->args, rules, error);
    }
    if (tool_kind_of(asked->tool) != TOOL_EXECUTE_PYTHON) {
        return for_path(json_get_slice(asked->args, "path"), rules, error);
    }
    struct slice code = json_get_slice(asked->args, "code");
    return code.length > LONGEST_PATTERN
               ? STATUS_OK
               : json_push(rules, json_pack("{s{ss}}", "args", "code", code.data), error);
}

static bool is_listable(const json_t *value)
{
    return json_is_boolean(value) ||
           (json_is_string(value) && json_string_length(value) <= LONGEST_PATTERN);
}

static enum status start_conditions(json_t **conditions, const json_t *args, struct error *error)
{
    TRY(json_yield(conditions, json_object(), error));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)args, key, value) {
        if (text_is_name(slice_of(key), LONGEST_PATTERN, "_-") &&
            (json_is_number(value) || is_listable(value))) {
            TRY(json_put(*conditions, key,
                         json_is_number(value) ? json_pack("{sO sO}", "min", value, "max", value)
                                               : json_pack("[O]", value),
                         error));
        }
    }
    return STATUS_OK;
}

static enum status widen(json_t *condition, json_t *value, bool *is_kept, struct error *error)
{
    if (json_is_object(condition)) {
        double number = json_number_value(value);
        bool is_below = number < json_number_value(json_object_get(condition, "min"));
        bool is_above = number > json_number_value(json_object_get(condition, "max"));
        *is_kept = json_is_number(value);
        return *is_kept && (is_below || is_above)
                   ? json_put(condition, is_below ? "min" : "max", json_incref(value), error)
                   : STATUS_OK;
    }
    for (size_t at = 0; at < json_array_size(condition); at++) {
        *is_kept |= json_same(json_array_get(condition, at), value);
    }
    if (*is_kept || !is_listable(value) || json_array_size(condition) == MOST_VALUES) {
        return STATUS_OK;
    }
    *is_kept = true;
    return json_push(condition, json_incref(value), error);
}

enum status suggest_rules_widen(json_t **conditions, const json_t *args, struct error *error)
{
    if (*conditions == NULL) {
        return start_conditions(conditions, args, error);
    }
    const char *key = NULL;
    json_t *condition = NULL;
    void *next = NULL;
    json_object_foreach_safe (*conditions, next, key, condition) {
        bool is_kept = false;
        TRY(widen(condition, json_object_get(args, key), &is_kept, error));
        if (!is_kept) {
            json_object_del(*conditions, key);
        }
    }
    return STATUS_OK;
}
