#include "sandbox/changes/git/collect.h"

#include <sys/mman.h>

#include "sandbox/changes/describe/secrets.h"
#include "sandbox/changes/git.h"
#include "sandbox/changes/git/folders.h"
#include "sandbox/changes/git/gitlinks.h"
#include "sandbox/changes/git/plan.h"
#include "sandbox/changes/git/stored.h"
#include "sandbox/git/config.h"
#include "sandbox/git/view.h"

#define COLLECT_SECONDS 300

static const char *const SHOWN[] = {"refs", "commits", "staged"};

void git_landing_release(struct git_landing *landing)
{
    json_decref(landing->git);
    json_decref(landing->files);
    fd_close(&landing->stored_fd);
    json_decref(landing->left_out);
    json_decref(landing->conflicts);
    json_decref(landing->branch_only);
    json_decref(landing->notice);
    *landing = GIT_NO_LANDING;
}

static void plan_release(struct plan *plan)
{
    git_refs_release(&plan->before.refs);
    git_refs_release(&plan->after.refs);
    git_refs_release(&plan->real.refs);
    json_t *const all[] = {plan->moves,       plan->roots, plan->index, plan->new_blobs,
                           plan->undescribed, plan->shown, plan->stored};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        json_decref(all[i]);
    }
}

static enum status plan_start(struct plan *plan, struct error *error)
{
    const bool is_new = plan->real.fds.common_fd < 0;
    AUTO_BUFFER struct buffer config = buffer_make(GIT_CONFIG_LIMIT);
    TRY(git_read_file((is_new ? plan->after : plan->real).fds.common_fd, "config", &config, error));
    TRY(git_check_ref_format(buffer_slice(&config), error));
    plan->is_sha256 = git_config_says_sha256(buffer_slice(&config));
    json_t **const objects[] = {&plan->moves, &plan->new_blobs};
    json_t **const arrays[] = {&plan->roots, &plan->index, &plan->undescribed};
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        TRY(json_yield(objects[i], json_object(), error));
    }
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        TRY(json_yield(arrays[i], json_array(), error));
    }
    TRY(json_yield(
        &plan->shown,
        json_pack("{s[] s[] s[] s[] s[]}", "refs", "commits", "staged", "files", "left_out"),
        error));
    return json_yield(&plan->stored,
                      json_pack("{ss sb sb s[] s{} s[] sO}", "folder", plan->folder, "is_sha256",
                                plan->is_sha256, "is_new", is_new, "files", "pins", "needs",
                                "index", plan->index),
                      error);
}

static uint64_t index_digest_of(const struct plan_side *side, bool *is_there)
{
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(side->fds.own_fd, GIT_INDEX_NAME, &about);
    *is_there = fd >= 0 || (side->fds.own_fd >= 0 && errno != ENOENT);
    return git_index_digest_of(fd);
}

/* Even `git status` writes the index, and should cost no process. */
static bool may_have_staged(const struct plan *plan)
{
    bool was_there = false;
    bool is_there = false;
    const uint64_t before = index_digest_of(&plan->before, &was_there);
    const uint64_t after = index_digest_of(&plan->after, &is_there);
    return plan_is_for_run(plan) && (was_there || is_there) && (after == 0 || after != before);
}

/* Refs' names, and all that commits and tags say. Their changes are searched as they are described.
 */
static enum status refuse_secrets(const struct plan *plan, const char *list, struct error *error)
{
    const json_t *items = json_object_get(plan->shown, list);
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        const char *id = json_get_text(item, "id");
        bool is_found = false;
        TRY(describe_finds_secret(&plan->work->job->scrubber, item, &is_found, error));
        if (is_found) {
            return fail(error, STATUS_FORBIDDEN, "%s%.*s " DESCRIBE_HOLDS_SECRET,
                        id == NULL ? "" : "commit ", id == NULL ? CHANGES_PATH_LIMIT : 12,
                        id == NULL ? json_get_slice(item, "name").data : id);
        }
    }
    return STATUS_OK;
}

static enum status plan_history(struct plan *plan, struct error *error)
{
    const bool has_staged = may_have_staged(plan);
    if (!has_staged && json_object_size(plan->moves) + json_array_size(plan->roots) == 0) {
        return STATUS_OK;
    }
    TRY(objects_open(plan, error));
    TRY(has_staged ? staged_find_for_run(plan, error) : STATUS_OK);
    TRY(objects_take_in(plan, error));
    if (plan->work->purpose == GIT_FOR_SUBMIT) {
        TRY(plan->hidden->paths.count > 0 ? history_check(plan, error) : STATUS_OK);
        TRY(rebase_moves(plan, error));
        TRY(staged_find_for_submit(plan, error));
    }
    TRY(moves_finish(plan, error));
    TRY(history_show(plan, error));
    TRY(staged_show(plan, error));
    TRY(diffs_describe(plan, false, error));
    if (plan->work->purpose == GIT_FOR_SHOW) {
        return STATUS_OK;
    }
    TRY(refuse_secrets(plan, "refs", error));
    TRY(refuse_secrets(plan, "commits", error));
    return objects_store(plan, error);
}

static enum status plan_all(struct plan *plan, struct error *error)
{
    if (plan->before.fds.own_fd < 0 && plan->real.fds.own_fd >= 0 &&
        plan->hidden->paths.count > 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "the workspace has another repository there, which the draft has not seen; "
                    "remove this one");
    }
    TRY(moves_find(plan, error));
    TRY(files_find(plan, error));
    if (plan->before.fds.own_fd >= 0 && plan->real.fds.own_fd < 0 &&
        json_object_size(plan->moves) + json_array_size(json_object_get(plan->shown, "files")) >
            0) {
        error_set(error, "it is gone from the workspace");
        return plan_conflict(plan, GIT_HEAD, error);
    }
    const enum status status = plan_history(plan, error);
    const struct plan_side *side = plan->real.fds.own_fd < 0 ? &plan->after : &plan->real;
    struct error borrows;
    if (status == STATUS_INVALID &&
        git_check_not_borrowing(side->fds.common_fd, &borrows) != STATUS_OK) {
        error_prefix(error, "%s. Without them", borrows.message);
    }
    TRY(status);
    size_t count = json_array_size(json_object_get(plan->shown, "files"));
    for (size_t i = 0; i < COUNT_OF(SHOWN); i++) {
        count += json_array_size(json_object_get(plan->shown, SHOWN[i]));
    }
    if ((count == 0 && !plan->has_fetched) || plan->work->purpose == GIT_FOR_SHOW) {
        return STATUS_OK;
    }
    TRY(plan_is_for_run(plan) ? files_add_riders(plan, error) : STATUS_OK);
    TRY(derived_add(plan, error));
    return json_put(plan->shown, "stored", json_incref(plan->stored), error);
}

/* The phase. It answers with the plan's `shown`, and in it `stored` if anything lands. */
static enum status make_plan(void *context, json_t **answer, struct error *error)
{
    CLEANUP(plan_release) struct plan plan = *(const struct plan *)context;
    TRY(plan_start(&plan, error));
    enum status status = plan_all(&plan, error);
    if (status == STATUS_CONFLICT && json_object_get(plan.shown, "conflict") != NULL) {
        status = json_put(plan.shown, "cause", json_string(error->message), error);
    }
    *answer = TAKE(plan.shown);
    return status;
}

struct collecting {
    const struct git_work *work;
    struct git_landing *landing;
    struct hidden hidden;
    int objects_fd;
    json_t *repositories; /* as stored.h has them */
};

static void collecting_release(struct collecting *collecting)
{
    hidden_release(&collecting->hidden);
    fd_close(&collecting->objects_fd);
    json_decref(collecting->repositories);
}

/* The phase has one limit for all files that it writes, so the review file's must be modest. */
static struct review_file review_for_phase(const struct git_work *work)
{
    struct review_file review = work->review == NULL ? REVIEW_NO_FILE : *work->review;
    if (!review.is_optional) {
        const int64_t limit = lseek(review.fd, 0, SEEK_END) + (int64_t)GIT_REVIEW_LIMIT;
        review.limit_bytes = limit < review.limit_bytes ? limit : review.limit_bytes;
    }
    return review;
}

static enum status run_phase(const struct collecting *collecting, const char *folder,
                             json_t **answer, struct error *error)
{
    const struct git_work *work = collecting->work;
    AUTO_GIT_FDS struct git_fds before = GIT_NO_FDS;
    AUTO_GIT_FDS struct git_fds after = GIT_NO_FDS;
    AUTO_GIT_FDS struct git_fds real = GIT_NO_FDS;
    if (work->purpose == GIT_FOR_RUN) {
        TRY(git_fds_open_located(work->before_fd, folder, &before, error));
        TRY(git_fds_open_located(work->after_fd, folder, &after, error));
    } else {
        TRY(git_fds_open_plain(work->before_fd, folder, &before, error));
        TRY(git_fds_open_plain(work->after_fd, folder, &after, error));
    }
    if (after.own_fd < 0) {
        *answer = NULL;
        return STATUS_OK;
    }
    bool is_outside = false;
    TRY(work->purpose == GIT_FOR_SHOW
            ? git_fds_open_plain(work->before_fd, folder, &real, error)
            : git_fds_open_real(work->job, work->owner, folder, &real, &is_outside, error));
    struct plan plan = {.work = work,
                        .hidden = &collecting->hidden,
                        .folder = folder,
                        .is_outside = is_outside,
                        .stored_fd = collecting->landing->stored_fd,
                        .review = review_for_phase(work),
                        .before.fds = before,
                        .after.fds = after,
                        .real.fds = real};
    const struct isolated_folder folders[] = {{PLAN_BEFORE, before.common_fd, false},
                                              {PLAN_AFTER, after.common_fd, false},
                                              {PLAN_REAL, real.common_fd, false},
                                              {GIT_VIEW_OBJECTS, collecting->objects_fd, false}};
    const int kept_fds[] = {before.own_fd, before.common_fd, after.own_fd,   after.common_fd,
                            real.own_fd,   real.common_fd,   plan.stored_fd, plan.review.fd};
    const struct git_phase phase = {
        .owner = work->owner,
        .function = make_plan,
        .context = &plan,
        .folders = folders,
        .folder_count = COUNT_OF(folders),
        .lenders = work->purpose == GIT_FOR_RUN ? git_fds_lenders(real, work->job) : NULL,
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .seconds = COLLECT_SECONDS,
        .file_bytes =
            plan.review.is_optional ? (int64_t)(2 * GIT_PACK_LIMIT) : plan.review.limit_bytes,
    };
    return git_confine(&phase, answer, error);
}

static enum status extend(json_t **list, json_t *more, struct error *error)
{
    if (json_array_size(more) == 0) {
        return STATUS_OK;
    }
    TRY(*list == NULL ? json_yield(list, json_array(), error) : STATUS_OK);
    return json_array_extend(*list, more) == 0 ? STATUS_OK : fail_memory(error);
}

static enum status add_shown(struct git_landing *landing, const json_t *answer, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(SHOWN); i++) {
        json_t *items = json_object_get(answer, SHOWN[i]);
        if (json_array_size(items) > 0 && landing->git == NULL) {
            TRY(json_yield(&landing->git, json_pack("{s[] s[] s[]}", SHOWN[0], SHOWN[1], SHOWN[2]),
                           error));
        }
        json_t *list = json_object_get(landing->git, SHOWN[i]);
        TRY(extend(&list, items, error));
    }
    return extend(&landing->files, json_object_get(answer, "files"), error);
}

static enum status collect_one(struct collecting *collecting, const char *path, struct error *error)
{
    struct git_landing *landing = collecting->landing;
    if (hidden_covers(&collecting->hidden, path)) {
        return fail(error, STATUS_FORBIDDEN, "it is hidden by the profile");
    }
    struct file_path folder;
    AUTO_JSON json_t *answer = NULL;
    TRY(file_path_format(&folder, error, "%.*s", SLICE_PRINT(beneath_folder(path))));
    TRY(run_phase(collecting, folder.text, &answer, error));
    if (answer == NULL) {
        AUTO_JSON json_t *paths = json_pack("[s]", path);
        return paths == NULL ? fail_memory(error) : extend(&landing->left_out, paths, error);
    }
    if (json_get_text(answer, "cause") != NULL) {
        landing->conflicts = json_pack("[O]", json_object_get(answer, "conflict"));
        return fail(error, STATUS_CONFLICT, "%s", json_get_text(answer, "cause"));
    }
    TRY(add_shown(landing, answer, error));
    TRY(extend(&landing->left_out, json_object_get(answer, "left_out"), error));
    if (json_get_boolean(answer, "branch_only")) {
        AUTO_JSON json_t *folders = json_pack("[s]", folder.text);
        AUTO_JSON json_t *earlier = TAKE(landing->notice);
        TRY(folders == NULL ? fail_memory(error) : extend(&landing->branch_only, folders, error));
        TRY(json_yield(&landing->notice,
                       json_sprintf("%s%s%s", json_slice(earlier).data, earlier == NULL ? "" : " ",
                                    json_get_slice(answer, "notice").data),
                       error));
    }
    json_t *stored = json_object_get(answer, "stored");
    return stored == NULL ? STATUS_OK
                          : json_push(collecting->repositories, json_incref(stored), error);
}

static enum status check_totals(const json_t *git, struct error *error)
{
    size_t paths = 0;
    for (size_t part = 0; part < COUNT_OF(SHOWN); part++) {
        const json_t *items = json_object_get(git, SHOWN[part]);
        for (size_t i = 0; i < json_array_size(items); i++) {
            paths += json_array_size(json_object_get(json_array_get(items, i), "changes"));
        }
    }
    return paths > GIT_PATH_LIMIT ||
                   json_array_size(json_object_get(git, "refs")) > GIT_REF_LIMIT ||
                   json_array_size(json_object_get(git, "commits")) > GIT_COMMIT_LIMIT
               ? fail(error, STATUS_TOO_LARGE,
                      "with it, more than %d refs, %d commits or %d paths in commits would land",
                      GIT_REF_LIMIT, GIT_COMMIT_LIMIT, GIT_PATH_LIMIT)
               : STATUS_OK;
}

enum status git_collect(const struct git_work *work, struct git_landing *landing,
                        struct error *error)
{
    if (work->git_folders->count > GIT_REPOSITORY_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "more than %d git repositories have changed",
                    GIT_REPOSITORY_LIMIT);
    }
    CLEANUP(collecting_release)
    struct collecting collecting = {work, landing, .objects_fd = -1, .repositories = json_array()};
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(work->job->workspace, &workspace_fd, error));
    TRY(hidden_find(workspace_fd, work->job, &collecting.hidden, error));
    if (work->objects != NULL) {
        collecting.objects_fd = open(work->objects, O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    landing->stored_fd = memfd_create("git", MFD_CLOEXEC);
    if (landing->stored_fd < 0) {
        return fail_errno(error, "cannot store what goes to git");
    }
    for (size_t i = 0; i < work->git_folders->count; i++) {
        const char *path = work->git_folders->items[i];
        enum status status = collect_one(&collecting, path, error);
        status = status == STATUS_OK ? check_totals(landing->git, error) : status;
        if (status != STATUS_OK) {
            /* What git itself turns down is as much the agent's doing as what we do. */
            return fail_within(error, status == STATUS_INVALID ? STATUS_FORBIDDEN : status, "%s",
                               path);
        }
    }
    TRY(work->purpose == GIT_FOR_SUBMIT ? gitlinks_check(work, landing, error) : STATUS_OK);
    struct hash hash;
    TRY(stored_finish(landing->stored_fd, collecting.repositories, &hash, error));
    return landing->git == NULL
               ? STATUS_OK
               : json_put(landing->git, "stored", json_string(hash_format(&hash).text), error);
}
