#include "sandbox/jail/persistent.h"

#include <errno.h>
#include <poll.h>

#include "sandbox/jail/mount/rootfs.h"

static enum status make_ready(struct run *run, const struct sandbox_job *job,
                              const struct sandbox_options *options, struct error *error)
{
    if (run->jail->init == 0) {
        TRY(run_set_up(run, job, options->state_folder, error));
        TRY(jail_launch(run->jail, &run->site.job, JAIL_AFTER_WORKSPACE, error));
    } else {
        run->site.job.args = job->args;
        run->site.job.spool = job->spool;
        TRY(rootfs_attach_overlays(&run->site, error));
    }
    TRY(program_place_call(job, error));
    return run_start_proxy(run, options->gateway_port, error);
}

void lasting_call(struct run *run, const struct sandbox_job *job,
                  const struct sandbox_options *options, int cancel_fd,
                  struct sandbox_outcome *outcome)
{
    if (make_ready(run, job, options, &outcome->cause) != STATUS_OK) {
        outcome->end = SANDBOX_NOT_BUILT;
        return;
    }
    AUTO_WATCH struct watch watch = run_watch(run);
    outcome->is_kept = watch_call(&watch, run->jail, cancel_fd);
    run_conclude(run, &watch, outcome);
}

bool lasting_rest(const struct run *run, int socket_fd)
{
    struct error ignored;
    struct pollfd watched[] = {{.fd = socket_fd, .events = POLLIN},
                               {.fd = run->jail->channel_fd, .events = POLLIN}};
    return program_remove_call(&ignored) == STATUS_OK &&
           rootfs_detach_overlays(&run->site, &ignored) == STATUS_OK &&
           TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0 && watched[1].revents == 0;
}
