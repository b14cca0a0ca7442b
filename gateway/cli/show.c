#include "gateway/cli/show.h"

#include <inttypes.h>

#include "approvals/audit/record.h"
#include "gateway/cli/print.h"
#include "gateway/render/git_text.h"
#include "gateway/render/moves.h"
#include "gateway/render/outcome.h"
#include "policy/tool.h"

#define LARGEST_TEXT AUDIT_PAYLOAD_LIMIT

struct clock_text show_time_left(const json_t *object, const char *field)
{
    int64_t until_ms = audit_time_of(object, field);
    int64_t left_ms = until_ms - clock_wall_ms();
    return until_ms == 0 ? (struct clock_text){"-"}
                         : clock_format_span(left_ms < 0 ? 0 : left_ms / SECOND_MS * SECOND_MS);
}

static void append_joined(struct buffer *out, const json_t *strings, const char *separator)
{
    for (size_t at = 0; at < json_array_size(strings); at++) {
        buffer_append_text(out, at == 0 ? "" : separator);
        buffer_append(out, json_slice(json_array_get(strings, at)));
    }
}

void show_append_requirements(struct buffer *out, const json_t *action)
{
    size_t index = 0;
    json_t *requirement = NULL;
    json_array_foreach (json_object_get(action, "needs"), index, requirement) {
        const json_t *groups = json_object_get(requirement, "groups");
        int64_t quorum = json_get_integer(requirement, "quorum");
        buffer_printf(out, "%s%" PRId64 " approval%s%s", index == 0 ? "" : "; ", quorum,
                      quorum == 1 ? "" : "s", json_array_size(groups) == 0 ? "" : " from ");
        append_joined(out, groups, " or ");
        buffer_append_text(out, json_object_get(requirement, "via") == NULL ? "" : " via ");
        append_joined(out, json_object_get(requirement, "via"), " or ");
    }
}

/* On one line whatever it holds, so that an agent's text cannot pass for a field of ours. */
static void show_field(const char *label, enum print_style style, struct slice text)
{
    if (text.length > 0) {
        print_styled(stdout, PRINT_FAINT, "%-13s ", label);
        print_visible(stdout, style, text, TEXT_ONE_LINE);
        putchar('\n');
    }
}

static void show_value(const char *label, const json_t *value)
{
    AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
    if (json_is_string(value) && !json_is_any_number(value)) {
        buffer_append(&text, json_slice(value));
    } else if (value != NULL && !json_is_null(value)) {
        json_append(&text, value);
    }
    show_field(label, PRINT_PLAIN,
               text.fault == STATUS_OK ? buffer_slice(&text) : slice_of("[too large to show]"));
}

/* Each line behind a gutter, for the same reason. */
static void show_lines(struct slice text, bool is_diff)
{
    for (size_t number = 1; text.length > 0; number++) {
        struct slice line;
        slice_cut(&text, '\n', &line);
        enum print_style style = PRINT_PLAIN;
        if (is_diff) {
            print_styled(stdout, PRINT_FAINT, "     | ");
            style = slice_starts_with(line, "+") ? PRINT_GOOD : style;
            style = slice_starts_with(line, "-") ? PRINT_BAD : style;
        } else {
            print_styled(stdout, PRINT_FAINT, "%4zu | ", number);
        }
        print_visible(stdout, style, line, TEXT_MANY_LINES);
        putchar('\n');
    }
}

static void show_block(struct slice title, struct slice text, bool is_diff)
{
    if (text.length > 0) {
        putchar('\n');
        print_visible(stdout, PRINT_STRONG, title, TEXT_ONE_LINE);
        putchar('\n');
        show_lines(text, is_diff);
    }
}

/* Strings as blocks, so that code reads as code. */
static void show_members(const json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
        if (json_string_length(value) > 0) {
            show_block(slice_of(key), json_slice(value), strcmp(key, "diff") == 0);
            continue;
        }
        json_append(&text, value);
        show_block(slice_of(key),
                   text.fault == STATUS_OK ? buffer_slice(&text) : slice_of("[too large to show]"),
                   false);
    }
}

static void show_context(const json_t *context)
{
    show_value("Workspace", json_object_get(context, "workspace"));
    show_value("Draft", json_object_get(json_object_get(context, "draft"), "name"));
    show_value("Writes", json_object_get(context, "writes"));
    show_value("Mounts", json_object_get(context, "mounts"));
    show_value("Network", json_object_get(context, "network"));
    show_value("Secrets", json_object_get(context, "secrets"));
    const char *path = NULL;
    json_t *fingerprint = NULL;
    json_object_foreach (json_object_get(context, "files"), path, fingerprint) {
        show_field("Pinned", PRINT_PLAIN, slice_of(path));
    }
}

static void show_approval(const json_t *action)
{
    AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
    show_append_requirements(&text, action);
    if (slice_is(json_get_slice(action, "status"), "pending")) {
        buffer_printf(&text, ", within %s", show_time_left(action, "expires_at").text);
    }
    show_field("Needs", PRINT_PLAIN, buffer_slice(&text));
    size_t index = 0;
    json_t *vote = NULL;
    json_array_foreach (json_object_get(action, "votes"), index, vote) {
        buffer_reset(&text);
        buffer_printf(&text, "%s: %s (%s, via %s) %s", json_get_slice(vote, "user").data,
                      json_get_slice(vote, "verdict").data, json_get_slice(vote, "gate").data,
                      json_get_slice(vote, "via").data, json_get_slice(vote, "comment").data);
        show_field("Vote", PRINT_PLAIN, buffer_slice(&text));
        show_value("  with grant", json_object_get(vote, "grant"));
    }
    show_value("Under grant", json_object_get(action, "grant"));
    show_value("Made grant", json_object_get(action, "granted"));
    show_field("Warning", PRINT_WARNING, json_get_slice(action, "warning"));
    show_field("You", PRINT_WARNING, json_get_slice(json_object_get(action, "you"), "because"));
}

static void show_findings(const json_t *action)
{
    size_t index = 0;
    json_t *verdict = NULL;
    json_array_foreach (json_object_get(action, "verifiers"), index, verdict) {
        AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
        buffer_printf(&text, "%s: %s. %s", json_get_slice(verdict, "name").data,
                      json_get_slice(verdict, "verdict").data,
                      json_get_slice(verdict, "finding").data);
        show_field("Verifier",
                   slice_is(json_get_slice(verdict, "verdict"), "pass") ? PRINT_PLAIN
                                                                        : PRINT_WARNING,
                   buffer_slice(&text));
    }
    if (json_get_boolean(action, "untrusted")) {
        show_field("Untrusted", PRINT_WARNING,
                   slice_of("it holds data from the network or an upstream server"));
    }
    if (json_get_boolean(action, "withheld")) {
        show_field("Withheld", PRINT_WARNING,
                   slice_of("its agent sees no output or change unless approved"));
    }
}

static void show_earlier_calls(const json_t *action)
{
    const json_t *calls = json_object_get(action, "earlier_calls");
    if (json_get_boolean(action, "earlier_calls_cut")) {
        print_styled(stdout, PRINT_WARNING, "\nFor still earlier calls: assent show %s\n",
                     json_get_slice(json_array_get(calls, 0), "id").data);
    }
    for (size_t at = 0; at < json_array_size(calls); at++) {
        const json_t *call = json_array_get(calls, at);
        const json_t *args = json_object_get(call, "args");
        struct error title;
        error_set(&title, "earlier call %s (%s)", json_get_slice(call, "id").data,
                  json_get_slice(call, "status").data);
        AUTO_BUFFER struct buffer gist = buffer_make(LARGEST_TEXT);
        buffer_append(&gist, json_get_slice(args, "code"));
        if (gist.length == 0) {
            json_append(&gist, args);
        }
        show_block(slice_of(title.message), buffer_slice(&gist), false);
    }
}

/* `above` is the files that have been shown already, or NULL. */
static void show_change(const json_t *change, const json_t *above)
{
    AUTO_BUFFER struct buffer title = buffer_make(LARGEST_TEXT);
    buffer_printf(&title, "%s %s", json_get_slice(change, "kind").data,
                  json_get_slice(change, "path").data);
    const char *old_mode = json_get_text(change, "old_mode");
    const char *new_mode = json_get_text(change, "new_mode");
    if (new_mode != NULL && strcmp(new_mode, old_mode == NULL ? "100644" : old_mode) != 0) {
        buffer_printf(&title, " (mode %s%s%s)", old_mode == NULL ? "" : old_mode,
                      old_mode == NULL ? "" : " to ", new_mode);
    }
    struct slice body = json_get_slice(change, "diff");
    if (git_text_repeats(change, above)) {
        body = slice_of("as above");
    } else if (slice_starts_with(slice_of(new_mode == NULL ? old_mode : new_mode), "04") &&
               body.length == 0 && !json_get_boolean(change, "binary")) {
        body = slice_of("a folder");
    } else if (body.length == 0) {
        body = slice_of(json_get_boolean(change, "folded")   ? "git's own bookkeeping"
                        : json_get_boolean(change, "binary") ? "binary content"
                                                             : "no lines to show");
    }
    show_block(buffer_slice(&title), body, true);
}

static void show_changes(const json_t *changes, const json_t *above)
{
    AUTO_BUFFER struct buffer moves = buffer_make(LARGEST_TEXT);
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        if (json_get_text(change, "renamed_from") != NULL) {
            moves_append_name(&moves, change);
            buffer_append_byte(&moves, '\n');
        } else if (json_get_text(change, "renamed_to") == NULL) {
            show_change(change, above);
        }
    }
    show_block(slice_of("files that are moved, and otherwise unchanged"),
               moves.fault == STATUS_OK ? buffer_slice(&moves) : slice_of("[too large to show]"),
               false);
}

static void show_git(const json_t *holder, const char *part)
{
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(holder, part), index, item) {
        AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
        git_text_append_title(&text, part, item);
        print_styled(stdout, PRINT_WARNING, "\n== %s\n", buffer_text(&text));
        buffer_reset(&text);
        git_text_append_details(&text, item);
        show_lines(text.fault == STATUS_OK ? buffer_slice(&text) : slice_of("[too large to show]"),
                   false);
        show_changes(json_object_get(item, "changes"), json_object_get(holder, "changes"));
    }
}

void show_change_set(const json_t *holder)
{
    show_changes(json_object_get(holder, "changes"), NULL);
    show_git(holder, "commits");
    show_git(holder, "staged");
    show_git(holder, "refs");
    AUTO_BUFFER struct buffer left_out = buffer_make(LARGEST_TEXT);
    git_text_append_left_out(&left_out, json_object_get(holder, "left_out"), SIZE_MAX);
    if (left_out.length > 0) {
        print_styled(stdout, PRINT_PLAIN, "\n%s", buffer_text(&left_out));
    }
}

static void show_preview(const json_t *plan, const json_t *step, const json_t *outlook)
{
    const json_t *preview =
        json_object_get(json_object_get(plan, "previews"), json_get_slice(step, "id").data);
    const json_t *context =
        json_object_get(json_object_get(json_object_get(plan, "context"), "steps"),
                        json_get_slice(step, "id").data);
    if (preview != NULL && json_array_size(preview) == 0) {
        show_field("Changes", PRINT_PLAIN, slice_of("None: the file holds this already."));
    } else if (preview == NULL && tool_of(json_get_text(step, "tool"))->is_change_set &&
               slice_is(json_get_slice(outlook, "effect"), "ask") &&
               json_get_text(context, "workspace") != NULL) {
        show_field("Changes", PRINT_PLAIN,
                   slice_of("Not known yet. A vote on the plan does not cover this step."));
    }
    show_changes(preview, NULL);
}

static void show_steps(const json_t *plan)
{
    const json_t *foreseen = json_object_get(json_object_get(plan, "decision"), "steps");
    size_t index = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(json_object_get(plan, "args"), "steps"), index, step) {
        const json_t *outlook = json_array_get(foreseen, index);
        const json_t *action =
            json_object_get(json_array_get(json_object_get(plan, "steps"), index), "action");
        print_styled(stdout, PRINT_STRONG, "\nStep %s: %s\n", json_get_slice(step, "id").data,
                     json_get_slice(step, "tool").data);
        AUTO_BUFFER struct buffer parents = buffer_make(LARGEST_TEXT);
        append_joined(&parents, json_object_get(outlook, "after"), ", ");
        show_field("After", PRINT_PLAIN, buffer_slice(&parents));
        const char *reason = json_get_text(outlook, "reason");
        show_field(
            "Policy says", PRINT_PLAIN,
            slice_of(
                reason != NULL
                    ? reason
                    : "It is decided with its real values. A vote on the plan does not cover it."));
        show_value("Agent says", json_object_get(step, "reason"));
        show_value("Action", json_object_get(action, "id"));
        show_field("Status", PRINT_PLAIN, slice_of(outcome_word_of(action).text));
        show_value("Because", json_object_get(action, "error"));
        show_context(json_object_get(json_object_get(json_object_get(plan, "context"), "steps"),
                                     json_get_slice(step, "id").data));
        show_preview(plan, step, outlook);
        show_members(json_object_get(step, "args"));
    }
}

static void show_paths(const char *title, const json_t *paths)
{
    AUTO_BUFFER struct buffer lines = buffer_make(LARGEST_TEXT);
    for (size_t at = 0; at < json_array_size(paths); at++) {
        text_append_visible(&lines, json_slice(json_array_get(paths, at)), TEXT_ONE_LINE);
        buffer_append_byte(&lines, '\n');
    }
    show_block(slice_of(title), buffer_slice(&lines), false);
}

static void show_result(const json_t *action)
{
    const json_t *result = json_object_get(action, "result");
    if (outcome_view_is_submission(action)) {
        show_paths("merged with people's edits", json_object_get(result, "merged"));
        show_paths("conflicts", json_object_get(action, "conflicts"));
        show_value("Notice", json_object_get(result, "notice"));
        return;
    }
    if (json_object_get(result, "duration_ms") == NULL ||
        !slice_is(json_get_slice(action, "enforcement"), "sandbox")) {
        show_value("Result", result);
        return;
    }
    show_block(slice_of("stdout"), json_get_slice(result, "stdout"), false);
    show_block(slice_of("stderr"), json_get_slice(result, "stderr"), false);
    putchar('\n');
    show_value("Exit code", json_object_get(result, "exit_code"));
    show_value("Notice", json_object_get(result, "notice"));
    show_value("Limit hit", json_object_get(result, "limit"));
    size_t index = 0;
    json_t *artifact = NULL;
    json_array_foreach (json_object_get(result, "artifacts"), index, artifact) {
        show_value("Artifact", json_object_get(artifact, "name"));
    }
    json_array_foreach (json_object_get(result, "artifacts_skipped"), index, artifact) {
        show_value("Not kept", artifact);
    }
    show_value("Hosts", json_object_get(action, "hosts"));
}

int64_t show_failed_exit_code(const json_t *action)
{
    bool changes_wait =
        slice_is(json_get_slice(action, "status"), "pending") && outcome_view_has_changes(action);
    return changes_wait ? json_get_integer(json_object_get(action, "result"), "exit_code") : 0;
}

void show_action(const json_t *action)
{
    bool is_pending = slice_is(json_get_slice(action, "status"), "pending");
    bool has_changes = slice_is(json_get_slice(action, "gate"), "changes");
    print_styled(stdout, PRINT_STRONG, "%s asks for %s\n", json_get_slice(action, "agent").data,
                 json_get_slice(action, "tool").data);
    show_field("Status", is_pending ? PRINT_WARNING : PRINT_PLAIN,
               is_pending && has_changes ? slice_of("pending: its changes wait for approval")
                                         : slice_of(outcome_word_of(action).text));
    if (show_failed_exit_code(action) != 0) {
        struct error words;
        error_set(&words, "with exit code %" PRId64 ", so its changes may be unfinished",
                  show_failed_exit_code(action));
        show_field("Run failed", PRINT_BAD, slice_of(words.message));
    }
    show_value("Because", json_object_get(action, "error"));
    if (json_is_null(json_object_get(action, "args"))) {
        show_field("Content", PRINT_WARNING, slice_of("erased from the log"));
    }
    show_value("Submitted", json_object_get(action, "created_at"));
    show_value("Agent says", json_object_get(action, "reason"));
    show_value("On behalf of", json_object_get(action, "on_behalf_of"));
    show_value("Edited by", json_object_get(action, "edited_by"));
    show_value("Before that", json_object_get(action, "before_edit"));
    show_value("Policy says", json_object_get(json_object_get(action, "decision"), "reason"));
    show_value("On changes",
               json_object_get(json_object_get(action, "changes_decision"), "reason"));
    show_findings(action);
    show_value("Step of plan", json_object_get(action, "plan"));
    if (slice_is(json_get_slice(action, "enforcement"), "caller")) {
        show_field("Runs", PRINT_WARNING,
                   slice_of("outside the sandbox: the agent runs it itself"));
    }
    show_context(json_object_get(action, "context"));
    show_approval(action);
    show_value("Link", json_object_get(action, "url"));
    show_value("Digest", json_object_get(action, "digest"));
    show_earlier_calls(action);
    if (json_object_get(action, "steps") != NULL) {
        show_steps(action);
    } else if (outcome_view_is_submission(action)) {
        const json_t *args = json_object_get(action, "args");
        show_value("Only paths", json_object_get(args, "paths"));
        show_block(slice_of("the agent's summary, not verified"), json_get_slice(args, "summary"),
                   false);
    } else {
        show_members(json_object_get(action, "args"));
    }
    show_change_set(action);
    show_result(action);
}
