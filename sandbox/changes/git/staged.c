/* What becomes of git's index. Only the paths that must change do, so people's staged work stays. */
#include <strings.h>

#include "sandbox/changes/git/plan.h"
#include "sandbox/git/ids.h"

#define STAGE_COUNT 4

static const char *const STAGE_NAMES[STAGE_COUNT] = {NULL, "base", "ours", "theirs"};

static enum status read_index(const struct plan *plan, const struct git *lender,
                              const struct plan_side *side, json_t **entries, struct error *error)
{
    struct git git;
    TRY(git_listing_adopt(lender, plan->is_sha256, side->fds.own_fd, &git, error));
    return git_listing_of_index(&git, entries, error);
}

static enum status add_update(struct plan *plan, const char *path, const char *old, const char *new,
                              struct error *error)
{
    struct file_path shown;
    TRY(plan_path(plan, "", slice_of(path), &shown, error));
    struct slice rest = slice_of(path);
    for (struct slice part; rest.length > 0;) {
        slice_cut(&rest, '/', &part);
        if (part.length == strlen(".git") && strncasecmp(part.data, ".git", part.length) == 0) {
            return fail(error, STATUS_FORBIDDEN, "its index holds %s", path);
        }
    }
    if (json_array_size(plan->index) == GIT_PATH_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "more than %d paths of its index have changed",
                    GIT_PATH_LIMIT);
    }
    return json_push(plan->index, json_pack("{ss ss ss}", "path", path, "old", old, "new", new),
                     error);
}

static enum status add_from_run(struct plan *plan, const char *path, const json_t *before,
                                const json_t *after, struct error *error)
{
    const char *old = git_listing_lines(before, path);
    const char *new = git_listing_lines(after, path);
    struct file_path shown;
    TRY(plan_path(plan, "", slice_of(path), &shown, error));

    /* The view has marks of its own on these. */
    const int mask = hidden_covers(plan->hidden, shown.text) ? 0 : ~0;
    const int old_flags = git_listing_flags(before, path) & mask;
    const int new_flags = git_listing_flags(after, path) & mask;
    if (strcmp(old, new) == 0 && old_flags == new_flags) {
        return STATUS_OK;
    }
    TRY(add_update(plan, path, old, new, error));
    json_t *update = json_array_get(plan->index, json_array_size(plan->index) - 1);
    TRY(json_put(update, "set", json_integer(new_flags & ~old_flags), error));
    return json_put(update, "clear", json_integer(old_flags & ~new_flags), error);
}

enum status staged_find_for_run(struct plan *plan, struct error *error)
{
    AUTO_JSON json_t *before = NULL;
    AUTO_JSON json_t *after = NULL;
    AUTO_JSON json_t *real = NULL;
    AUTO_STRINGS struct string_list paths = {0};
    TRY(read_index(plan, &plan->seen, &plan->before, &before, error));
    TRY(read_index(plan, &plan->hostile, &plan->after, &after, error));
    TRY(git_listing_compare(before, after, &paths, error));
    TRY(paths.count == 0 ? STATUS_OK : read_index(plan, &plan->landed, &plan->real, &real, error));
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (strcmp(git_listing_lines(before, path), git_listing_lines(real, path)) != 0) {
            return fail(error, STATUS_CONFLICT, "%s was staged in git during the run", path);
        }
        TRY(add_from_run(plan, path, before, after, error));
    }
    return STATUS_OK;
}

/* The three are the person's staged file, the commit that it was staged on, and the new commit. */
static enum status merge_staged(const struct plan *plan, const char *const lines[3],
                                struct file_path *merged, struct error *error)
{
    static const char *const FILES[] = {"/tmp/staged", "/tmp/old", "/tmp/new"};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        AUTO_STRINGS struct string_list ids = {0};
        TRY(git_ids_scan(slice_of(lines[i]), &ids, error));
        if (ids.count != 1 || !slice_starts_with(slice_of(lines[i]), "100") ||
            git_listing_are_unmerged(lines[i])) {
            return STATUS_CONFLICT;
        }
        AUTO_CLOSE int fd = open(FILES[i], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        TRY(fd < 0 ? fail_errno(error, "cannot make a file for git")
                   : git_run(&plan->full,
                             &(struct git_call){.words = GIT_WORDS("cat-file", "blob", ids.items[0]),
                                                .output_fd = fd},
                             error));
    }
    enum status status = git_run(
        &plan->full,
        &(struct git_call){.words = GIT_WORDS("merge-file", FILES[0], FILES[1], FILES[2])}, error);
    TRY(status == STATUS_INVALID ? STATUS_CONFLICT : status);
    struct git_id id;
    TRY(git_run_for_id(
        &plan->full,
        &(struct git_call){.words = GIT_WORDS("hash-object", "-w", "--no-filters", FILES[0])}, &id,
        error));
    const size_t digits = strlen("100644");
    const char *mode = strncmp(lines[0], lines[1], digits) == 0 ? lines[2] : lines[0];
    return file_path_format(merged, error, "%.*s %s 0\n", (int)digits, mode, id.text);
}

struct checkout {
    json_t *old; /* the two commits */
    json_t *new;
    json_t *real; /* the three indexes; the draft's two are read only if they are needed */
    json_t *before;
    json_t *after;
};

static void checkout_release(struct checkout *checkout)
{
    json_decref(checkout->old);
    json_decref(checkout->new);
    json_decref(checkout->real);
    json_decref(checkout->before);
    json_decref(checkout->after);
}

static enum status check_out(struct plan *plan, struct checkout *checkout, const char *path,
                             struct error *error)
{
    const char *staged = git_listing_lines(checkout->real, path);
    const char *old = git_listing_lines(checkout->old, path);
    const char *new = git_listing_lines(checkout->new, path);
    if (strcmp(staged, new) == 0) {
        return STATUS_OK;
    }
    if (strcmp(staged, old) == 0) {
        return add_update(plan, path, staged, new, error);
    }
    if (checkout->before == NULL) {
        TRY(read_index(plan, &plan->seen, &plan->before, &checkout->before, error));
        TRY(read_index(plan, &plan->hostile, &plan->after, &checkout->after, error));
    }
    /* The draft began with this staged, and has worked on from there. It is shown as replaced. */
    if (strcmp(staged, git_listing_lines(checkout->before, path)) == 0 &&
        strcmp(staged, git_listing_lines(checkout->after, path)) != 0) {
        TRY(add_update(plan, path, staged, new, error));
        json_t *update = json_array_get(plan->index, json_array_size(plan->index) - 1);
        return json_put(update, "clear", json_integer(GIT_INTENT_TO_ADD), error);
    }
    struct file_path merged;
    enum status status = merge_staged(plan, (const char *[]){staged, old, new}, &merged, error);
    if (status != STATUS_CONFLICT) {
        TRY(status);
        return add_update(plan, path, staged, merged.text, error);
    }
    struct file_path shown;
    TRY(plan_path(plan, "", slice_of(path), &shown, error));
    error_set(error,
              "somebody has staged a change to %s that conflicts with the draft's commits. Ask "
              "them to commit or unstage it, call update_draft, and submit again",
              shown.text);
    return plan_conflict(plan, shown.text, error);
}

static enum status check_not_merging(struct plan *plan, struct error *error)
{
    static const char *const UNDER_WAY[] = {"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD",
                                            "rebase-merge", "rebase-apply"};
    for (size_t i = 0; i < COUNT_OF(UNDER_WAY) && plan->real.fds.own_fd >= 0; i++) {
        struct stat about;
        TRY(beneath_stat(plan->real.fds.own_fd, UNDER_WAY[i], &about, error));
        if (about.st_mode != 0) {
            error_set(error, "somebody is in the middle of a merge or a rebase in the workspace. "
                             "Submit again once it is finished");
            return plan_conflict(plan, GIT_HEAD, error);
        }
    }
    return STATUS_OK;
}

enum status staged_find_for_submit(struct plan *plan, struct error *error)
{
    const char *old = git_refs_resolve(&plan->real.refs, GIT_HEAD);
    const char *new = plan_resolve(plan, GIT_HEAD);
    if (git_same(old, new) && json_object_get(plan->moves, GIT_HEAD) == NULL) {
        return STATUS_OK;
    }
    TRY(check_not_merging(plan, error));
    CLEANUP(checkout_release) struct checkout checkout = {0};
    AUTO_STRINGS struct string_list paths = {0};
    TRY(git_listing_of_commit(&plan->full, old, &checkout.old, error));
    TRY(git_listing_of_commit(&plan->full, new, &checkout.new, error));
    TRY(git_listing_compare(checkout.old, checkout.new, &paths, error));
    struct git index;
    TRY(git_listing_adopt(&plan->full, plan->is_sha256, plan->real.fds.own_fd, &index, error));
    TRY(git_listing_of_index(&index, &checkout.real, error));
    for (size_t i = 0; i < paths.count; i++) {
        TRY(check_out(plan, &checkout, paths.items[i], error));
    }
    /* A trial, since a staged file may be in the way of a new folder. */
    enum status status = git_listing_update(&index, plan->is_sha256, plan->index, error);
    if (status != STATUS_CONFLICT) {
        return status;
    }
    error_set(error, "somebody has staged a file where the draft's commits have a folder, or the "
                     "other way round. Ask them to commit or unstage it");
    return plan_conflict(plan, GIT_HEAD, error);
}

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
    TRY(git_listing_make_tree(&plan->full, plan->is_sha256, commit, old, &trees[0], error));
    TRY(git_listing_make_tree(&plan->full, plan->is_sha256, commit, new, &trees[1], error));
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
    enum status status = diffs_between(plan, trees[0].text, trees[1].text,
                                       plan_is_for_run(plan) ? DIFF_OF_CODE : DIFF_MERGED, item, error);
    return status == STATUS_OK ? status : fail_within(error, status, "what is staged");
}

enum status staged_show(struct plan *plan, struct error *error)
{
    if (json_array_size(plan->index) == 0) {
        return STATUS_OK;
    }
    CLEANUP(departures_release) struct departures departures = {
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
                json_object_size(departures.item) > 0 ||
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
