#include "sandbox/executor/supervisor.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "sandbox/changes/changes.h"
#include "sandbox/draft/folder.h"
#include "sandbox/executor/messages.h"
#include "sandbox/files/files.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/jail/persistent.h"
#include "sandbox/jail/run.h"

/* Then a spare gives back its memory, and its view of the system does not grow old. */
#define SPARE_LIFETIME_MS (5 * MINUTE_MS)

/* Builds a sandbox, and waits for its job. The end of its Python, or of its time, dismisses it. */
static enum status stand_by(struct jail *jail, int socket_fd, struct error *error)
{
    AUTO_JOB_MESSAGE struct job_message shape = {0};
    TRY(job_socket_receive(socket_fd, &shape, error));
    TRY(run_prepare(jail, &shape.job, &shape.options, error));
    TRY(job_socket_greet(socket_fd, error));
    struct pollfd watched[] = {{.fd = socket_fd, .events = POLLIN},
                               {.fd = jail->channel_fd, .events = POLLIN}};
    if (poll(watched, COUNT_OF(watched), SPARE_LIFETIME_MS) > 0 && watched[0].revents != 0) {
        return STATUS_OK;
    }
    /* From here on a job fails to be sent. One that has just arrived must still be answered. */
    char first = 0;
    shutdown(socket_fd, SHUT_RD);
    return recv(socket_fd, &first, 1, MSG_PEEK) == 1 ? STATUS_OK : STATUS_UNAVAILABLE;
}

static void do_file_job(const struct job_message *received, struct tool_result *outcome)
{
    AUTO_JOB_PATHS struct job_paths paths = {0};
    if (job_paths_open(&paths, &received->job, received->options.state_folder, &outcome->cause) !=
            STATUS_OK ||
        rootfs_redirect_mounts(&paths, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
    } else if (paths.job.task == SANDBOX_CHECK_CHANGES) {
        changes_check(&paths.job, paths.owner, outcome);
    } else if (paths.job.task == SANDBOX_APPLY_CHANGES) {
        changes_apply(&paths.job, paths.owner, outcome);
    } else if (paths.job.task == SANDBOX_UNLOCK_GIT) {
        outcome->end = TOOL_SUCCEEDED; /* opening its paths has done it */
    } else {
        files_run(&paths.job, paths.owner, outcome);
    }
}

/* The interpreter goes on borrowing from the first job. */
static void serve_calls(struct jail *jail, const struct job_message *first, int socket_fd)
{
    AUTO_RUN struct run run = run_make(jail);
    AUTO_JOB_MESSAGE struct job_message later = {0};
    for (const struct job_message *received = first;; received = &later) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        persistent_call(&run, &received->job, &first->options, socket_fd, &outcome);
        job_socket_answer(socket_fd, &received->job, &outcome);
        job_message_release(&later);
        if (!outcome.is_kept || !persistent_idle(&run, socket_fd) ||
            job_socket_receive(socket_fd, &later, &outcome.cause) != STATUS_OK) {
            job_socket_turn_away(socket_fd);
            return;
        }
    }
}

static void do_job(struct jail *jail, int socket_fd)
{
    AUTO_JOB_MESSAGE struct job_message received = {0};
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    if (job_socket_receive(socket_fd, &received, &outcome.cause) != STATUS_OK) {
        outcome.end = TOOL_NOT_RUN;
    } else if (received.job.task == SANDBOX_REMOVE_DRAFT) {
        enum status status =
            draft_folder_remove(received.job.draft, received.options.state_folder, &outcome.cause);
        outcome.result = status == STATUS_OK ? json_object() : NULL;
        outcome.end = status == STATUS_OK ? TOOL_SUCCEEDED : TOOL_FAILED;
    } else if (received.job.task == SANDBOX_CALL) {
        serve_calls(jail, &received, socket_fd);
        return;
    } else if (received.job.task == SANDBOX_PYTHON || received.job.task == SANDBOX_SHELL) {
        run_job(jail, &received.job, &received.options, socket_fd, &outcome);
    } else {
        do_file_job(&received, &outcome);
    }
    job_socket_answer(socket_fd, &received.job, &outcome);
}

void supervisor_serve(const struct shared_setup *shared, int socket_fd, bool is_spare)
{
    AUTO_JAIL struct jail jail = jail_make(shared);
    struct error error;
    if ((is_spare ? stand_by(&jail, socket_fd, &error) : job_socket_greet(socket_fd, &error)) ==
        STATUS_OK) {
        do_job(&jail, socket_fd);
    }
    close(socket_fd);
}
