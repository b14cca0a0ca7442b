/* Shows each moved ref, with the commits that it loses and the files that differ. */
#include "sandbox/changes/git/history.h"
#include "sandbox/git/ids.h"

#define REPLACE "refs/replace/"

/* Whether the new commits that are shown lead straight from one to the other. */
static bool is_shown_in_full(const struct history *history, const char *old, const char *new)
{
    while (new != NULL && !git_same(old, new)) {
        new = history_first_parent(json_object_get(history->commits, new));
    }
    return new != NULL;
}

/* How many commits the lines of `tips` reach, and those of `kept` do not. */
static enum status count_commits(const struct history *history, struct slice tips,
                                 struct slice kept, json_int_t *count, struct error *error)
{
    AUTO_BUFFER struct buffer range = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer output = buffer_make(KIB);
    buffer_printf(&range, "%.*s\n", SLICE_PRINT(slice_trim(tips)));
    for (struct slice id; kept.length > 0;) {
        slice_cut(&kept, '\n', &id);
        buffer_printf(&range, "^%.*s\n", SLICE_PRINT(id));
    }
    TRY(buffer_check(&range, error));
    TRY(git_run(
        history->git,
        &(struct git_call){.words = GIT_WORDS("rev-list", "--count", "--ignore-missing", "--stdin"),
                           .input = buffer_slice(&range),
                           .output = &output},
        error));
    *count = strtoll(buffer_text(&output), NULL, 10);
    return STATUS_OK;
}

/* Most sets leave no commit without a ref, and one look tells so for all their moves. */
static enum status list_kept(struct history *history, struct error *error)
{
    const struct plan *plan = history->plan;
    AUTO_BUFFER struct buffer olds = buffer_make(GIT_LISTING_LIMIT);
    const struct git_refs *const all[] = {&plan->real.refs, &plan->after.refs};
    for (size_t side = 0; side < COUNT_OF(all); side++) {
        for (size_t i = 0; i < all[side]->count; i++) {
            const char *name = all[side]->items[i].name;
            const char *old = git_refs_resolve(&plan->real.refs, name);
            const char *new = plan_resolve(plan, name);
            if (new != NULL) {
                buffer_printf(&history->kept, "%s\n", new);
            }
            if (old != NULL && !git_same(old, new)) {
                buffer_printf(&olds, "%s\n", old);
            }
        }
    }
    TRY(buffer_check(&olds, error));
    TRY(buffer_check(&history->kept, error));
    return count_commits(history, buffer_slice(&olds), buffer_slice(&history->kept),
                         &history->lost_count, error);
}

/* How many commits `old` has that `new` has not; or, with no `new`, that no ref will have. */
static enum status count_removed(struct history *history, const char *old, const char *new,
                                 json_t *move, struct error *error)
{
    json_int_t count = 0;
    TRY(new == NULL && history->lost_count < 0 ? list_kept(history, error) : STATUS_OK);
    if (new != NULL || history->lost_count > 0) {
        TRY(count_commits(history, slice_of(old),
                          new != NULL ? slice_of(new) : buffer_slice(&history->kept), &count,
                          error));
    }
    return count == 0 ? STATUS_OK : json_put(move, "removed_commits", json_integer(count), error);
}

enum status history_show_move(struct history *history, const char *name, json_t *move,
                              struct error *error)
{
    struct plan *plan = history->plan;
    const char *value = json_get_text(move, "new");
    json_t *tag = value == NULL ? NULL : json_object_get(history->tags, value);
    const bool is_branch =
        strcmp(name, GIT_HEAD) == 0 || slice_starts_with(slice_of(name), GIT_BRANCHES);
    if (tag != NULL && (is_branch || git_is_stash(name))) {
        return fail(error, STATUS_FORBIDDEN, "%s must name a commit", name);
    }
    TRY(plan_show(plan, "refs", json_incref(move), error));
    TRY(tag == NULL || json_object_update(move, tag) == 0 ? STATUS_OK : fail_memory(error));
    if (slice_starts_with(slice_of(name), GIT_TAGS) &&
        slice_is(json_get_slice(move, "tag"), name + strlen(GIT_TAGS))) {
        json_object_del(move, "tag");
    }
    const char *old = git_refs_resolve(&plan->real.refs, json_get_text(move, "old"));
    const char *new = history_peel(history, plan_resolve(plan, name));
    if (slice_starts_with(slice_of(name), REPLACE) && new != NULL &&
        git_is_id(slice_of(name + strlen(REPLACE)))) {
        return diffs_between(plan, name + strlen(REPLACE), new, DIFF_NET, move, error);
    }
    if (old == NULL || is_shown_in_full(history, old, new)) {
        return STATUS_OK;
    }
    /* These two point at one commit after another. What counts is what no ref keeps. */
    if (new == NULL || strcmp(name, GIT_HEAD) == 0 || git_is_stash(name)) {
        return count_removed(history, old, NULL, move, error);
    }
    TRY(count_removed(history, old, new, move, error));
    return diffs_between(plan, old, new, DIFF_NET, move, error);
}
