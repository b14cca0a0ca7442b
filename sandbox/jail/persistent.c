#include "sandbox/jail/persistent.h"

#include <errno.h>
#include <poll.h>

#include "sandbox/jail/mount/rootfs.h"

static enum status make_ready(struct run *run, const struct sandbox_job *job,
                              const struct sandbox_options *options, struct error *error)
{
    if (run->jail->init == 0) {
        TRY(run_set_up(run, job, options, error));
        TRY(jail_launch(run->jail, &run->paths.job, JAIL_AFTER_WORKSPACE, error));
    } else {
        run->paths.job.args = job->args;
        run->paths.job.spool = job->spool;
        TRY(rootfs_attach_overlays(&run->paths, error));
    }
    TRY(program_place_call(job, error));
    return jail_announce(run->jail, job, 0, error);
}

void persistent_call(struct run *run, const struct sandbox_job *job,
                     const struct sandbox_options *options, int cancel_fd,
                     struct tool_result *outcome)
{
    if (make_ready(run, job, options, &outcome->cause) != STATUS_OK) {
        outcome->end = TOOL_NOT_RUN;
        return;
    }
    AUTO_MONITOR struct monitor monitor = run_start_monitor(run);
    outcome->is_kept = monitor_call(&monitor, run->jail, cancel_fd);
    run_conclude(run, &monitor, outcome);
}

bool persistent_idle(const struct run *run, int socket_fd)
{
    struct error ignored;
    struct pollfd watched[] = {{.fd = socket_fd, .events = POLLIN},
                               {.fd = run->jail->channel_fd, .events = POLLIN}};
    return program_remove_call(&run->paths.job, &ignored) == STATUS_OK &&
           rootfs_detach_overlays(&run->paths, &ignored) == STATUS_OK &&
           TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0 && watched[1].revents == 0;
}
