#include "gateway/render/outcome.h"

#include <inttypes.h>
#include <stdio.h>

#include "approvals/model/change_fate.h"
#include "base/text.h"

#define LONGEST_PATH 200

bool outcome_is_submission(const struct action *action)
{
    return tool_kind_of(action->tool) == TOOL_SUBMIT_DRAFT &&
           action->enforcement == POLICY_ENFORCED_BY_SANDBOX;
}

bool outcome_view_is_submission(const json_t *view)
{
    return slice_is(json_get_slice(view, "tool"), TOOLS[TOOL_SUBMIT_DRAFT].name) &&
           slice_is(json_get_slice(view, "enforcement"), "sandbox");
}

bool outcome_view_has_changes(const json_t *view)
{
    size_t count = json_array_size(json_object_get(view, "changes"));
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        count += json_array_size(json_object_get(view, ACTION_GIT_PARTS[part]));
    }
    return count > 0;
}

int64_t outcome_exit_code(const struct action *action)
{
    const json_t *result =
        action->result != NULL ? action->result : json_object_get(action->withheld, "result");
    return action->enforcement == POLICY_ENFORCED_BY_SANDBOX ? json_get_integer(result, "exit_code")
                                                             : 0;
}

/* "its changes to 7 paths (a, b, c, d, e and more)" */
static void append_subject(struct buffer *out, const json_t *brief)
{
    int64_t count = json_get_integer(brief, "count");
    if (count == 0) {
        buffer_append_text(out, "any changes that it made");
        return;
    }
    buffer_printf(out, "its changes to %s%" PRId64 " path%s",
                  json_get_boolean(brief, "at_least") ? "at least " : "", count,
                  count == 1 ? "" : "s");
    const json_t *paths = json_object_get(brief, "paths");
    size_t named = json_array_size(paths);
    for (size_t at = 0; at < named; at++) {
        struct slice path = json_slice(json_array_get(paths, at));
        buffer_append_text(out, at == 0 ? " (" : ", ");
        text_append_visible(out, text_prefix(path, LONGEST_PATH), TEXT_ONE_LINE);
        buffer_append_text(out, path.length > LONGEST_PATH ? "..." : "");
    }
    if (named > 0) {
        buffer_append_text(out, (int64_t)named < count ? " and more)" : ")");
    }
}

static void append_for_code(struct buffer *out, const struct action *action, enum change_fate fate)
{
    static const char *const ENDINGS[] = {
        [FATE_APPLIED] = " were applied all the same.",
        [FATE_DROPPED] = " were dropped. Nothing was applied.",
        [FATE_UNCERTAIN] = " may be applied in part, in full or not at all. Check the workspace.",
    };
    bool has_run = action->layers != NULL || action->gate == GATE_CHANGES;
    buffer_append_text(out, has_run ? "It ran" : "It was started");
    /* The code of a run that was killed says nothing about the program. */
    int64_t exit_code = outcome_exit_code(action);
    if (exit_code != 0 && action->has_failed_run) {
        buffer_printf(out, " and failed with exit code %" PRId64, exit_code);
    }
    buffer_append_text(out, fate == FATE_APPLIED || action->has_failed_run ? ", and " : ", but ");
    AUTO_JSON json_t *brief = change_fate_brief_of(action);
    bool has_git = action->git != NULL || json_object_get(action->outline, "refs") != NULL;
    if (has_git && json_get_integer(brief, "count") == 0) {
        buffer_append_text(out, "its changes to git");
    } else {
        append_subject(out, brief);
        buffer_append_text(out, has_git ? " and to git" : "");
    }
    buffer_append_text(out, ENDINGS[fate]);
}

static void append_for_submission(struct buffer *out, const struct action *action,
                                  enum change_fate fate)
{
    if (fate == FATE_UNCERTAIN) {
        buffer_append_text(
            out, "The draft may be applied in part, in full or not at all. Check the workspace.");
    } else if (fate == FATE_DROPPED) {
        /* To discard a draft cancels its submission. */
        buffer_append_text(out, action->status == ACTION_CANCELLED
                                    ? "Nothing was applied."
                                    : "Nothing was applied, and the draft keeps the work.");
    }
}

void outcome_append_changes(struct buffer *out, const struct action *action, bool is_secret)
{
    if (!action_status_is_final(action->status) || action->status == ACTION_SUCCEEDED) {
        return;
    }
    enum change_fate fate = change_fate_of(action);
    if (outcome_is_submission(action)) {
        append_for_submission(out, action, fate);
    } else if (is_secret) {
        buffer_append_text(out, "It ran, but a verifier objected, so its output is withheld.");
        /* Only a restore leaves a withheld run unknown, and it may have been approved since. */
        if (action->context.writes == RUN_WRITES_STAGED && action->status != ACTION_UNKNOWN) {
            buffer_append_text(out, " Any changes that it made were dropped.");
        }
    } else if (fate != FATE_NONE && tool_of(action->tool)->is_change_set) {
        buffer_append_text(out, fate == FATE_DROPPED ? "The file was not written."
                                                     : "The file may have been written.");
    } else if (fate != FATE_NONE) {
        append_for_code(out, action, fate);
    }
}

static bool has_succeeded(const json_t *view)
{
    return action_status_parse(json_get_slice(view, "status")) == ACTION_SUCCEEDED;
}

struct outcome_word outcome_word_of(const json_t *view)
{
    struct outcome_word word;
    int http_status = (int)json_get_integer(view, "http_status");
    if (has_succeeded(view) && http_status != 0) {
        snprintf(word.text, sizeof word.text, "HTTP %d", http_status);
    } else {
        snprintf(word.text, sizeof word.text, "%s", json_get_slice(view, "status").data);
    }
    return word;
}

bool outcome_is_success(const json_t *view)
{
    return has_succeeded(view) && json_get_integer(view, "http_status") < ACTION_FIRST_HTTP_ERROR;
}
