#include "gateway/cli/show.h"

#include <inttypes.h>

#include "gateway/cli/pager.h"
#include "gateway/cli/show_calls.h"
#include "gateway/cli/show_plan.h"
#include "gateway/cli/show_requests.h"
#include "gateway/cli/show_text.h"
#include "gateway/render/needs_text.h"
#include "gateway/render/outcome.h"

struct clock_text show_time_left(const json_t *object, const char *field)
{
    int64_t until_ms = audit_time_of(object, field);
    int64_t left_ms = until_ms - clock_wall_ms();
    return until_ms == 0 ? (struct clock_text){"-"}
                         : clock_format_span(left_ms < 0 ? 0 : left_ms / SECOND_MS * SECOND_MS);
}

static void show_notes(const json_t *notes)
{
    size_t index = 0;
    json_t *note = NULL;
    json_array_foreach (notes, index, note) {
        AUTO_BUFFER struct buffer place = buffer_make(SHOW_LARGEST_TEXT);
        buffer_append(&place, json_get_slice(note, "path"));
        if (json_get_integer(note, "line") != 0) {
            buffer_printf(&place, ":%" PRId64 "%s", json_get_integer(note, "line"),
                          slice_is(json_get_slice(note, "side"), "old") ? " (old)" : "");
        }
        if (json_get_text(note, "part") != NULL) {
            buffer_printf(&place, ", in %s", json_get_text(note, "part"));
        }
        show_field("  note on", PRINT_PLAIN, buffer_slice(&place));
        show_lines(json_get_slice(note, "text"));
    }
}

static void show_approval(const json_t *action)
{
    AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
    needs_text_append(&text, action);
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
        show_notes(json_object_get(vote, "notes"));
    }
    show_value("Under grant", json_object_get(action, "grant"));
    show_list("Approved by", PRINT_PLAIN,
              json_object_get(json_object_get(action, "approved_under"), "by"));
    show_value("Made grant", json_object_get(action, "granted"));
    show_field("Warning", PRINT_WARNING, json_get_slice(action, "warning"));
    show_field("You", PRINT_WARNING, json_get_slice(json_object_get(action, "you"), "because"));
}

static void show_findings(const json_t *action)
{
    size_t index = 0;
    json_t *verdict = NULL;
    json_array_foreach (json_object_get(action, "verifiers"), index, verdict) {
        AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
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
        AUTO_BUFFER struct buffer gist = buffer_make(SHOW_LARGEST_TEXT);
        buffer_append(&gist, json_get_slice(args, "code"));
        if (gist.length == 0) {
            json_append(&gist, args);
        }
        show_block(slice_of(title.message), buffer_slice(&gist));
    }
}

static void show_paths(const char *title, const json_t *paths)
{
    AUTO_BUFFER struct buffer lines = buffer_make(SHOW_LARGEST_TEXT);
    for (size_t at = 0; at < json_array_size(paths); at++) {
        text_append_visible(&lines, json_slice(json_array_get(paths, at)), TEXT_ONE_LINE);
        buffer_append_byte(&lines, '\n');
    }
    show_block(slice_of(title), buffer_slice(&lines));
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
    show_block(slice_of("stdout"), json_get_slice(result, "stdout"));
    show_block(slice_of("stderr"), json_get_slice(result, "stderr"));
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
}

int64_t show_failed_exit_code(const json_t *action)
{
    bool changes_wait =
        slice_is(json_get_slice(action, "status"), "pending") && outcome_view_has_changes(action);
    return changes_wait ? json_get_integer(json_object_get(action, "result"), "exit_code") : 0;
}

static void show_heading(const json_t *action)
{
    bool is_pending = slice_is(json_get_slice(action, "status"), "pending");
    bool has_changes = slice_is(json_get_slice(action, "gate"), "changes");
    print_styled(stdout, PRINT_STRONG, "%s%s asks for %s\n", json_get_slice(action, "agent").data,
                 json_get_text(action, "parent") == NULL ? "" : "'s code",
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
}

static void show_facts(const json_t *action)
{
    show_value("Submitted", json_object_get(action, "created_at"));
    show_value("Agent says", json_object_get(action, "reason"));
    show_value("On behalf of", json_object_get(action, "on_behalf_of"));
    show_value("Edited by", json_object_get(action, "edited_by"));
    show_value("Editor says", json_object_get(json_object_get(action, "original"), "comment"));
    show_value("Agent asked", json_object_get(json_object_get(action, "original"), "args"));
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
    if (json_get_text(action, "parent") == NULL) {
        show_context(json_object_get(action, "context"));
    }
    show_approval(action);
    show_value("Link", json_object_get(action, "url"));
    show_value("Digest", json_object_get(action, "digest"));
}

static enum status show_submission(struct showing *showing, const json_t *action,
                                   struct error *error)
{
    const json_t *args = json_object_get(action, "args");
    show_value("Only paths", json_object_get(args, "paths"));
    show_block(slice_of("the agent's summary, not verified"), json_get_slice(args, "summary"));
    show_file_list(action);
    return json_get_text(action, "draft_id") == NULL
               ? STATUS_OK
               : show_draft_calls(showing->client, "actions", showing->id, error);
}

static enum status show_all(struct showing *showing, const json_t *action, struct error *error)
{
    show_heading(action);
    TRY(show_risks(action, error));
    if (showing->only_lists || showing_has_paths(showing)) {
        show_file_list(action);
        TRY(show_previews(showing, action, error));
        return show_diffs_and_git(showing, action, error);
    }
    show_facts(action);
    show_earlier_calls(action);
    if (json_object_get(action, "steps") != NULL) {
        TRY(show_steps(showing, action, error));
    } else if (outcome_view_is_submission(action)) {
        TRY(show_submission(showing, action, error));
    } else if (json_get_text(action, "parent") != NULL) {
        show_request_by_code(action);
    } else {
        show_arguments(json_get_slice(action, "tool").data, json_object_get(action, "args"));
        show_file_list(action);
    }
    TRY(show_diffs_and_git(showing, action, error));
    show_result(action);
    return show_requests_of_run(showing->client, action, error);
}

enum status show_load(const struct showing *showing, json_t **action, struct error *error)
{
    TRY(client_call(showing->client, NULL, action, error, "/v1/actions/%s?view=outline%s",
                    showing->id, showing->unfolds ? "&unfold=1" : ""));
    return show_load_changes(showing, *action, error);
}

enum status show_action(struct showing *showing, const json_t *action, bool pages, bool *was_left,
                        struct error *error)
{
    showing->has_files = json_get_boolean(json_object_get(action, "change_totals"), "whole");
    TRY(pages ? pager_start(error) : STATUS_OK);
    return pager_finish(show_all(showing, action, error), was_left, error);
}
