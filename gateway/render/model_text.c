#include "gateway/render/model_text.h"

#include <inttypes.h>

#include "approvals/model/action.h"
#include "gateway/render/draft_text.h"
#include "gateway/render/file_text.h"
#include "gateway/render/git_text.h"
#include "gateway/render/moves.h"
#include "gateway/render/outcome.h"
#include "gateway/render/request_text.h"
#include "policy/tool.h"

#define MOST_CHANGES_NAMED 20

static const char *const OPENINGS[ACTION_STATUS_COUNT] = {
    [ACTION_NONE] = "Its status is not known.",
    [ACTION_PENDING] = "Pending, not run: it waits for approval.",
    [ACTION_APPROVED] = "Approved, not run yet: it waits for its turn.",
    [ACTION_RUNNING] = "Still running.",
    [ACTION_SUCCEEDED] = "Succeeded.",
    [ACTION_FAILED] = "Failed.",
    [ACTION_DENIED] = "Denied by the policy, not run.",
    [ACTION_REJECTED] = "Rejected, not run.",
    [ACTION_EXPIRED] = "Expired, not run.",
    [ACTION_CANCELLED] = "Cancelled.",
    [ACTION_STALE] = "Stale, not run. Call the tool again if you still want it.",
    [ACTION_UNKNOWN] = "The outcome is unknown: it may have taken effect. Check before you retry.",
    [ACTION_AUTHORIZED] = "Authorized: claim it, then run the tool yourself.",
};

/* For an action that has been started. Its `error` says how far it got, and what was dropped. */
static const char *const OPENINGS_AFTER_START[ACTION_STATUS_COUNT] = {
    [ACTION_PENDING] = "Pending: the code ran, but its changes wait for approval, not applied.",
    [ACTION_APPROVED] = "The code ran, and its changes are approved but not applied yet.",
    [ACTION_DENIED] = "Denied.",
    [ACTION_REJECTED] = "Rejected.",
    [ACTION_EXPIRED] = "Expired.",
    [ACTION_STALE] = "Stale. Call the tool again if you still want it.",
};

static enum action_status status_of(const json_t *view)
{
    return action_status_parse(json_get_slice(view, "status"));
}

static void end_line(struct buffer *out)
{
    if (out->length > 0 && !slice_ends_with(buffer_slice(out), "\n")) {
        buffer_append_byte(out, '\n');
    }
}

static void append_sentence(struct buffer *out, struct slice sentence)
{
    if (sentence.length > 0) {
        buffer_append_byte(out, ' ');
        buffer_append(out, sentence);
    }
}

static bool was_started(const json_t *view)
{
    size_t index = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(view, "timeline"), index, step) {
        if (slice_is(json_get_slice(step, "type"), RECORD_STARTED)) {
            return true;
        }
    }
    return false;
}

static void append_opening(struct buffer *out, const json_t *view)
{
    enum action_status status = status_of(view);
    int64_t http_status = json_get_integer(view, "http_status");
    if (status == ACTION_SUCCEEDED && http_status != 0) {
        buffer_printf(out, "%s %" PRId64 ".",
                      json_object_get(view, "steps") != NULL
                          ? "Every step ran, but one got HTTP status"
                          : "HTTP status:",
                      http_status);
    } else if (json_get_boolean(view, "withheld") && !action_status_is_final(status)) {
        buffer_append_text(
            out,
            "Pending: it ran, but its output and changes wait for approval, as a verifier asks.");
    } else if (request_text_opening(view) != NULL) {
        buffer_append_text(out, request_text_opening(view));
    } else {
        const char *opening = outcome_view_is_submission(view) ? draft_text_opening(view)
                              : was_started(view)              ? OPENINGS_AFTER_START[status]
                                                               : NULL;
        buffer_append_text(out, opening == NULL ? OPENINGS[status] : opening);
    }
}

static void append_findings(struct buffer *out, const json_t *view)
{
    size_t index = 0;
    json_t *verdict = NULL;
    json_array_foreach (json_object_get(view, "verifiers"), index, verdict) {
        if (!slice_is(json_get_slice(verdict, "verdict"), "pass") &&
            json_get_text(verdict, "finding") != NULL) {
            buffer_printf(out, "\nFinding of %s: %s", json_get_slice(verdict, "name").data,
                          json_get_text(verdict, "finding"));
        }
    }
}

void model_text_status(struct buffer *out, const json_t *view)
{
    enum action_status status = status_of(view);
    bool has_run = json_object_get(view, "changes_decision") != NULL;
    append_opening(out, view);
    append_sentence(out, json_get_slice(view, "error"));
    if (status == ACTION_PENDING && !json_get_boolean(view, "withheld")) {
        const json_t *decision = json_object_get(view, has_run ? "changes_decision" : "decision");
        append_sentence(out, json_get_slice(decision, "reason"));
    }
    append_sentence(out, json_get_slice(view, "warning"));
    append_findings(out, view);
    if (json_get_text(view, "waits_for") != NULL) {
        buffer_printf(out, "\nAn earlier call to its interpreter, %s, waits for approval.",
                      json_get_text(view, "waits_for"));
    }
    buffer_printf(out, "\nAction: %s", json_get_slice(view, "id").data);
    if (status == ACTION_PENDING) {
        buffer_printf(out, "\nApprovers can answer until %s at %s",
                      json_get_slice(view, "expires_at").data, json_get_slice(view, "url").data);
    }
    if (json_get_text(view, "superseded_by") != NULL) {
        buffer_printf(out, "\nIt was replaced by %s", json_get_text(view, "superseded_by"));
    }
    request_text_append_held(out, view);
}

static void append_section(struct buffer *out, const char *title, struct slice text)
{
    if (text.length > 0) {
        buffer_printf(out, "%s:\n", title);
        buffer_append(out, text);
        end_line(out);
    }
}

static void append_json_line(struct buffer *out, const char *title, const json_t *value)
{
    if (value != NULL) {
        buffer_printf(out, "%s: ", title);
        json_append(out, value);
        end_line(out);
    }
}

static void append_run(struct buffer *out, const json_t *result)
{
    buffer_printf(out, "Exit code: %" PRId64 "\n", json_get_integer(result, "exit_code"));
    if (json_get_text(result, "limit") != NULL) {
        buffer_printf(out, "It reached its %s limit.\n", json_get_text(result, "limit"));
    }
    append_section(out, "stdout", json_get_slice(result, "stdout"));
    append_section(out, "stderr", json_get_slice(result, "stderr"));
    size_t index = 0;
    json_t *artifact = NULL;
    json_array_foreach (json_object_get(result, "artifacts"), index, artifact) {
        buffer_printf(
            out, "Artifact: %s (%s, %" PRId64 " bytes)\n", json_get_slice(artifact, "name").data,
            json_get_slice(artifact, "media_type").data, json_get_integer(artifact, "bytes"));
    }
    append_json_line(out, "Artifacts not kept", json_object_get(result, "artifacts_skipped"));
}

static void append_entries(struct buffer *out, const json_t *entries)
{
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach (entries, index, entry) {
        buffer_printf(out, "%s (%s", json_get_slice(entry, "name").data,
                      json_get_slice(entry, "type").data);
        if (json_object_get(entry, "bytes") != NULL) {
            buffer_printf(out, ", %" PRId64 " bytes", json_get_integer(entry, "bytes"));
        }
        buffer_append_text(out, ")\n");
    }
    if (json_array_size(entries) == 0) {
        buffer_append_text(out, "The folder is empty.\n");
    }
}

static void append_reply(struct buffer *out, const json_t *result)
{
    buffer_printf(out, "HTTP status: %" PRId64 "\n", json_get_integer(result, "status"));
    append_json_line(out, "Headers", json_object_get(result, "headers"));
    append_json_line(out, "Redirect not followed",
                     json_object_get(result, "redirect_not_followed"));
    append_section(out, "Body", json_get_slice(result, "body"));
    append_section(out, "Body, in base64", json_get_slice(result, "body_base64"));
}

/* An upstream server's result. */
static void append_content(struct buffer *out, const json_t *result)
{
    const json_t *content = json_object_get(result, "content");
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (content, index, item) {
        if (json_get_text(item, "text") != NULL) {
            buffer_append(out, json_get_slice(item, "text"));
        } else if (json_get_text(item, "data") != NULL) {
            buffer_printf(out, "(%s, not shown)", json_get_slice(item, "mimeType").data);
        } else {
            json_append(out, item);
        }
        end_line(out);
    }
    if (json_array_size(content) == 0) {
        append_json_line(out, "Result", json_object_get(result, "structuredContent"));
    }
}

static void append_result(struct buffer *out, const json_t *view)
{
    const json_t *result = json_object_get(view, "result");
    const struct tool *tool = tool_of(json_get_text(view, "tool"));
    if (result == NULL || json_is_null(result)) {
        return;
    }
    if (slice_is(json_get_slice(view, "enforcement"), "caller")) {
        append_json_line(out, "Reported", result);
    } else if (tool->is_for_drafts) {
        draft_text_result(out, view);
    } else if ((tool->reach & TOOL_RUNS_CODE) != 0) {
        append_run(out, result);
    } else if (tool->kind == TOOL_READ_FILE) {
        file_text_append_read(out, view);
    } else if (tool->kind == TOOL_SEARCH_FILES) {
        file_text_append_matches(out, view);
        return;
    } else if (tool->kind == TOOL_LIST_FILES) {
        append_entries(out, json_object_get(result, "entries"));
    } else if (tool->is_change_set) {
        if (status_of(view) == ACTION_SUCCEEDED) {
            buffer_printf(out, "Wrote %" PRId64 " bytes.\n", json_get_integer(result, "bytes"));
        }
    } else if (json_get_text(view, "parent") != NULL) {
        append_json_line(out, json_get_integer(result, "status") == 0 ? "Opened" : "Sent", result);
    } else if (tool->kind == TOOL_HTTP_REQUEST) {
        append_reply(out, result);
    } else {
        append_content(out, result);
    }
    if (json_get_boolean(result, "truncated")) {
        buffer_append_text(out, "This was cut short at the output limit.\n");
    }
}

static void append_changes(struct buffer *out, const json_t *view)
{
    const json_t *changes = json_object_get(view, "changes");
    /* Its error says so where nobody knows how much was applied. */
    if (action_status_is_final(status_of(view)) && json_object_get(view, "applied") == NULL) {
        return;
    }
    const char *title = json_get_boolean(view, "applied") ? "Applied" : "Not applied";
    size_t count = 0;
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *change = json_array_get(changes, at);
        if (json_get_text(change, "renamed_to") == NULL && count++ < MOST_CHANGES_NAMED) {
            end_line(out);
            buffer_printf(out, "%s: ", title);
            moves_append_name(out, change);
            buffer_append_byte(out, '\n');
        }
    }
    if (count > MOST_CHANGES_NAMED) {
        buffer_printf(out, "and %zu more changes\n", count - MOST_CHANGES_NAMED);
    }
    git_text_append_brief(out, view, title);
}

static bool is_used(const json_t *view, struct slice id)
{
    size_t index = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(json_object_get(view, "decision"), "steps"), index, step) {
        const json_t *uses = json_object_get(step, "uses");
        for (size_t at = 0; at < json_array_size(uses); at++) {
            if (slice_equal(json_slice(json_array_get(uses, at)), id)) {
                return true;
            }
        }
    }
    return false;
}

/* A result that fed another step has done its work, and the model is spared it. */
static void append_steps(struct buffer *out, const json_t *view)
{
    size_t index = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(view, "steps"), index, step) {
        const json_t *action = json_object_get(step, "action");
        struct slice id = json_get_slice(step, "id");
        end_line(out);
        buffer_printf(out, "\nStep %s: %s\n", id.data,
                      json_is_null(action) ? "not begun" : outcome_word_of(action).text);
        if (outcome_is_success(action) && is_used(view, id)) {
            buffer_printf(out, "Its result was passed on. Action: %s",
                          json_get_slice(action, "id").data);
        } else if (!json_is_null(action)) {
            model_text_action(out, action, NULL);
        }
    }
}

void model_text_edit(struct buffer *out, const json_t *view)
{
    if (json_get_text(view, "edited_by") != NULL) {
        buffer_printf(out, "%s edited this call. ", json_get_text(view, "edited_by"));
        if (json_get_text(view, "before_edit") != NULL) {
            buffer_printf(out, "Before the edit: %s\n", json_get_text(view, "before_edit"));
        }
        append_json_line(out, "Its arguments are now", json_object_get(view, "args"));
    }
}

void model_text_action(struct buffer *out, const json_t *view, const char *how_to_wait)
{
    enum action_status status = status_of(view);
    model_text_edit(out, view);
    /* A success is its result alone, so that a file that was read is exactly that file. */
    if (status != ACTION_SUCCEEDED || json_object_get(view, "held_requests") != NULL ||
        (json_object_get(view, "steps") != NULL && !outcome_is_success(view))) {
        model_text_status(out, view);
        end_line(out);
    }
    append_result(out, view);
    append_steps(out, view);
    append_changes(out, view);
    draft_text_remarks(out, view);
    const json_t *refused = json_object_get(json_object_get(view, "hosts"), "refused");
    /* A notice tells of each, with its cause. */
    if (json_array_size(refused) > 0 &&
        json_get_text(json_object_get(view, "result"), "notice") == NULL) {
        append_json_line(out, "Hosts that the policy refused", refused);
    }
    bool awaits_retry = status == ACTION_APPROVED && json_get_text(view, "parent") != NULL;
    if (!action_status_is_final(status) && !awaits_retry && how_to_wait != NULL) {
        end_line(out);
        buffer_append_text(out, how_to_wait);
    }
}
