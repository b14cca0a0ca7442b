#include "gateway/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "approvals/queue.h"
#include "base/log.h"

DEFINE_CLEANUP(cleanup_folder, DIR, closedir)

void staging_discard(const struct config *config, const char *action)
{
    struct error error;
    struct file_path path;
    if (file_path_format(&path, &error, "%s/" STATE_STAGED "/%s", config->folder, action) !=
            STATUS_OK ||
        file_remove_tree(path.text, &error) != STATUS_OK) {
        log_warning("%s", error.message);
    }
}

struct discarding {
    struct worker_task task;
    const struct config *config;
    struct id action;
};

static void discard(void *context)
{
    AUTO_FREE struct discarding *discarding = context;
    staging_discard(discarding->config, discarding->action.text);
}

void staging_discard_later(const struct config *config, struct workers *workers, const char *action)
{
    struct error ignored;
    struct discarding *discarding = malloc(sizeof *discarding);
    if (discarding == NULL) {
        return;
    }
    *discarding =
        (struct discarding){{.run = discard, .context = discarding}, config, id_from(action)};
    if (workers_send(workers, &discarding->task, &ignored) != STATUS_OK) {
        free(discarding);
    }
}

enum status staging_prepare(const struct state *state, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, state->config.folder, STATE_ARTIFACTS, error));
    TRY(file_make_folders(path.text, 0700, error));
    TRY(file_path_resolve(&path, state->config.folder, STATE_STAGED, error));
    TRY(file_make_folders(path.text, 0700, error));
    CLEANUP(cleanup_folder) DIR *folder = opendir(path.text);
    if (folder == NULL) {
        return fail_errno(error, "cannot read %s", path.text);
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        if (!id_is_valid(ID_ACTION, slice_of(entry->d_name))) {
            continue;
        }
        AUTO_ACTION struct action action = {0};
        enum status status = queue_load(&transaction, entry->d_name, &action, error);
        bool awaits_apply = action.gate == GATE_CHANGES && !action_status_is_final(action.status);
        if (status == STATUS_NOT_FOUND || (status == STATUS_OK && !awaits_apply)) {
            staging_discard(&state->config, entry->d_name);
        }
    }
    return STATUS_OK;
}

enum status staging_keep_artifacts(const struct config *config, const char *action,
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
