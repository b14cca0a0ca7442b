/* What becomes of git's index. Only the paths that must change do, so people's staged work stays.
 */
#include <strings.h>

#include "sandbox/changes/git/plan.h"
#include "sandbox/git/ids.h"

static enum status read_index(const struct git *lender, const struct plan_side *side,
                              json_t **entries, struct error *error)
{
    struct git git;
    TRY(git_listing_adopt(lender, side->fds.own_fd, &git, error));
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
    TRY(read_index(&plan->seen, &plan->before, &before, error));
    TRY(read_index(&plan->hostile, &plan->after, &after, error));
    TRY(git_listing_compare(before, after, &paths, error));
    TRY(paths.count == 0 ? STATUS_OK : read_index(&plan->landed, &plan->real, &real, error));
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
        TRY(fd < 0
                ? fail_errno(error, "cannot make a file for git")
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
        TRY(read_index(&plan->seen, &plan->before, &checkout->before, error));
        TRY(read_index(&plan->hostile, &plan->after, &checkout->after, error));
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
    TRY(git_listing_adopt(&plan->full, plan->real.fds.own_fd, &index, error));
    TRY(git_listing_of_index(&index, &checkout.real, error));
    for (size_t i = 0; i < paths.count; i++) {
        TRY(check_out(plan, &checkout, paths.items[i], error));
    }
    /* A trial, since a staged file may be in the way of a new folder. */
    enum status status = git_listing_update(&index, plan->index, error);
    if (status != STATUS_CONFLICT) {
        return status;
    }
    error_set(error, "somebody has staged a file where the draft's commits have a folder, or the "
                     "other way round. Ask them to commit or unstage it");
    return plan_conflict(plan, GIT_HEAD, error);
}
