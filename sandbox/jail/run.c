#include "sandbox/jail/run.h"

#include <fcntl.h>

#include "sandbox/changes/changes.h"
#include "sandbox/executor/wire.h"
#include "sandbox/files/files.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/jail/python/locate.h"

void run_release(struct run *run)
{
    jail_end(run->jail);
    cleanup_egress(&run->proxy);
    upper_release(&run->upper);
    site_release(&run->site);
}

/* To the kernel, a size of 0 would mean no limit at all. */
static enum status check_limits(const struct sandbox_limits *limits, struct error *error)
{
    if (limits->timeout_ms <= 0 || limits->memory_bytes <= 0 || limits->processes <= 0 ||
        limits->disk_bytes <= 0 || limits->output_bytes < 0 || limits->cpu_ms < 0) {
        return fail(error, STATUS_INVALID, "timeout, memory, processes and disk must be above 0");
    }
    return STATUS_OK;
}

static enum status build_system(struct jail *jail, const struct sandbox_job *job,
                                const char *state_folder, struct error *error)
{
    TRY(check_limits(&job->limits, error));
    TRY(site_choose_owner(job->workspace, &jail->owner, error));
    const struct unseen unseen = unseen_of(job, state_folder);
    TRY(rootfs_build_system(job, jail->owner, &unseen, error));
    return interpreter_expose(job, &unseen, error);
}

enum status run_prepare(struct jail *jail, const struct sandbox_job *shape,
                        const char *state_folder, struct error *error)
{
    TRY(build_system(jail, shape, state_folder, error));
    return jail_launch(jail, shape, JAIL_BEFORE_WORKSPACE, error);
}

enum status run_set_up(struct run *run, const struct sandbox_job *job, const char *state_folder,
                       struct error *error)
{
    struct jail *jail = run->jail;
    if (jail->init == 0) {
        TRY(build_system(jail, job, state_folder, error));
    }
    TRY(site_open(&run->site, job, state_folder, error));
    if (run->site.owner.uid != jail->owner.uid || run->site.owner.gid != jail->owner.gid) {
        return fail(error, STATUS_CONFLICT, "the workspace has just changed its owner");
    }
    clock_gettime(CLOCK_REALTIME, &run->attached);
    TRY(rootfs_attach(&run->site, &run->upper, error));
    return job->task == SANDBOX_PYTHON ? program_place_script(job, error) : STATUS_OK;
}

enum status run_start_proxy(struct run *run, uint16_t gateway_port, struct error *error)
{
    int listener_fd = run->jail->listener_fd;
    return listener_fd < 0 ? STATUS_OK
                           : egress_start(&run->site.job, run->site.owner, gateway_port,
                                          listener_fd, &run->proxy, error);
}

static enum status gather(struct run *run, const struct watch *watch,
                          struct sandbox_outcome *outcome, struct error *error)
{
    AUTO_EGRESS struct egress_proxy *proxy = TAKE(run->proxy);
    TRY(jail_list_layers(run->jail, &outcome->layers, error));
    TRY(watch_report(watch, &outcome->result, error));
    if (proxy != NULL) {
        TRY(egress_finish(proxy, &outcome->hosts, error));
    }
    AUTO_CLOSE int tmp_fd = open(ROOTFS_SCRATCH "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return tmp_fd < 0 ? fail_errno(error, "cannot open the sandbox's /tmp")
                      : files_collect_artifacts(&run->site.job, tmp_fd, outcome->result, error);
}

static void collect_changes(const struct run *run, struct sandbox_outcome *outcome)
{
    const struct changes_layer layer = {run->upper.fd, run->attached};
    changes_collect(&run->site.job, run->site.owner, &layer, outcome);
}

/* Stands in for direct writes, which stay even when the run fails. */
static void apply_at_once(const struct run *run, struct sandbox_outcome *outcome)
{
    AUTO_OUTCOME struct sandbox_outcome staged = {.end = SANDBOX_SUCCEEDED};
    collect_changes(run, &staged);
    if (staged.end == SANDBOX_SUCCEEDED && staged.changes != NULL) {
        AUTO_JSON json_t *args = json_pack("{s:O}", "changes", staged.changes);
        struct sandbox_job job = run->site.job;
        job.task = SANDBOX_APPLY_CHANGES;
        job.args = args;
        sandbox_outcome_release(&staged);
        changes_apply(&job, run->site.owner, &staged);
    }
    if (staged.end != SANDBOX_SUCCEEDED) {
        outcome->end = staged.end;
        outcome->cause = staged.cause;
    }
}

void run_conclude(struct run *run, const struct watch *watch, struct sandbox_outcome *outcome)
{
    if (watch->never_started) {
        outcome->end = SANDBOX_NOT_BUILT;
        outcome->cause = watch->cause;
        return;
    }
    outcome->end = watch_succeeded(watch) ? SANDBOX_SUCCEEDED : SANDBOX_FAILED;
    if (gather(run, watch, outcome, &outcome->cause) != STATUS_OK) {
        outcome->end = SANDBOX_FAILED;
    } else if (watch->was_cancelled) {
        outcome->end = SANDBOX_CANCELLED;
    }
    if (run->site.applies_at_once) {
        apply_at_once(run, outcome);
    } else if (outcome->end == SANDBOX_SUCCEEDED && run->site.job.writes == SANDBOX_STAGED) {
        collect_changes(run, outcome);
    }
}

/* The folder on the host's disk that the code writes to, or NULL. */
static const char *disk_folder(const struct run *run)
{
    if (run->site.job.writes == SANDBOX_DIRECT) {
        return run->site.job.workspace;
    }
    return run->upper.spool == NULL ? NULL : run->upper.folder;
}

struct watch run_watch(const struct run *run)
{
    return watch_start(&run->site.job, disk_folder(run));
}

void run_job(struct jail *jail, const struct sandbox_job *job,
             const struct sandbox_options *options, int cancel_fd, struct sandbox_outcome *outcome)
{
    AUTO_RUN struct run run = run_make(jail);
    outcome->end = SANDBOX_NOT_BUILT;
    if (run_set_up(&run, job, options->state_folder, &outcome->cause) != STATUS_OK) {
        return;
    }
    if (wire_await(cancel_fd, 0)) {
        outcome->end = SANDBOX_CANCELLED;
        return;
    }
    AUTO_WATCH struct watch watch = run_watch(&run);
    if (jail->init == 0 &&
        jail_launch(jail, job, JAIL_AFTER_WORKSPACE, &outcome->cause) != STATUS_OK) {
        return;
    }
    if (run_start_proxy(&run, options->gateway_port, &outcome->cause) != STATUS_OK) {
        outcome->end = SANDBOX_FAILED; /* a shell has started by now */
        return;
    }
    jail_open_gate(jail);
    watch_until_end(&watch, jail, cancel_fd);
    run_conclude(&run, &watch, outcome);
}
