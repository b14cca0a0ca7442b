/* Shows what a set does to the index, beyond following the commit that is checked out. */
#include "sandbox/changes/git/plan.h"
#include "sandbox/git/ids.h"

#define STAGE_COUNT 4

static const char *const STAGE_NAMES[STAGE_COUNT] = {NULL, "base", "ours", "theirs"};

/* Where the index differs from the commit that is checked out, before and afterwards. */
struct departures {
    json_t *old_commit;
    json_t *new_commit;
    json_t *old;
    json_t *new[STAGE_COUNT];
    json_t *item; /* for stage 0 */
};

static void departures_release(struct departures *departures)
{
    json_decref(departures->old_commit);
    json_decref(departures->new_commit);
    json_decref(departures->old);
    json_decref(departures->item);
    for (size_t i = 0; i < STAGE_COUNT; i++) {
        json_decref(departures->new[i]);
    }
}

static enum status name_path(json_t *item, const char *prefix, const char *list, const char *path,
                             struct error *error)
{
    struct file_path key;
    TRY(file_path_format(&key, error, "%s%s", prefix, list));
    TRY(json_object_get(item, key.text) == NULL ? json_put(item, key.text, json_array(), error)
                                                : STATUS_OK);
    return json_push(json_object_get(item, key.text), json_string(path), error);
}

static enum status add_new_lines(struct plan *plan, struct departures *departures, const char *path,
                                 struct slice lines, struct error *error)
{
    const char *committed = git_listing_lines(departures->new_commit, path);
    if (lines.length == 0 && committed[0] != '\0') {
        return git_listing_put(departures->new[0], path, lines, 0, error);
    }
    for (struct slice line; slice_cut(&lines, '\n', &line);) {
        struct file_path merged;
        AUTO_STRINGS struct string_list ids = {0};
        const size_t stage = (size_t)(line.data[line.length - 1] - '0') % STAGE_COUNT;
        TRY(file_path_format(&merged, error, "%.*s0\n", (int)line.length - 1, line.data));
        TRY(git_ids_scan(line, &ids, error));
        if (strcmp(merged.text, committed) != 0 && ids.count == 1) {
            TRY(git_listing_put(departures->new[stage], path, slice_of(merged.text), 0, error));
            TRY(slice_starts_with(line, "160000")
                    ? STATUS_OK
                    : json_put(plan->new_blobs, ids.items[0], json_true(), error));
        }
    }
    return STATUS_OK;
}

static enum status add_departure(struct plan *plan, struct departures *departures,
                                 const json_t *update, struct error *error)
{
    const char *path = json_get_slice(update, "path").data;
    const struct slice old = json_get_slice(update, "old");
    const struct slice new = json_get_slice(update, "new");
    json_t *item = departures->item;
    if (git_listing_are_unmerged(new.data)) {
        TRY(name_path(item, "", "unmerged", path, error));
    } else if (git_listing_are_unmerged(old.data)) {
        TRY(name_path(item, "", "resolved", path, error));
    }
    for (size_t i = 0; i < COUNT_OF(GIT_FLAG_NAMES); i++) {
        const struct git_flag_name *flag = &GIT_FLAG_NAMES[i];
        const bool is_plain = flag->flag == GIT_INTENT_TO_ADD || new.length == 0;
        TRY((json_get_integer(update, "set") & flag->flag) != 0
                ? name_path(item, "marked ", flag->name, path, error)
                : STATUS_OK);
        TRY((json_get_integer(update, "clear") & flag->flag) != 0 && !is_plain
                ? name_path(item, "no longer ", flag->name, path, error)
                : STATUS_OK);
    }
    if (!git_listing_are_unmerged(old.data) &&
        !slice_is(old, git_listing_lines(departures->old_commit, path)) &&
        !slice_is(old, git_listing_lines(departures->new_commit, path))) {
        TRY(git_listing_put(departures->old, path, old, 0, error));
    }
    return add_new_lines(plan, departures, path, new, error);
}

static enum status show_trees(struct plan *plan, const json_t *old, const json_t *new, json_t *item,
                              struct error *error)
{
    const char *commit = plan_resolve(plan, GIT_HEAD);
    struct git_id trees[2];
    TRY(plan_show(plan, "staged", item, error));
    TRY(git_listing_make_tree(&plan->full, commit, old, &trees[0], error));
    TRY(git_listing_make_tree(&plan->full, commit, new, &trees[1], error));
    TRY(json_put(item, "old", json_string(trees[0].text), error));
    TRY(json_put(item, "new", json_string(trees[1].text), error));

    /* An entry that git would not put in a tree would land without being shown. */
    AUTO_JSON json_t *made = NULL;
    TRY(git_listing_of_commit(&plan->full, trees[1].text, &made, error));
    const char *path = NULL;
    json_t *entry = NULL;
    json_object_foreach ((json_t *)new, path, entry) {
        if (strcmp(git_listing_lines(new, path), git_listing_lines(made, path)) != 0) {
            return fail(error, STATUS_FORBIDDEN, "its index cannot hold %s", path);
        }
    }
    enum status status =
        diffs_between(plan, trees[0].text, trees[1].text,
                      plan_is_for_run(plan) ? DIFF_OF_CODE : DIFF_MERGED, item, error);
    return status == STATUS_OK ? status : fail_within(error, status, "what is staged");
}

enum status staged_show(struct plan *plan, struct error *error)
{
    if (json_array_size(plan->index) == 0) {
        return STATUS_OK;
    }
    CLEANUP(departures_release)
    struct departures departures = {
        .old = json_object(),
        .new = {json_object(), json_object(), json_object(), json_object()},
        .item = json_object()};
    TRY(git_listing_of_commit(&plan->full, git_refs_resolve(&plan->real.refs, GIT_HEAD),
                              &departures.old_commit, error));
    TRY(git_listing_of_commit(&plan->full, plan_resolve(plan, GIT_HEAD), &departures.new_commit,
                              error));
    for (size_t i = 0; i < json_array_size(plan->index); i++) {
        TRY(add_departure(plan, &departures, json_array_get(plan->index, i), error));
    }
    if (json_object_size(departures.old) + json_object_size(departures.new[0]) +
                json_object_size(departures.item) >
            0 ||
        json_object_size(plan->moves) == 0) {
        TRY(show_trees(plan, departures.old, departures.new[0], TAKE(departures.item), error));
    }
    for (size_t stage = 1; stage < STAGE_COUNT; stage++) {
        if (json_object_size(departures.new[stage]) > 0) {
            TRY(show_trees(plan, NULL, departures.new[stage],
                           json_pack("{ss}", "side of the conflict", STAGE_NAMES[stage]), error));
        }
    }
    return STATUS_OK;
}
