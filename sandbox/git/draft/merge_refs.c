#include "sandbox/git/draft/merge_refs.h"

#include "base/text.h"
#include "sandbox/git/draft/rebase.h"

#define MOST_TOLD_BYTES (8 * KIB)
#define MOST_NAMES_TRIED 1000

struct merge {
    const struct draft_sides *sides;
    struct buffer *notice;
    json_t *view; /* as in the note. A ref that is settled has a step, even if it stays */
    json_t *base;
    json_t *moved;           /* see draft_rebase() */
    struct string_list tips; /* that need objects which only the view or this phase has */
    struct rebased work;     /* of the commits that are checked out */
};

static void merge_release(struct merge *merge)
{
    cleanup_json(&merge->view);
    cleanup_json(&merge->base);
    cleanup_json(&merge->moved);
    string_list_release(&merge->tips);
}

/* One ref's values. Any may be NULL. */
struct values {
    const char *base;
    const char *view;
    const char *workspace;
};

static struct values values_of(const struct merge *merge, const char *name)
{
    const struct draft_sides *sides = merge->sides;
    return (struct values){git_refs_value(&sides->base.refs, name),
                           git_refs_value(&sides->view.refs, name),
                           git_refs_value(&sides->workspace.refs, name)};
}

static bool is_branch(const char *name)
{
    return slice_starts_with(slice_of(name), GIT_BRANCHES);
}

static const char *shown(const char *name)
{
    return is_branch(name) ? name + strlen(GIT_BRANCHES) : name;
}

static const char *unless_empty(const struct git_id *id)
{
    return id->text[0] == '\0' ? NULL : id->text;
}

PRINTF_LIKE(2, 3) static void tell(const struct merge *merge, const char *format, ...)
{
    if (merge->notice->length > MOST_TOLD_BYTES) {
        return;
    }
    buffer_append_text(merge->notice, merge->notice->length == 0 ? "" : " ");
    if (merge->sides->folder[0] != '\0') {
        buffer_printf(merge->notice, "In %s: ", merge->sides->folder);
    }
    va_list values;
    va_start(values, format);
    buffer_vprintf(merge->notice, format, values);
    va_end(values);
}

/* Gives the view this value, and the base the workspace's. */
static enum status settle(struct merge *merge, const char *name, const char *value,
                          struct error *error)
{
    const struct values values = values_of(merge, name);
    TRY(json_put(merge->view, name, json_pack("[s?s?]", values.view, value), error));
    if (git_is_id(slice_of(value)) && !git_same(value, values.workspace)) {
        TRY(string_list_add(&merge->tips, slice_of(value), error));
    }
    return json_put(merge->base, name, json_pack("s?", values.workspace), error);
}

static enum status save(struct merge *merge, const char *id, struct file_path *name,
                        struct error *error)
{
    TRY(file_path_format(name, error, DRAFT_SAVED_REFS "%.12s", id));
    return settle(merge, name->text, id, error);
}

/* Its commits are in no file, so they get a branch, which lands. */
static enum status set_aside(struct merge *merge, const char *name, const char *id,
                             struct error *error)
{
    for (int number = 0; number < MOST_NAMES_TRIED; number++) {
        struct file_path aside;
        TRY(file_path_format(&aside, error, "%.400s.draft%.0d", name, number));
        const struct values taken = values_of(merge, aside.text);
        if (taken.view == NULL && taken.workspace == NULL && taken.base == NULL) {
            tell(merge, "Your commits on %s do not fit on the workspace's, and are now on %s.",
                 shown(name), shown(aside.text));
            return settle(merge, aside.text, id, error);
        }
    }
    return fail(error, STATUS_CONFLICT, "there is no free name beside %s", shown(name));
}

static enum status merge_branch(struct merge *merge, const char *name, struct values values,
                                struct error *error)
{
    const struct git *git = &merge->sides->git;
    struct rebased result;
    AUTO_JSON json_t *moved = json_object();
    TRY(draft_rebase(git, (struct git_replay){values.base, values.view, values.workspace}, moved,
                     &result, error));
    if (result.is_whole) {
        return json_object_update_missing(merge->moved, moved) == 0
                   ? settle(merge, name, result.tip.text, error)
                   : fail_memory(error);
    }
    /* Then it has shared the fate of the commits that are checked out. */
    bool is_beneath = false;
    const char *head = draft_side_head(&merge->sides->view);
    if (head != NULL && !merge->work.is_whole) {
        TRY(git_is_ancestor(git, values.view, head, &is_beneath, error));
    }
    TRY(is_beneath ? STATUS_OK : set_aside(merge, name, values.view, error));
    return settle(merge, name, values.workspace, error);
}

/* For one that the workspace has moved, and that is not checked out. */
static enum status merge_ref(struct merge *merge, const char *name, struct error *error)
{
    const struct values values = values_of(merge, name);
    if (git_same(values.view, values.base) || git_same(values.view, values.workspace)) {
        return settle(merge, name, values.workspace, error);
    }
    if (values.workspace == NULL) {
        tell(merge, "%s is gone from the workspace, and yours stays.", shown(name));
        return settle(merge, name, values.view, error);
    }
    if (!git_is_id(slice_of(values.view))) {
        tell(merge, "%s has moved in the workspace, and so is back.", shown(name));
        return settle(merge, name, values.workspace, error);
    }
    if (is_branch(name) && git_is_id(slice_of(values.workspace))) {
        return merge_branch(merge, name, values, error);
    }
    struct file_path saved;
    TRY(save(merge, values.view, &saved, error));
    tell(merge, "%s is now the workspace's, and yours is at %s.", name, saved.text);
    return settle(merge, name, values.workspace, error);
}

/* JSON cannot hold some names, and the others belong to one working tree. */
static bool is_taken_in(const char *name, const char *value)
{
    return strcmp(name, GIT_HEAD) != 0 && !git_is_stash(name) && !git_is_worktrees_own(name) &&
           text_is_valid(slice_of(name)) && text_is_valid(slice_of(value));
}

/* `except` may be NULL. */
static enum status merge_others(struct merge *merge, const char *except, struct error *error)
{
    const struct git_refs *const all[] = {&merge->sides->workspace.refs, &merge->sides->base.refs};
    for (size_t side = 0; side < COUNT_OF(all); side++) {
        for (size_t i = 0; i < all[side]->count; i++) {
            const struct git_ref *ref = &all[side]->items[i];
            const struct values values = values_of(merge, ref->name);
            if (!git_same(values.base, values.workspace) && !git_same(ref->name, except) &&
                json_object_get(merge->view, ref->name) == NULL &&
                is_taken_in(ref->name, ref->value)) {
                TRY(merge_ref(merge, ref->name, error));
            }
        }
    }
    return STATUS_OK;
}

/* Code's own branches and tags stay with the commits that they named. */
static enum status move_own_refs(struct merge *merge, struct error *error)
{
    const struct git_refs *refs = &merge->sides->view.refs;
    for (size_t i = 0; json_object_size(merge->moved) > 0 && i < refs->count; i++) {
        const struct git_ref *ref = &refs->items[i];
        if ((is_branch(ref->name) || slice_starts_with(slice_of(ref->name), GIT_TAGS)) &&
            git_is_id(slice_of(ref->value)) && is_taken_in(ref->name, ref->value) &&
            !git_same(ref->value, values_of(merge, ref->name).base) &&
            json_object_get(merge->view, ref->name) == NULL) {
            struct git_id id;
            TRY(draft_rebase_value(&merge->sides->git, ref->value, merge->moved, &id, error));
            TRY(git_same(id.text, ref->value) ? STATUS_OK
                                              : settle(merge, ref->name, id.text, error));
        }
    }
    return STATUS_OK;
}

/* `head` is a branch, or an id for a HEAD that is to be detached. */
static enum status check_out_work(struct merge *merge, const char *head, struct error *error)
{
    const char *old = draft_side_head(&merge->sides->view);
    const char *tip = unless_empty(&merge->work.tip);
    if (!merge->work.is_whole && old != NULL) {
        struct file_path saved;
        TRY(save(merge, old, &saved, error));
        tell(merge,
             "Not all of your commits fit on the workspace's. The changes of those that do not are "
             "in your files, uncommitted: resolve any conflicts, and commit them again. Your old "
             "commits are at %s.",
             saved.text);
    }
    if (merge->sides->folder[0] != '\0' && json_object_size(merge->moved) > 0) {
        tell(merge, "Your commits have new ids. If this is a submodule, commit it again.");
    }
    if (git_is_id(slice_of(head))) {
        return settle(merge, GIT_HEAD, tip == NULL ? head : tip, error);
    }
    TRY(settle(merge, GIT_HEAD, head, error));
    return settle(merge, head, tip, error);
}

/* The files become those of the workspace's new branch, so the draft's commits go along. */
static enum status follow_switch(struct merge *merge, struct values heads, struct error *error)
{
    if (!git_is_id(slice_of(heads.workspace))) {
        const struct values there = values_of(merge, heads.workspace);
        if (git_is_id(slice_of(there.view)) && !git_same(there.view, there.base) &&
            !git_same(there.view, there.workspace)) {
            TRY(set_aside(merge, heads.workspace, there.view, error));
        }
    }
    if (!git_is_id(slice_of(heads.view))) {
        TRY(settle(merge, heads.view, values_of(merge, heads.view).workspace, error));
    }
    if (!git_is_id(slice_of(heads.view)) || !git_is_id(slice_of(heads.workspace))) {
        tell(merge,
             "The workspace has switched from %s to %s, and so has the draft, with its work.",
             shown(heads.view), shown(heads.workspace));
    }
    return check_out_work(merge, heads.workspace, error);
}

/*
 * The files are merged with those of the workspace, so what is checked out must go on top of what
 * is checked out there. Else it would lack people's commits, or seem to undo them. Gives the branch
 * that has to stay as it is, if any.
 */
static enum status merge_work(struct merge *merge, const char **untouched, struct error *error)
{
    const struct draft_sides *sides = merge->sides;
    const struct values heads = values_of(merge, GIT_HEAD);
    const struct values branch = values_of(merge, heads.view);
    struct git_replay line = {draft_side_head(&sides->base), draft_side_head(&sides->view),
                              draft_side_head(&sides->workspace)};
    const bool is_same = git_same(heads.view, heads.workspace);
    const bool follows_switch = !is_same && git_same(heads.view, heads.base);
    const bool is_own = !is_same && !follows_switch;
    if (is_same && branch.base != NULL) {
        line.base = git_refs_resolve(&sides->base.refs, branch.base);
    }
    bool stays = is_own && (branch.base != NULL || branch.workspace != NULL);
    if (is_own && !stays && line.base != NULL && line.tip != NULL) {
        TRY(git_line_is_known(&sides->git, line.base, line.tip, &sides->workspace.refs, &stays,
                              error));
    }
    if (!stays) {
        TRY(draft_rebase(&sides->git, line, merge->moved, &merge->work, error));
    }
    if (follows_switch) {
        return follow_switch(merge, heads, error);
    }
    if (is_same || merge->work.follows) {
        return check_out_work(merge, heads.view, error);
    }
    merge->work = (struct rebased){.is_whole = true};
    *untouched = heads.view;
    if (!git_same(line.base, line.onto) || !git_same(branch.base, branch.workspace)) {
        tell(merge,
             "You are on %s, which stays as it is. What has changed on the workspace's %s shows as "
             "uncommitted changes. To take in new commits on yours, call update_draft from that "
             "one.",
             shown(heads.view), shown(heads.workspace));
    }
    return settle(merge, GIT_HEAD, heads.view, error);
}

enum status draft_merge_refs(const struct draft_sides *sides, json_t **entry, struct buffer *notice,
                             struct error *error)
{
    CLEANUP(merge_release)
    struct merge merge = {.sides = sides,
                          .notice = notice,
                          .view = json_object(),
                          .base = json_object(),
                          .moved = json_object()};
    const struct values heads = values_of(&merge, GIT_HEAD);
    if (heads.view == NULL || heads.workspace == NULL || !text_is_valid(slice_of(heads.view)) ||
        !text_is_valid(slice_of(heads.workspace))) {
        return fail(error, STATUS_CONFLICT, "HEAD in %s is missing, or names a branch not in UTF-8",
                    sides->path.text);
    }
    const char *untouched = NULL;
    TRY(merge_work(&merge, &untouched, error));
    TRY(merge_others(&merge, untouched, error));
    TRY(move_own_refs(&merge, error));
    TRY(draft_sides_keep(sides, &merge.tips, error));
    return json_yield(entry,
                      json_pack("{ss sO sO ss? s[s?s?]}", "folder", sides->folder, "view",
                                merge.view, "base", merge.base, "head",
                                draft_side_head(&sides->view), "index",
                                unless_empty(&merge.work.last), unless_empty(&merge.work.tip)),
                      error);
}
