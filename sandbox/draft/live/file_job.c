#include "sandbox/draft/live/file_job.h"

#include "sandbox/files/files.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/paths/beneath.h"

/* The draft's own folders are reached as mounts are, and the files in them are pinned. */
static void run_on_view(const struct draft_sandbox *draft, const struct sandbox_job *job,
                        struct tool_result *outcome)
{
    const struct sandbox_pair own[] = {
        {"/tmp", draft->folder.tmp.text},
        {FILES_DRAFT_HOME, draft->folder.home.text},
        {DRAFT_OUTPUT, draft->output.text},
        {"/dev/shm", ROOTFS "/dev/shm"}, /* last, as only a jail has it */
    };
    AUTO_FREE struct sandbox_pair *mounts =
        calloc(job->mount_count + COUNT_OF(own), sizeof *mounts);
    AUTO_FREE struct fd_path *folders = calloc(job->mount_count + 1, sizeof *folders);
    if (mounts == NULL || folders == NULL || (job->mount_count > 0 && !draft->has_jail)) {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause, "%s",
                  draft->has_jail ? "out of memory" : draft->failure.message);
        return;
    }
    draft_sandbox_refresh_mounts(draft);
    for (size_t at = 0; at < job->mount_count; at++) {
        folders[at] = beneath_fd_path(draft->mount_fds[at]);
        mounts[at] = (struct sandbox_pair){job->mounts[at].key, folders[at].text};
    }
    memcpy(mounts + job->mount_count, own, sizeof own);
    struct sandbox_job on_view = *job;
    on_view.host_workspace = job->workspace;
    on_view.workspace = DRAFT_VIEW;
    on_view.mounts = mounts;
    on_view.mount_count += COUNT_OF(own) - (draft->has_jail ? 0 : 1);
    files_run(&on_view, draft->folder.owner, outcome);
}

static bool pins_hold(const struct draft_sandbox *draft, const struct sandbox_job *job,
                      struct tool_result *outcome)
{
    struct sandbox_job hashing = *job;
    hashing.task = SANDBOX_HASH_FILES;
    hashing.args = job->pins;
    AUTO_TOOL_RESULT struct tool_result found = {0};
    run_on_view(draft, &hashing, &found);
    return sandbox_pins_hold(json_object_get(job->pins, "fingerprints"), &found, "it was approved",
                             outcome);
}

bool draft_begin_job(struct draft_turn *turn, const struct sandbox_job *job, pid_t spared,
                     int cancel_fd, struct tool_result *outcome)
{
    if (job->pins == NULL) {
        return draft_turn_share(turn, cancel_fd, outcome);
    }
    return draft_turn_take_alone(turn, spared, cancel_fd, outcome) &&
           pins_hold(turn->draft, job, outcome);
}

void draft_file_job(const struct draft_sandbox *draft, const struct sandbox_job *job, int cancel_fd,
                    struct tool_result *outcome)
{
    AUTO_TURN struct draft_turn turn = draft_turn_make(draft);
    bool writes = job->task == SANDBOX_WRITE_FILE;
    if (writes && draft->board->is_over_disk) {
        outcome->end = TOOL_FAILED;
        error_set(&outcome->cause, DRAFT_OVER_DISK);
        return;
    }
    bool needs_turn = writes || job->pins != NULL;
    if ((!needs_turn || draft_begin_job(&turn, job, 0, cancel_fd, outcome)) &&
        (!writes || draft_turn_take_writing(&turn, cancel_fd, outcome))) {
        run_on_view(draft, job, outcome);
    }
}
