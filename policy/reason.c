/* The sentence that tells an agent why, and what to do instead. */
#include "base/clock.h"
#include "base/text.h"
#include "policy/decision_builder.h"

#define LONGEST_QUOTE 160
#define MOST_ARGUMENTS_NAMED 4

void reason_quote(struct buffer *out, struct slice text)
{
    struct slice shown = text_clip(text, LONGEST_QUOTE);
    buffer_append_byte(out, '"');
    text_append_visible(out, shown, TEXT_ONE_LINE);
    buffer_append_text(out, shown.length < text.length ? "...\"" : "\"");
}

void reason_list_some(struct buffer *out, const struct string_list *items)
{
    const size_t most = 8;
    for (size_t at = 0; at < items->count && at < most; at++) {
        buffer_append_text(out, at == 0 ? "" : ", ");
        reason_quote(out, slice_of(items->items[at]));
    }
    buffer_append_text(out, items->count > most ? " and more" : "");
}

static void describe_subject(struct buffer *out, const struct subject *subject, struct slice source)
{
    if (subject->command != NULL) {
        buffer_append_text(out, "the command ");
        reason_quote(out, subject->command->source);
    } else if (subject->area == AREA_UNKNOWN) {
        buffer_append_text(out, "what is written by ");
        reason_quote(out, source);
    } else if (subject->path != NULL) {
        enum tool_kind kind = tool_decided_kind(subject_tool(subject));
        buffer_append_text(out, kind == TOOL_WRITE_FILE  ? "changing "
                                : kind == TOOL_READ_FILE ? "reading "
                                                         : "listing ");
        reason_quote(out, slice_of(subject->path));
        buffer_append_text(out, source.length > 0 ? " by a redirect" : "");
    } else if (subject_is_connection(subject)) {
        buffer_append_text(out, "a connection to ");
        reason_quote(out, slice_of(host_label_of(&subject->url->host, subject->url->port).text));
    } else if (subject->url != NULL) {
        /* A query often holds a key, and no condition but `args` looks at it. */
        buffer_printf(out, "%s ", subject->method);
        reason_quote(out, slice_make(subject->url->text, strcspn(subject->url->text, "?")));
    } else {
        buffer_append_text(out, subject->tool);
    }
}

static void describe_argument(struct decision_builder *builder, const struct rule *rule,
                              const struct argument_test *test, const json_t *args)
{
    struct buffer *out = &builder->reason;
    const json_t *value = argument_find(args, test->key);
    text_append_visible(out, slice_of(test->key), TEXT_ONE_LINE);
    buffer_append_text(out, " is ");
    if (value == NULL) {
        buffer_append_text(out, "missing");
        return;
    }
    if (json_is_string(value)) {
        reason_quote(out, json_slice(value));
    } else if (json_is_object(value) || json_is_array(value)) {
        buffer_append_text(out, json_is_object(value) ? "an object" : "an array");
    } else {
        json_append_canonical(out, value);
    }
    if (rule->info.effect == POLICY_ALLOW) {
        return;
    }
    enum argument_verdict found = argument_test_apply(test, value);
    if (found == ARGUMENT_UNFIT) {
        buffer_append_text(out, " (the wrong type)");
    } else if (found == ARGUMENT_EXHAUSTED) {
        buffer_append_text(out, " (too hard for the regex to search)");
    }
}

static void append_rule_reason(struct buffer *out, const struct rule *rule)
{
    struct slice rest = slice_trim(slice_of(rule->info.reason));
    while (rest.length > 0) {
        struct slice line;
        slice_cut(&rest, '\n', &line);
        buffer_append_byte(out, ' ');
        text_append_visible(out, line, TEXT_ONE_LINE);
    }
}

static const char *doubt_of(const struct subject *subject)
{
    if (subject->command == NULL) {
        return subject->area == AREA_UNKNOWN ? "the path is only known once it runs" : NULL;
    }
    return subject->command->doubt;
}

static bool tests_content(const struct rule *rule)
{
    for (size_t at = 0; at < rule->argument_count; at++) {
        if (slice_starts_with(slice_of(rule->arguments[at].key), "content")) {
            return true;
        }
    }
    return false;
}

void reason_of_rule(struct decision_builder *builder, const struct subject *subject,
                    struct slice source, const struct finding *finding)
{
    static const char *const verbs[] = {[POLICY_DENY] = "denies",
                                        [POLICY_ASK] = "requires approval for",
                                        [POLICY_ALLOW] = "allows"};
    struct buffer *out = &builder->reason;
    const struct rule *rule = finding->rule;
    bool is_certain = finding->match == MATCH_YES;
    buffer_append_text(out, "Rule \"");
    buffer_append_text(out, rule->info.id);
    buffer_append_text(out, "\" ");
    buffer_append_text(out, is_certain ? verbs[rule->info.effect] : "could apply to");
    buffer_append_byte(out, ' ');
    describe_subject(out, subject, source);
    if (!is_certain) {
        const char *doubt = doubt_of(subject);
        buffer_printf(out,
                      ", which cannot be known in advance: %s. It needs approval; spelled out "
                      "in plain words, it may not.",
                      doubt == NULL ? "an argument is only known once it runs" : doubt);
        return;
    }
    if (subject->traffic == TRAFFIC_UNINSPECTED && !rule_closes_hosts(rule)) {
        buffer_append_text(out, ": it does not speak HTTP/1.1, so no rule can see what it sends.");
        append_rule_reason(out, rule);
        return;
    }
    if (finding->pattern != NULL) {
        buffer_append_text(out, ", which matches ");
        reason_quote(out, slice_of(finding->pattern));
    }
    for (size_t at = 0; at < rule->argument_count && at < MOST_ARGUMENTS_NAMED; at++) {
        buffer_append_text(out, at == 0 ? ", as " : " and ");
        describe_argument(builder, rule, &rule->arguments[at], subject->args);
    }
    buffer_append_byte(out, '.');
    append_rule_reason(out, rule);
    if (subject_tool(subject)->kind == TOOL_EDIT_FILE && tests_content(rule)) {
        buffer_append_text(out, " An edit does not show the whole content; write_file does.");
    }
}

static void explain_miss(struct buffer *out, const struct subject *subject,
                         const struct finding *finding)
{
    if (doubt_of(subject) != NULL) {
        buffer_printf(out, " No allow rule can match, since %s.", doubt_of(subject));
    } else if (subject->command != NULL && subject->command->assigns) {
        buffer_append_text(out, " No allow pattern matches a command that sets variables.");
    }
    if (finding->spent != NULL) {
        const struct policy_rule_info *rule = &finding->spent->info;
        buffer_printf(out, " It does not fit the budget of rule \"%s\" (%.15g in %s).", rule->id,
                      rule->budget_maximum, clock_format_span(rule->budget_window_ms).text);
    }
}

void reason_of_fallback(struct decision_builder *builder, const struct subject *subject,
                        struct slice source, const struct finding *finding, enum fallback fallback,
                        bool asks)
{
    struct buffer *out = &builder->reason;
    /* To name a file would read as if that one had broken a rule. */
    if (fallback == FALLBACK_REVIEW && builder->profile->writes == POLICY_WRITES_DRAFT) {
        buffer_printf(out, "Profile \"%s\" has a person review each draft (file_write: draft).",
                      builder->profile->name);
        explain_miss(out, subject, finding);
        return;
    }
    const char *because = asks ? "requires approval" : "requires no approval";
    if (fallback == FALLBACK_REVIEW) {
        because = "has a person review each change (file_write: review)";
    } else if (fallback == FALLBACK_BY_CODE) {
        because = "lets code reach that host";
    } else if (fallback == FALLBACK_SUBMISSION) {
        because = "decides a draft by its changes";
    } else if (fallback == FALLBACK_OUTSIDE) {
        because = "requires approval outside the workspace";
    } else if (fallback == FALLBACK_UNPLACED) {
        because = "limits what may be written, so it needs approval";
    }
    buffer_append_text(out, asks ? "No rule allows " : "No rule restricts ");
    describe_subject(out, subject, source);
    buffer_append_text(out, ", and profile \"");
    buffer_append_text(out, builder->profile->name);
    buffer_append_text(out, "\" ");
    buffer_append_text(out, because);
    buffer_append_byte(out, '.');
    if (asks) {
        explain_miss(out, subject, finding);
    }
}
