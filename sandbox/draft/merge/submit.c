/* Shows a draft against its base, and submits it against the workspace. */
#include "sandbox/changes/contents.h"
#include "sandbox/changes/describe.h"
#include "sandbox/changes/git/collect.h"
#include "sandbox/changes/scratch.h"
#include "sandbox/draft/merge/acls.h"
#include "sandbox/draft/merge/landing.h"
#include "sandbox/draft/merge/three_way.h"
#include "sandbox/paths/spool.h"

#define MOST_SHOW_TRIES 5
#define MOST_PATHS_NAMED 5
#define MOST_CONFLICTS_LISTED 1000

struct submission {
    struct trees trees;
    bool is_shown; /* and not submitted */
    struct git_landing git;
    bool has_git_folder;
    int contents_fd;
    struct review_file review;
};

static void submission_release(struct submission *submission)
{
    trees_release(&submission->trees);
    git_landing_release(&submission->git);
    fd_close(&submission->contents_fd);
    review_file_close(&submission->review);
}
#define AUTO_SUBMISSION CLEANUP(submission_release)

static struct submission submission_make(const struct draft_folder *folder,
                                         const struct sandbox_job *job, bool is_shown)
{
    return (struct submission){.trees = trees_make(folder, job),
                               .is_shown = is_shown,
                               .git = GIT_NO_LANDING,
                               .contents_fd = -1,
                               .review = REVIEW_NO_FILE};
}

static struct trees_files files_of(const struct submission *submission)
{
    return (struct trees_files){submission->contents_fd, submission->review.fd};
}

static enum status collect_git(struct submission *submission, const struct sandbox_job *job,
                               struct error *error)
{
    struct trees *trees = &submission->trees;
    AUTO_STRINGS struct string_list folders = {0};
    TRY(differences_list_git_folders(trees, &folders, error));
    submission->has_git_folder = folders.count > 0;
    if (folders.count == 0 || json_object_get(job->args, "paths") != NULL) {
        return STATUS_OK;
    }
    const struct git_draft draft = trees_for_git(trees);
    for (size_t i = 0; !submission->is_shown && i < folders.count; i++) {
        TRY(git_draft_check_finished(&draft, folders.items[i], error));
    }
    const struct git_work work = {
        .purpose = submission->is_shown ? GIT_FOR_SHOW : GIT_FOR_SUBMIT,
        .job = job,
        .owner = trees->folder->owner,
        .before_fd = trees->base_fd,
        .after_fd = trees->view_fd,
        .objects = trees->folder->objects.text,
        .git_folders = &folders,
        .review = &submission->review,
    };
    return git_collect(&work, &submission->git, error);
}

/* An ignored file that was committed lands too, or git would show it to the person as deleted. */
static enum status list_committed(const json_t *git, struct string_list *paths, struct error *error)
{
    const json_t *commits = json_object_get(git, "commits");
    for (size_t i = 0; i < json_array_size(commits); i++) {
        const json_t *changes = json_object_get(json_array_get(commits, i), "changes");
        for (size_t at = 0; at < json_array_size(changes); at++) {
            const struct slice path = json_get_slice(json_array_get(changes, at), "path");
            for (size_t length = 1; length <= path.length; length++) {
                if (length == path.length || path.data[length] == '/') {
                    TRY(string_list_add(paths, slice_upto(path, length), error));
                }
            }
        }
    }
    string_list_sort(paths);
    return STATUS_OK;
}

/* A mistyped path would otherwise land a part of what was meant. */
static enum status check_selected(const struct trees *trees, const struct string_list *selected,
                                  struct error *error)
{
    for (size_t i = 0; i < selected->count; i++) {
        struct stat view;
        struct stat base;
        TRY(beneath_stat(trees->view_fd, selected->items[i], &view, error));
        TRY(beneath_stat(trees->base_fd, selected->items[i], &base, error));
        if (view.st_mode == 0 && base.st_mode == 0) {
            return fail(error, STATUS_INVALID, "the draft has no %s, and has not removed one",
                        selected->items[i]);
        }
    }
    return STATUS_OK;
}

static enum status find_differences(const struct submission *submission,
                                    struct differences *differences, struct error *error)
{
    const json_t *args = submission->trees.job->args;
    if (json_object_get(args, "paths") != NULL) {
        TRY(json_to_strings(json_object_get(args, "paths"), &differences->selected, error));
    } else if (json_get_text(args, "path") != NULL) {
        TRY(string_list_add(&differences->selected, json_get_slice(args, "path"), error));
    }
    TRY(check_selected(&submission->trees, &differences->selected, error));
    differences->excluded = submission->git.branch_only;
    TRY(list_committed(submission->git.git, &differences->committed, error));
    enum status status = differences_find(&submission->trees, differences, error);
    if (status == STATUS_TOO_LARGE) {
        const struct error cause = *error;
        return fail(
            error, status,
            "%s. Remove what need not land, or name a part of the draft. A new line in "
            ".gitignore counts once it has landed, so submit that alone first, with `paths`",
            cause.message);
    }
    TRY(status);
    for (size_t i = 0; i < json_array_size(submission->git.left_out); i++) {
        const char *path = json_slice(json_array_get(submission->git.left_out, i)).data;
        TRY(left_out_add(&differences->left_out, -1, path, "git", error));
    }
    return differences->left_out != NULL
               ? STATUS_OK
               : json_yield(&differences->left_out, json_pack("{si s[]}", "count", 0, "paths"),
                            error);
}

static enum status show_as_owner(void *context, json_t **answer, struct error *error)
{
    const struct submission *submission = context;
    const struct trees *trees = &submission->trees;
    AUTO_DIFFERENCES struct differences differences = {0};
    AUTO_JOURNAL struct journal journal = {.fd = trees->journal_fd};
    static const struct hidden NOTHING_HIDDEN;
    AUTO_LANDING struct landing landing = {
        .target_fd = trees->base_fd, .hidden = &NOTHING_HIDDEN, .journal = &journal};
    AUTO_JSON json_t *changes = NULL;
    TRY(find_differences(submission, &differences, error));
    TRY(landing_make(trees, &differences, &landing, error));
    TRY(describe_set(trees->job, &landing.set, trees->base_fd, journal.fd, submission->review,
                     &changes, error));
    return json_yield(
        answer, json_pack("{sO sO}", "changes", changes, "left_out", differences.left_out), error);
}

static enum status show(struct submission *submission, json_t **result, struct error *error)
{
    struct trees *trees = &submission->trees;
    TRY(trees_open(trees, error));
    TRY(json_get_boolean(trees->job->args, SANDBOX_LOOK)
            ? review_file_create(trees->job, &submission->review, error)
            : STATUS_OK);

    /* The base stands in for the workspace, which may be gone. */
    struct sandbox_job job = *trees->job;
    job.host_workspace = job.workspace;
    job.workspace = DRAFT_BASE;
    struct error refusal;
    enum status collected = collect_git(submission, &job, &refusal);

    /* Processes go on meanwhile, and may remove or shorten a file that is being read. */
    enum status status = STATUS_CONFLICT;
    for (int tries = 0;
         tries < MOST_SHOW_TRIES && (status == STATUS_CONFLICT || status == STATUS_SYSTEM);
         tries++) {
        status = trees_run(trees, show_as_owner, submission, files_of(submission), result, error);
    }
    TRY(status);
    if (collected != STATUS_OK) {
        result_notice_add(*result, "Its commits cannot be shown: %s.", refusal.message);
    }
    static const char *const LISTS[] = {"commits", "refs"};
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        json_t *list = json_object_get(submission->git.git, LISTS[i]);
        TRY(json_put(*result, LISTS[i], list == NULL ? json_array() : json_incref(list), error));
    }
    return STATUS_OK;
}

void draft_show(const struct draft_folder *folder, const struct sandbox_job *job,
                struct tool_result *outcome)
{
    AUTO_SUBMISSION struct submission submission = submission_make(folder, job, true);
    enum status status = show(&submission, &outcome->result, &outcome->cause);
    outcome->end = status == STATUS_OK ? TOOL_SUCCEEDED : TOOL_FAILED;
}

/* The first few, for a sentence. */
static struct error name_some(const struct string_list *paths)
{
    struct error names = {0};
    for (size_t i = 0; i < paths->count && i <= MOST_PATHS_NAMED; i++) {
        const struct error earlier = names;
        if (i == MOST_PATHS_NAMED) {
            error_set(&names, "%s and %zu more", earlier.message, paths->count - i);
        } else {
            error_set(&names, "%s%s%.100s", earlier.message, i == 0 ? "" : ", ", paths->items[i]);
        }
    }
    return names;
}

static enum status find_marked(const struct trees *trees, const struct change_set *differences,
                               struct string_list *marked, struct error *error)
{
    for (size_t i = 0; i < differences->count; i++) {
        const char *path = differences->items[i].path;
        bool is_marked = false;
        bool was_marked = false;
        TRY(three_way_is_marked(trees->view_fd, path, &is_marked, error));
        TRY(is_marked ? three_way_is_marked(trees->base_fd, path, &was_marked, error) : STATUS_OK);
        TRY(is_marked && !was_marked ? string_list_add(marked, slice_of(path), error) : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status refuse(const struct string_list *conflicts, const char *reason, json_t *answer,
                          struct error *error)
{
    struct string_list listed = *conflicts;
    listed.count = listed.count < MOST_CONFLICTS_LISTED ? listed.count : MOST_CONFLICTS_LISTED;
    TRY(json_put(answer, "conflicts", json_from_strings(&listed), error));
    return json_put(answer, "cause",
                    json_sprintf("Nothing was submitted, because of %s. %s",
                                 name_some(conflicts).message, reason),
                    error);
}

static void tell_of(const struct landing *landing, json_t *answer)
{
    if (landing->kept_folders.count > 0) {
        result_notice_add(answer,
                          "These folders stay in the workspace, as they hold ignored files or new "
                          "ones of somebody else's: %s.",
                          name_some(&landing->kept_folders).message);
    }
    for (size_t i = 0; i < landing->set.count; i++) {
        if (strcmp(beneath_name(landing->set.items[i].path), ".gitignore") == 0) {
            result_notice_add(answer,
                              "A change to .gitignore leaves files out only once it has landed.");
            return;
        }
    }
}

static enum status store(const struct submission *submission, struct landing *landing,
                         json_t *answer, struct error *error)
{
    struct change_set *set = &landing->set;
    TRY(acls_settle((struct access_layers){submission->trees.view_fd, landing->target_fd}, set,
                    error));
    AUTO_JSON json_t *changes = NULL;
    TRY(contents_store_from(submission->contents_fd, set, landing->journal->fd, error));
    TRY(contents_store_folders(submission->contents_fd, set, landing->target_fd, error));
    TRY(describe_set(submission->trees.job, set, landing->target_fd, submission->contents_fd,
                     submission->review, &changes, error));
    TRY(json_put(answer, "changes", TAKE(changes), error));
    return journal_finish(landing->journal, error);
}

/* Gives the tool's result, with `changes` or else a `cause` in it. */
static enum status submit_as_owner(void *context, json_t **answer, struct error *error)
{
    const struct submission *submission = context;
    const struct trees *trees = &submission->trees;
    AUTO_DIFFERENCES struct differences differences = {0};
    AUTO_STRINGS struct string_list marked = {0};
    TRY(find_differences(submission, &differences, error));
    TRY(json_yield(answer, json_pack("{sO}", "left_out", differences.left_out), error));
    TRY(find_marked(trees, &differences.set, &marked, error));
    if (marked.count > 0) {
        return refuse(&marked,
                      "Conflict markers from update_draft are still there. Resolve them, and "
                      "submit again.",
                      *answer, error);
    }
    AUTO_JOURNAL struct journal journal = {.fd = trees->journal_fd};
    AUTO_LANDING struct landing landing = {
        .target_fd = trees->workspace.fd, .hidden = &trees->workspace.hidden, .journal = &journal};
    TRY(landing_make(trees, &differences, &landing, error));
    if (landing.conflicts.count > 0) {
        return refuse(&landing.conflicts,
                      "The workspace has changed there too, in a way that cannot be merged. Call "
                      "update_draft, resolve what it lists, and submit again.",
                      *answer, error);
    }
    TRY(json_put(*answer, "merged", json_from_strings(&landing.merged), error));
    tell_of(&landing, *answer);
    return store(submission, &landing, *answer, error);
}

/* The journal is kept before anybody can be asked, so the base can follow whatever is applied. */
static enum status keep(const struct submission *submission, int spool_fd, struct error *error)
{
    const struct trees *trees = &submission->trees;
    AUTO_JSON json_t *note = NULL;
    if (submission->git.git != NULL) {
        const struct git_draft draft = trees_for_git(trees);
        TRY(git_draft_note(&draft, submission->git.git, submission->git.branch_only, &note, error));
        TRY(contents_store_git(submission->contents_fd, submission->git.stored_fd, error));
    }
    TRY(trees_keep_journal(trees, beneath_name(trees->job->spool), note, error));
    return fsync(submission->contents_fd) == 0 ? spool_sync(spool_fd, error)
                                               : fail_errno(error, "cannot sync the changes");
}

static enum status submit(struct submission *submission, struct tool_result *outcome,
                          struct error *error)
{
    struct trees *trees = &submission->trees;
    TRY(trees_open(trees, error));
    TRY(trees_open_workspace(trees, error));
    TRY(review_file_create(trees->job, &submission->review, error));
    enum status status = collect_git(submission, &trees->workspace.paths.job, error);
    if (submission->git.conflicts != NULL) {
        outcome->result = json_pack("{sO}", "conflicts", submission->git.conflicts);
    }
    TRY(status);
    AUTO_CLOSE int spool_fd = -1;
    TRY(spool_make_contents(trees->job->spool, &spool_fd, &submission->contents_fd, error));
    TRY(trees_run(trees, submit_as_owner, submission, files_of(submission), &outcome->result,
                  error));
    json_t *result = outcome->result;
    if (json_get_text(result, "cause") != NULL) {
        error_set(error, "%s", json_get_text(result, "cause"));
        json_object_del(result, "cause");
        return STATUS_CONFLICT;
    }
    AUTO_JSON json_t *changes = json_incref(json_object_get(result, "changes"));
    json_object_del(result, "changes");
    result_notice_add(result, "%s", json_slice(submission->git.notice).data);
    if (submission->has_git_folder && json_object_get(trees->job->args, "paths") != NULL) {
        result_notice_add(result, "Commits land only when the whole draft is submitted.");
    }
    if (json_array_size(changes) == 0 && submission->git.git == NULL) {
        result_notice_add(result, "There is nothing to submit, so nobody was asked.");
        return STATUS_OK;
    }
    TRY(keep(submission, spool_fd, error));
    outcome->changes = TAKE(changes);
    outcome->git = TAKE(submission->git.git);
    return STATUS_OK;
}

void draft_submit(const struct draft_folder *folder, const struct sandbox_job *job,
                  struct tool_result *outcome)
{
    AUTO_SUBMISSION struct submission submission = submission_make(folder, job, false);
    enum status status = submit(&submission, outcome, &outcome->cause);
    outcome->end = status == STATUS_OK ? TOOL_SUCCEEDED : TOOL_FAILED;
    outcome->cause = status == STATUS_OK ? (struct error){0} : outcome->cause;
    if (outcome->changes == NULL) {
        spool_discard(job->spool, SANDBOX_CONTENTS_FOLDER);
    }
}
