#include "sandbox/draft/live/sandbox.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "base/clock.h"
#include "base/log.h"
#include "sandbox/draft/live/hosts.h"
#include "sandbox/draft/live/notes.h"
#include "sandbox/jail/lasting.h"
#include "sandbox/jail/mount/rootfs_git.h"
#include "sandbox/jail/run.h"
#include "sandbox/paths/beneath.h"

static enum status open_files(struct draft_sandbox *draft, const struct sandbox_job *shape,
                              const char *state_folder, int socket_fd, struct error *error)
{
    TRY(job_paths_check_mounts(shape, state_folder, error));
    TRY(namespace_enter(error));
    TRY(draft_folder_open(&draft->folder, shape, state_folder, socket_fd, error));
    TRY(file_path_format(&draft->notes, error, "%s/" DRAFT_NOTES, shape->draft));
    TRY(file_path_format(&draft->output, error, "%s/output", draft->notes.text));
    TRY(file_make_folders(draft->output.text, 0755, error));
    draft_notes_open(draft->notes.text);
    draft_notes_leave(draft->notes.text, draft->folder.notice.message);
    draft->paths = (struct job_paths){
        .job = *shape,
        .masked = masked_paths_of(shape, state_folder),
        .owner = draft->folder.owner,
    };
    draft->paths.job.host_workspace = shape->workspace;
    draft->paths.job.workspace = DRAFT_VIEW;
    return STATUS_OK;
}

static enum status open_mounts(struct draft_sandbox *draft, struct error *error)
{
    const struct sandbox_job *job = &draft->paths.job;
    draft->mount_fds = calloc(job->mount_count + 1, sizeof *draft->mount_fds);
    if (draft->mount_fds == NULL) {
        return fail_memory(error);
    }
    for (size_t at = 0; at < job->mount_count; at++) {
        struct file_path target;
        TRY(file_path_format(&target, error, ROOTFS "%s", job->mounts[at].key));
        draft->mount_fds[at] = open(target.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return STATUS_OK;
}

static enum status open_jail(struct draft_sandbox *draft, const struct sandbox_job *shape,
                             uint16_t gateway_port, struct error *error)
{
    struct jail *jail = &draft->jail;
    const struct rootfs_lasting lasting = {draft->folder.tmp.text, draft->folder.home.text};
    struct upper_layer none = {.fd = -1};
    jail->owner = draft->paths.owner;
    jail->has_overlay = true;
    TRY(run_build_system(jail, shape, gateway_port, &draft->paths.masked, &lasting, error));
    TRY(namespace_bind(draft->output.text, ROOTFS DRAFT_OUTPUT, NAMESPACE_READ_ONLY, error));
    TRY(namespace_bind(draft->folder.objects.text, ROOTFS_GIT_OBJECTS, NAMESPACE_READ_ONLY, error));
    TRY(rootfs_attach(&draft->paths, &none, error));
    TRY(open_mounts(draft, error));
    return jail_launch(jail, &draft->paths.job, JAIL_AFTER_WORKSPACE, error);
}

enum status draft_sandbox_open(struct draft_sandbox *draft, const struct shared_setup *shared,
                               const struct sandbox_job *shape,
                               const struct sandbox_options *options, int socket_fd,
                               struct error *error)
{
    void *board =
        mmap(NULL, sizeof *draft->board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED || madvise(board, sizeof *draft->board, MADV_DONTFORK) != 0) {
        return fail_memory(error);
    }
    draft->board = board;
    draft->folder = DRAFT_NO_FOLDER;
    draft->jail = jail_make(shared);
    draft->has_files =
        open_files(draft, shape, options->state_folder, socket_fd, &draft->failure) == STATUS_OK;
    draft->has_jail = draft->has_files &&
                      open_jail(draft, shape, options->gateway_port, &draft->failure) == STATUS_OK;
    draft->board->last_call_ms = clock_steady_ms();
    return STATUS_OK;
}

pid_t draft_sandbox_fork(const struct draft_sandbox *draft)
{
    if (madvise(draft->board, sizeof *draft->board, MADV_DOFORK) != 0) {
        return -1;
    }
    pid_t child = fork();
    madvise(draft->board, sizeof *draft->board, MADV_DONTFORK);
    return child;
}

void draft_sandbox_ask_end(const struct draft_sandbox *draft, enum draft_end end,
                           enum monitor_limit limit)
{
    if (draft->board->end == DRAFT_LIVES) {
        draft->board->limit = limit;
        draft->board->end = end;
    }
}

struct error draft_sandbox_explain_end(const struct draft_sandbox *draft)
{
    struct error why;
    enum draft_end end = draft->board->end;
    if (end == DRAFT_AT_LIMIT) {
        error_set(&why, "together they reached the draft's `%s` limit",
                  monitor_limit_name(draft->board->limit));
    } else if (end == DRAFT_IDLE) {
        error_set(&why, "no call came for %s",
                  clock_format_span(draft->paths.job.limits.idle_ms).text);
    } else if (end == DRAFT_STOPPED) {
        error_set(&why, "the gateway stopped them, as it does at a person's Stop, a restart, a "
                        "freeze or a change of the sandbox's settings");
    } else {
        error_set(&why, "its sandbox died");
    }
    return why;
}

void draft_sandbox_note_processes(const struct draft_sandbox *draft)
{
    bool has_processes = draft->has_jail && lasting_has_processes(&draft->jail);
    if (draft->board->end == DRAFT_LIVES &&
        atomic_exchange(&draft->board->has_processes, has_processes) != has_processes) {
        draft_notes_mark_processes(draft->notes.text, has_processes);
    }
}

void draft_sandbox_restore_access(const struct draft_sandbox *draft)
{
    const char *const tops[] = {DRAFT_VIEW, draft->folder.tmp.text, draft->folder.home.text};
    const mode_t needed = S_IRUSR | S_IXUSR;
    for (size_t at = 0; at < COUNT_OF(tops); at++) {
        struct stat about;
        if (stat(tops[at], &about) == 0 && (about.st_mode & needed) != needed) {
            chmod(tops[at], (about.st_mode & ALLPERMS) | needed);
        }
    }
}

/* An overlay goes on showing what it has once looked up, until a remount makes it forget. */
void draft_sandbox_refresh_mounts(const struct draft_sandbox *draft)
{
    for (size_t at = 0; at < draft->paths.job.mount_count; at++) {
        mount(NULL, beneath_fd_path(draft->mount_fds[at]).text, NULL,
              MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL);
    }
}

void draft_sandbox_end_processes(struct draft_sandbox *draft)
{
    /* Where the first process has died, so has every other, and the last look must do. */
    if (draft->has_jail && draft->board->end != DRAFT_BROKEN) {
        draft->board->has_processes = lasting_has_processes(&draft->jail);
    }
    jail_end(&draft->jail);
}

static void leave_notes(const struct draft_sandbox *draft)
{
    const char *notes = draft->notes.text;
    struct error error;
    if (draft->jail.proxy != NULL) {
        egress_stop(draft->jail.proxy);
        draft_hosts_keep(notes, draft->jail.proxy, &draft->paths.job.scrubber);
    }
    if (draft->board->has_processes) {
        draft_notes_leave_end(notes, draft_sandbox_explain_end(draft).message);
    }
    draft_notes_mark_processes(notes, false);
    if (draft_folder_sync(&draft->folder, &error) == STATUS_OK) {
        draft_notes_mark_synced(notes);
    } else {
        log_error("%s: %s", draft->paths.job.draft, error.message);
    }
}

void draft_sandbox_close(struct draft_sandbox *draft)
{
    jail_end(&draft->jail);
    if (draft->has_files) {
        leave_notes(draft);
    }
    jail_release(&draft->jail);
    free(TAKE(draft->mount_fds));
    draft_folder_close(&draft->folder);
}
