#include "gateway/pipeline/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "approvals/model/kept_review.h"
#include "approvals/queue/queue.h"
#include "approvals/retention/restore.h"
#include "base/log.h"
#include "gateway/cluster/blob_store.h"
#include "sandbox/sandbox.h"

#define ID_UPLOAD "upl_"

void spool_remove(const struct config *config, const char *action)
{
    struct error error;
    struct file_path path;
    if (file_path_format(&path, &error, "%s/" STATE_STAGED "/%s", config->folder, action) !=
            STATUS_OK ||
        file_remove_tree(path.text, &error) != STATUS_OK) {
        log_warning("%s", error.message);
    }
}

static enum status keep_review_file(int from_fd, int to_fd, const char *name, struct error *error)
{
    AUTO_CLOSE int fd = openat(from_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool is_kept = fd >= 0 && fsync(fd) == 0 && renameat(from_fd, name, to_fd, name) == 0;
    /* One that has gone meanwhile was erased. */
    return is_kept || errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot keep %s", name);
}

/* Of an action that has ended. A shared database has done this as it recorded the end. */
static enum status keep_reviews(const struct config *config, const struct action *action,
                                struct error *error)
{
    struct file_path staged;
    struct file_path kept;
    TRY(file_path_format(&staged, error, "%s/" STATE_STAGED "/%s", config->folder,
                         action->id.text));
    TRY(file_path_format(&kept, error, "%s/" STATE_ARTIFACTS "/%s", config->folder,
                         action->id.text));
    AUTO_STRINGS struct string_list names = {0};
    TRY(kept_review_holds(action) ? blob_store_list_reviews(staged.text, &names, error)
                                  : STATUS_OK);
    if (names.count == 0) {
        return STATUS_OK;
    }
    TRY(file_make_folders(kept.text, 0700, error));
    AUTO_CLOSE int from = open(staged.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int to = open(kept.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int parent = openat(to, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (from < 0 || parent < 0) {
        return fail_errno(error, "cannot keep the review of %s", action->id.text);
    }
    for (size_t at = 0; at < names.count; at++) {
        TRY(keep_review_file(from, to, names.items[at], error));
    }
    return fsync(to) == 0 && fsync(parent) == 0 ? STATUS_OK
                                                : fail_errno(error, "cannot sync %s", kept.text);
}

static enum status keep_reviews_of(const struct state *state, const char *id, struct error *error)
{
    AUTO_ACTION struct action action = {0};
    {
        AUTO_TRANSACTION struct transaction transaction = {0};
        TRY(transaction_begin_reading(state->ledger, &transaction, error));
        TRY(queue_load_outline(&transaction, id, &action, error));
    }
    return keep_reviews(state->config, &action, error);
}

struct discarding {
    struct worker_task task;
    const struct state *state;
    struct id action;
    bool keeps_reviews;
};

static void discard(void *context)
{
    AUTO_FREE struct discarding *discarding = context;
    struct error error;
    if (discarding->keeps_reviews &&
        keep_reviews_of(discarding->state, discarding->action.text, &error) != STATUS_OK) {
        log_warning("%s", error.message);
        return;
    }
    spool_remove(discarding->state->config, discarding->action.text);
}

static void discard_later(const struct state *state, struct workers *workers, const char *action,
                          bool keeps_reviews)
{
    struct error ignored;
    struct discarding *discarding = malloc(sizeof *discarding);
    if (discarding == NULL) {
        return;
    }
    *discarding = (struct discarding){
        {.run = discard, .context = discarding}, state, id_from(action), keeps_reviews};
    if (workers_send(workers, &discarding->task, &ignored) != STATUS_OK) {
        free(discarding);
    }
}

void spool_remove_later(const struct state *state, struct workers *workers, const char *action)
{
    discard_later(state, workers, action, false);
}

void spool_close_later(const struct state *state, struct workers *workers, const char *action)
{
    discard_later(state, workers, action, !ledger_is_shared(state->ledger));
}

/* Direct writes that had to be staged are applied at once, and nothing rolls those forward. */
static void unlock_git(struct sandbox_executor *executor, const char *workspace)
{
    const struct sandbox_job job = {
        .task = SANDBOX_UNLOCK_GIT, .workspace = workspace, .writes = SANDBOX_STAGED};
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    sandbox_run(executor, &job, -1, &outcome);
    if (outcome.end != TOOL_SUCCEEDED) {
        log_warning("git's locks may be left in %s: %s", workspace, outcome.cause.message);
    }
}

static enum status look_over(const struct config *config, const struct transaction *transaction,
                             struct sandbox_executor *executor, const char *name,
                             bool *is_left_over, struct error *error)
{
    /* In a folder that nodes share, another may be at work on it, and not have recorded that yet.
     */
    const struct id id = id_from(name);
    bool is_shared = store_is_shared(transaction->store);
    bool is_upload = id_is_valid(ID_UPLOAD, slice_of(name));
    bool is_ours = is_upload || id_is_valid(ID_ACTION, slice_of(name));
    *is_left_over =
        is_ours && (!is_shared || id_time_ms(&id) + SPOOL_ORPHAN_MS < transaction->now_ms);
    if (!is_ours || is_upload) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action action = {0};
    enum status status = queue_load_outline(transaction, name, &action, error);
    if (status == STATUS_OK && action.context.writes == RUN_WRITES_DIRECT &&
        action.context.workspace != NULL) {
        unlock_git(executor, action.context.workspace);
    }
    if (status != STATUS_NOT_FOUND) {
        bool is_needed = is_shared || action.gate == GATE_CHANGES || action.interpreter_id != 0 ||
                         action.previews != NULL || action.parent != NULL;
        *is_left_over =
            status == STATUS_OK && (action_status_is_final(action.status) || !is_needed);
    }
    if (status == STATUS_OK && *is_left_over && !is_shared &&
        keep_reviews(config, &action, error) != STATUS_OK) {
        log_warning("%s", error->message);
        *is_left_over = false;
    }
    return status == STATUS_UNAVAILABLE ? status : STATUS_OK;
}

enum status spool_prepare(const struct state *state, struct sandbox_executor *executor,
                          struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, state->config->folder, STATE_ARTIFACTS, error));
    TRY(file_make_folders(path.text, 0700, error));
    TRY(file_path_resolve(&path, state->config->folder, STATE_STAGED, error));
    TRY(file_make_folders(path.text, 0700, error));
    AUTO_STRINGS struct string_list names = {0};
    TRY(file_list_folder(path.text, &names, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    /* After a restore in place, these may be the only copy of work that the log has forgotten. */
    bool awaits_thaw = false;
    TRY(restore_awaits_thaw(&transaction, &awaits_thaw, error));
    for (size_t at = 0; at < names.count && !awaits_thaw; at++) {
        bool is_left_over = false;
        TRY(look_over(state->config, &transaction, executor, names.items[at], &is_left_over,
                      error));
        if (is_left_over) {
            spool_remove(state->config, names.items[at]);
        }
    }
    return STATUS_OK;
}

enum status spool_keep_artifacts(const struct config *config, const char *action,
                                 struct error *error)
{
    struct file_path left;
    struct file_path kept;
    TRY(file_path_format(&left, error, "%s/" STATE_STAGED "/%s/artifacts", config->folder, action));
    if (access(left.text, F_OK) != 0 && errno == ENOENT) {
        return STATUS_OK;
    }
    TRY(file_path_resolve(&kept, config->folder, STATE_ARTIFACTS, error));
    AUTO_CLOSE int folder = open(kept.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || renameat(AT_FDCWD, left.text, folder, action) != 0 || fsync(folder) != 0) {
        return fail_errno(error, "its artifacts could not be kept");
    }
    return STATUS_OK;
}

enum status spool_name_upload(const struct config *config, struct file_path *path,
                              struct error *error)
{
    struct id id;
    TRY(id_generate(ID_UPLOAD, &id, error));
    return file_path_format(path, error, "%s/" STATE_STAGED "/%s", config->folder, id.text);
}

enum status spool_keep_upload(const struct config *config, const char *upload, const char *action,
                              struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/" STATE_STAGED "/%s", config->folder, action));
    TRY(file_make_folders(path.text, 0700, error));
    AUTO_CLOSE int file = open(upload, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int folder = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file < 0 || parent < 0 || linkat(AT_FDCWD, upload, folder, SANDBOX_UPLOAD, 0) != 0 ||
        fsync(file) != 0 || fsync(folder) != 0 || fsync(parent) != 0) {
        error_set_errno(error, "the upload cannot be stored");
        return STATUS_UNAVAILABLE;
    }
    return STATUS_OK;
}
