#include "gateway/render/change_set.h"

#include "approvals/model/kept_review.h"
#include "gateway/render/change_list.h"
#include "gateway/render/outcome.h"
#include "sandbox/review/format.h"

static enum status may_read_path(const struct policy *policy, const struct policy_action *asked,
                                 json_t *path, bool *may, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(json_yield(&args, json_pack("{sO}", "path", path), error));
    const struct policy_action reading = {
        .agent = asked->agent,
        .profile = asked->profile,
        .tool = TOOLS[TOOL_READ_FILE].name,
        .args = args,
    };
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(policy, &reading, NULL, &decision, error));
    /* What a budget allows has to be charged, which only a read of its own can be. */
    *may = decision.effect == POLICY_ALLOW && decision.charge_count == 0;
    return STATUS_OK;
}

/* A new file has nothing to give away. */
static enum status may_read(const struct policy *policy, const struct policy_action *asked,
                            const json_t *change, bool *may, struct error *error)
{
    *may = change == NULL || slice_is(json_get_slice(change, "kind"), "added");
    return *may ? STATUS_OK
                : may_read_path(policy, asked, json_object_get(change, "path"), may, error);
}

/* A new file with no word of the one that it was made from. */
static json_t *without_twin(json_t *change)
{
    static const char *const TELLING[] = {
        "renamed_from",  "similarity", "old_lines",         "old_media_type", "added_lines",
        "removed_lines", "diff_bytes", "hidden_characters", "coarse",         REVIEW_MEMBER};
    json_t *copy = json_copy(change);
    for (size_t at = 0; at < COUNT_OF(TELLING); at++) {
        json_object_del(copy, TELLING[at]);
    }
    return copy;
}

static json_t *without_diff(const json_t *change)
{
    return json_pack("{sO sO sn}", "path", json_object_get(change, "path"), "kind",
                     json_object_get(change, "kind"), "diff");
}

enum status render_hide_unreadable(const struct policy *policy, const struct policy_action *asked,
                                   json_t *value, struct error *error)
{
    json_t *changes = json_object_get(value, "changes");
    for (size_t at = 0; at < json_array_size(changes); at++) {
        json_t *change = json_array_get(changes, at);
        json_t *from = json_object_get(change, "renamed_from");
        bool may = false;
        TRY(from != NULL ? may_read_path(policy, asked, from, &may, error)
                         : may_read(policy, asked, change, &may, error));
        if (!may &&
            json_array_set_new(changes, at,
                               from != NULL ? without_twin(change) : without_diff(change)) != 0) {
            return fail_memory(error);
        }
    }
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        const json_t *items = json_object_get(value, ACTION_GIT_PARTS[part]);
        for (size_t at = 0; at < json_array_size(items); at++) {
            TRY(render_hide_unreadable(policy, asked, json_array_get(items, at), error));
        }
    }
    return STATUS_OK;
}

static struct policy_action reader_of(const struct viewer *viewer)
{
    return (struct policy_action){
        .agent = viewer->principal->name,
        .profile = snapshot_profile_of(viewer->snapshot, viewer->principal),
    };
}

/* For the changes of a write_file, of which all but the last are new folders. */
static enum status shows_write(const struct viewer *viewer, const json_t *changes, bool *shows,
                               struct error *error)
{
    *shows = true;
    if (!viewer_is_agent(viewer) || changes == NULL) {
        return STATUS_OK;
    }
    const struct policy_action reader = reader_of(viewer);
    return may_read(viewer->snapshot->policy, &reader,
                    json_array_get(changes, json_array_size(changes) - 1), shows, error);
}

static enum status put_previews(const struct viewer *viewer, const struct action *plan,
                                json_t *view, struct error *error)
{
    if (plan->previews == NULL) {
        return STATUS_OK;
    }
    json_t *shown = json_object();
    TRY(json_put(view, "previews", shown, error));
    const char *step = NULL;
    json_t *changes = NULL;
    json_object_foreach (plan->previews, step, changes) {
        bool shows_diffs = false;
        TRY(shows_write(viewer, changes, &shows_diffs, error));
        TRY(json_put(shown, step,
                     shows_diffs ? json_incref(changes)
                                 : json_pack("[o]", without_diff(json_array_get(changes, 0))),
                     error));
    }
    return STATUS_OK;
}

/* "a/.git" for "a/.git/objects/1f". */
static struct slice git_folder_of(struct slice path)
{
    struct slice rest = path;
    struct slice part;
    while (slice_cut(&rest, '/', &part) && !slice_is(part, ".git")) {
        /* on to the next part */
    }
    return slice_upto(path, (size_t)(part.data - path.data) + part.length);
}

static enum status fold(json_t *shown, json_t **line, const json_t *change, struct error *error)
{
    struct slice folder = git_folder_of(json_get_slice(change, "path"));
    if (*line == NULL || !slice_equal(json_get_slice(*line, "path"), folder)) {
        *line = json_pack("{so ss sn sb}", "path", json_from_bytes(folder), "kind", "modified",
                          "diff", "folded", true);
        TRY(json_push(shown, *line, error));
    }
    return json_put(*line, "files", json_integer(json_get_integer(*line, "files") + 1), error);
}

static enum status put_changes(const struct viewer *viewer, const struct action *action,
                               json_t *view, struct error *error)
{
    /* Code that has run could read the files anyway. */
    bool shows_diffs = false;
    TRY(shows_write(viewer, tool_of(action->tool)->is_change_set ? action->changes : NULL,
                    &shows_diffs, error));
    json_t *shown = json_array();
    TRY(json_put(view, "changes", shown, error));
    if (render_withholds(viewer, action)) {
        return STATUS_OK;
    }
    json_t *folded_line = NULL;
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (action->changes, index, change) {
        if (json_get_boolean(change, "folded") && !viewer->unfolds) {
            TRY(fold(shown, &folded_line, change, error));
        } else if (shows_diffs) {
            TRY(json_push(shown, json_incref(change), error));
        } else {
            TRY(json_push(shown, without_diff(change), error));
        }
    }
    return STATUS_OK;
}

static enum status put_git(const struct viewer *viewer, const struct action *action, json_t *view,
                           struct error *error)
{
    const json_t *git = render_withholds(viewer, action) ? NULL : action->git;
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        json_t *items = json_object_get(git, ACTION_GIT_PARTS[part]);
        /* An agent gets a copy, from which diffs can be taken. */
        TRY(json_put(view, ACTION_GIT_PARTS[part],
                     items == NULL             ? json_array()
                     : viewer_is_agent(viewer) ? json_deep_copy(items)
                                               : json_incref(items),
                     error));
    }
    return STATUS_OK;
}

static enum status put_visible(const struct viewer *viewer, const struct action *action,
                               json_t *view, struct error *error)
{
    bool is_submission = outcome_is_submission(action);
    TRY(put_changes(viewer, action, view, error));
    if (action->gate == GATE_CHANGES || is_submission) {
        TRY(put_git(viewer, action, view, error));
    }
    /* A draft may have been filled by write_file alone. */
    if (is_submission && viewer_is_agent(viewer)) {
        const struct policy_action reader = reader_of(viewer);
        TRY(render_hide_unreadable(viewer->snapshot->policy, &reader, view, error));
    }
    return put_previews(viewer, action, view, error);
}

/* What goes beyond the log's excerpt is for an agent only if it could read the file anyway. */
static enum status keep_to_excerpts(void *context, const struct change_part *part,
                                    struct error *error)
{
    const struct viewer *viewer = context;
    const struct policy_action reader = reader_of(viewer);
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (part->entries, index, change) {
        json_t *from = json_object_get(change, "renamed_from");
        bool may = true;
        TRY(may_read_path(viewer->snapshot->policy, &reader, json_object_get(change, "path"), &may,
                          error));
        TRY(may && from != NULL
                ? may_read_path(viewer->snapshot->policy, &reader, from, &may, error)
                : STATUS_OK);
        if (!may && change_is_whole(change)) {
            json_object_del(change, REVIEW_MEMBER);
            TRY(json_put(part->totals, "whole", json_false(), error));
        }
    }
    return STATUS_OK;
}

enum status render_readable_set(const struct viewer *viewer, const struct action *action,
                                bool has_review, json_t **set, struct error *error)
{
    TRY(json_yield(set, json_object(), error));
    TRY(put_visible(viewer, action, *set, error));
    TRY(change_list_mark(*set, has_review, error));
    return has_review && viewer_is_agent(viewer)
               ? change_list_visit(*set, keep_to_excerpts, (void *)viewer, error)
               : STATUS_OK;
}

struct outlining {
    bool has_review;
    bool is_for_agent;
};

/* An outline's counts of lines may be of files that the agent may not read. */
static enum status adjust_totals(void *context, const struct change_part *part, struct error *error)
{
    const struct outlining *outlining = context;
    if (outlining->is_for_agent) {
        json_object_del(part->totals, "added_lines");
        json_object_del(part->totals, "removed_lines");
        json_object_del(part->totals, "hidden_characters");
    }
    return outlining->has_review ? STATUS_OK : json_put(part->totals, "whole", json_false(), error);
}

static enum status put_outline(const struct viewer *viewer, const struct action *action,
                               json_t *view, struct error *error)
{
    TRY(json_put(view, "changes", json_array(), error));
    TRY(json_put(view, "change_totals",
                 json_deep_copy(json_object_get(action->outline, "change_totals")), error));
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        const json_t *items = json_object_get(action->outline, ACTION_GIT_PARTS[part]);
        TRY(json_put(view, ACTION_GIT_PARTS[part],
                     items == NULL ? json_array() : json_deep_copy(items), error));
    }
    struct outlining outlining = {kept_review_holds(action), viewer_is_agent(viewer)};
    return change_list_visit(view, adjust_totals, &outlining, error);
}

enum status render_put_change_set(const struct viewer *viewer, const struct action *action,
                                  json_t *view, struct error *error)
{
    bool is_withheld = render_withholds(viewer, action);
    bool wants_outline = action->changes == NULL || (viewer->outlines && !viewer_is_agent(viewer));
    if (wants_outline && action->outline != NULL && !is_withheld) {
        return put_outline(viewer, action, view, error);
    }
    TRY(put_visible(viewer, action, view, error));
    bool has_set = action->changes != NULL && !is_withheld;
    if (!has_set && action->previews == NULL) {
        return STATUS_OK;
    }
    TRY(change_list_mark(view, kept_review_holds(action), error));
    if (!has_set) {
        json_object_del(view, "change_totals");
    }
    return change_list_publish(view, viewer->outlines, error);
}

enum status render_shows_diffs(const struct viewer *viewer, const struct action *action,
                               bool *shows, struct error *error)
{
    if (!outcome_is_submission(action) || !viewer_is_agent(viewer)) {
        return shows_write(viewer, tool_of(action->tool)->is_change_set ? action->changes : NULL,
                           shows, error);
    }
    struct viewer person = *viewer;
    person.principal = NULL;
    AUTO_JSON json_t *whole = json_object();
    AUTO_JSON json_t *own = json_object();
    TRY(put_visible(&person, action, whole, error));
    TRY(put_visible(viewer, action, own, error));
    *shows = json_same(whole, own);
    return STATUS_OK;
}
