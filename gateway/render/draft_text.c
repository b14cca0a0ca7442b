#include "gateway/render/draft_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "gateway/render/git_text.h"
#include "gateway/render/moves.h"
#include "gateway/render/outcome.h"

#define MOST_LEFT_OUT 10
#define MOST_LISTED 100
#define DIFFS_BYTES (24 * KIB)

static const struct {
    const char *opening;
    const char *advice;
} SUBMISSION[ACTION_STATUS_COUNT] = {
    [ACTION_PENDING] = {"Submitted: nothing is applied until it is approved.", NULL},
    [ACTION_APPROVED] = {"Approved, not applied yet.", NULL},
    [ACTION_DENIED] = {"Denied by the policy.",
                       "Undo what the policy refuses, in your commits too, and call submit_draft "
                       "again."},
    [ACTION_REJECTED] = {"Rejected.", "Mend the draft as asked, and call submit_draft again."},
    [ACTION_EXPIRED] = {"Expired.", "Call submit_draft again when somebody can review it."},
    [ACTION_STALE] = {"Stale.", "Call submit_draft again, which merges with what has changed."},
};

static enum action_status status_of(const json_t *view)
{
    return action_status_parse(json_get_slice(view, "status"));
}

const char *draft_text_opening(const json_t *view)
{
    bool has_set = slice_is(json_get_slice(view, "gate"), "changes");
    return has_set ? SUBMISSION[status_of(view)].opening : NULL;
}

static void append_paths(struct buffer *out, const char *title, const json_t *paths)
{
    size_t count = json_array_size(paths);
    for (size_t at = 0; at < count && at < MOST_LISTED; at++) {
        buffer_printf(out, "%s: ", title);
        text_append_visible(out, json_slice(json_array_get(paths, at)), TEXT_ONE_LINE);
        buffer_append_byte(out, '\n');
    }
    if (count > MOST_LISTED) {
        buffer_printf(out, "and %zu more\n", count - MOST_LISTED);
    }
}

/* A single file's diff is cut, since to ask for it again would give no more. */
static void append_diffs(struct buffer *out, const json_t *changes)
{
    size_t count = 0;
    size_t room = DIFFS_BYTES;
    size_t skipped = 0;
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *change = json_array_get(changes, at);
        if (json_get_text(change, "renamed_to") != NULL || count++ >= MOST_LISTED) {
            continue;
        }
        buffer_append_text(out, "Changed: ");
        moves_append_name(out, change);
        buffer_append_byte(out, '\n');
        const json_t *similarity = json_object_get(change, "similarity");
        bool has_only_moved = json_get_text(change, "renamed_from") != NULL &&
                              (similarity == NULL || json_integer_value(similarity) == 100);
        struct slice diff = has_only_moved ? slice_of("") : json_get_slice(change, "diff");
        if (diff.length <= room) {
            buffer_append(out, diff);
            room -= diff.length;
        } else if (json_array_size(changes) == 1) {
            buffer_append(out, text_prefix(diff, room));
            buffer_append_text(out, "\nThe diff is cut here. Read the file for the rest.\n");
        } else {
            skipped++;
        }
    }
    if (count > MOST_LISTED || skipped > 0) {
        buffer_printf(out,
                      "Not all of the %zu changes are shown in full. Give show_draft a path to see "
                      "more.\n",
                      count);
    }
}

static void append_shown(struct buffer *out, const json_t *result)
{
    if (!outcome_view_has_changes(result)) {
        buffer_append_text(out, "The draft has no changes to submit.\n");
    }
    append_diffs(out, json_object_get(result, "changes"));
    git_text_append_brief(out, result, "Git");
    size_t index = 0;
    json_t *process = NULL;
    json_array_foreach (json_object_get(result, "processes"), index, process) {
        buffer_printf(out, "Running: %" PRId64 " ", json_get_integer(process, "pid"));
        text_append_visible(out, json_get_slice(process, "command"), TEXT_ONE_LINE);
        buffer_append_byte(out, '\n');
    }
}

static void append_updated(struct buffer *out, const json_t *result)
{
    int64_t count = json_get_integer(result, "updated");
    const json_t *conflicts = json_object_get(result, "conflicts");
    buffer_printf(out, "The draft took in the workspace's changes to %" PRId64 " file%s.\n", count,
                  count == 1 ? "" : "s");
    append_paths(out, "Conflict", conflicts);
    if (json_array_size(conflicts) > 0) {
        buffer_append_text(out, "Resolve each, keeping what both sides meant and no <<<<<<< "
                                "markers. Then test, and call submit_draft.\n");
    }
}

void draft_text_result(struct buffer *out, const json_t *view)
{
    const json_t *result = json_object_get(view, "result");
    enum tool_kind kind = tool_kind_of(json_get_text(view, "tool"));
    bool has_succeeded = status_of(view) == ACTION_SUCCEEDED;
    if (kind == TOOL_SUBMIT_DRAFT) {
        if (has_succeeded && outcome_view_has_changes(view)) {
            buffer_append_text(out, "Your work is now in the real workspace.\n");
        }
        append_paths(out, "Conflict", json_object_get(result, "conflicts"));
        append_paths(out, "Merged with a person's edit", json_object_get(result, "merged"));
    } else if (has_succeeded && kind == TOOL_SHOW_DRAFT) {
        append_shown(out, result);
    } else if (has_succeeded && kind == TOOL_UPDATE_DRAFT) {
        append_updated(out, result);
    }
}

void draft_text_remarks(struct buffer *out, const json_t *view)
{
    if (!slice_is(json_get_slice(view, "enforcement"), "sandbox")) {
        return;
    }
    AUTO_BUFFER struct buffer remarks = buffer_make(MIB);
    enum tool_kind kind = tool_kind_of(json_get_text(view, "tool"));
    const char *notice = json_get_text(json_object_get(view, "result"), "notice");
    git_text_append_left_out(&remarks, json_object_get(view, "left_out"), MOST_LEFT_OUT);
    if (notice != NULL) {
        buffer_printf(&remarks, "[Notice from the gateway: %s]\n", notice);
    } else if (kind == TOOL_DISCARD_DRAFT && status_of(view) == ACTION_SUCCEEDED) {
        buffer_append_text(&remarks, "The draft is gone. Your next call starts a new one.\n");
    }
    if (kind == TOOL_SUBMIT_DRAFT && draft_text_opening(view) != NULL) {
        buffer_append(&remarks, slice_of(SUBMISSION[status_of(view)].advice));
    }
    /* Without remarks, a file that was read stays exactly that file. */
    if (remarks.length > 0 && out->length > 0 && !slice_ends_with(buffer_slice(out), "\n")) {
        buffer_append_byte(out, '\n');
    }
    buffer_append(out, buffer_slice(&remarks));
}
