#include "sandbox/jail/run.h"

#include <fcntl.h>

#include "sandbox/changes/changes.h"
#include "sandbox/egress/environment.h"
#include "sandbox/egress/record/host_report.h"
#include "sandbox/files/files.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/mount/rootfs_git.h"
#include "sandbox/jail/mount/toolchains.h"
#include "sandbox/jail/python/locate.h"

void run_release(struct run *run)
{
    jail_end(run->jail);
    upper_layer_release(&run->upper);
    baseline_release(&run->baseline);
    job_paths_release(&run->paths);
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

enum status run_build_system(struct jail *jail, const struct sandbox_job *job,
                             uint16_t gateway_port, const struct masked_paths *masked,
                             const struct rootfs_lasting *lasting, struct error *error)
{
    TRY(check_limits(&job->limits, error));
    TRY(namespace_enter(error));
    const struct egress_plan plan = {job, &jail->shared->filters, jail->owner, gateway_port};
    TRY(egress_is_needed(&job->network) ? egress_start(&plan, &jail->proxy, error) : STATUS_OK);
    TRY(rootfs_build_system(job, jail->owner, masked, lasting, error));
    jail->has_layer_on_disk = job->writes == SANDBOX_STAGED && upper_layer_needs_disk();
    TRY(toolchains_expose(job, masked, error));
    return python_expose(job, masked, error);
}

static enum status build_system(struct jail *jail, const struct sandbox_job *job,
                                const struct sandbox_options *options, struct error *error)
{
    TRY(job_paths_choose_owner(job->workspace, &jail->owner, error));
    const struct masked_paths masked = masked_paths_of(job, options->state_folder);
    return run_build_system(jail, job, options->gateway_port, &masked, NULL, error);
}

enum status run_prepare(struct jail *jail, const struct sandbox_job *shape,
                        const struct sandbox_options *options, struct error *error)
{
    TRY(build_system(jail, shape, options, error));
    jail->has_overlay = job_paths_will_stage(shape);
    return jail_launch(jail, shape, JAIL_BEFORE_WORKSPACE, error);
}

enum status run_set_up(struct run *run, const struct sandbox_job *job,
                       const struct sandbox_options *options, struct error *error)
{
    struct jail *jail = run->jail;
    if (jail->init == 0) {
        TRY(build_system(jail, job, options, error));
    }
    TRY(job_paths_open(&run->paths, job, options->state_folder, error));
    if (run->paths.owner.uid != jail->owner.uid || run->paths.owner.gid != jail->owner.gid) {
        return fail(error, STATUS_CONFLICT, "the workspace has just changed its owner");
    }
    if (job_paths_has_upper_layer(&run->paths)) {
        TRY(baseline_start(&run->baseline, &run->paths.job, error));
        run->upper.meets_foreign_acl =
            upper_layer_finds_foreign_acl(&run->paths, &run->baseline.early);
    }
    TRY(rootfs_attach(&run->paths, &run->upper, error));
    if (job_paths_has_upper_layer(&run->paths)) {
        /* Code must not put anything in the place of a `.git` that it was not shown. */
        TRY(git_repositories_list_unviewed(&run->paths.git, &run->paths.job.hide, error));
    }
    return job->task == SANDBOX_PYTHON ? program_place_script(job, error) : STATUS_OK;
}

static enum status gather_hosts(struct egress_proxy *proxy, const struct monitor *monitor,
                                struct tool_result *outcome, struct error *error)
{
    struct error ignored;
    bool is_cut = false;
    const char *lack = egress_lack(proxy);
    if (lack != NULL) {
        result_notice_add(outcome->result, "%s", lack);
    }
    if (!outcome->is_kept) {
        is_cut = monitor_ended_by_itself(monitor, &ignored) && !egress_drain(proxy);
        egress_stop(proxy);
    }
    if (is_cut) {
        result_notice_add(outcome->result,
                          "The run ended before all that it had sent could be passed on.");
    }
    TRY(egress_list_hosts(proxy, INT64_MAX, &outcome->hosts, error));
    return host_report_finish(outcome->hosts, outcome->result, error);
}

static enum status gather(struct run *run, const struct monitor *monitor,
                          struct tool_result *outcome, struct error *error)
{
    struct egress_proxy *proxy = run->jail->proxy;
    TRY(jail_list_layers(run->jail, &outcome->layers, error));
    TRY(monitor_report(monitor, &outcome->result, error));
    result_notice_add(outcome->result, "%s", run->paths.git.notice.message);
    TRY(proxy == NULL ? STATUS_OK : gather_hosts(proxy, monitor, outcome, error));
    AUTO_CLOSE int tmp_fd = open(ROOTFS_SCRATCH "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return tmp_fd < 0 ? fail_errno(error, "cannot open the sandbox's /tmp")
                      : files_collect_artifacts(&run->paths.job, tmp_fd, (struct timespec){0},
                                                outcome->result, error);
}

static struct changes_layer layer_of(struct run *run)
{
    return (struct changes_layer){.upper_fd = run->upper.fd,
                                  .baseline = &run->baseline,
                                  .keeps_scratch = run->paths.applies_at_once,
                                  .viewed = &run->paths.git,
                                  .before_fd = -1,
                                  .after_fd = -1};
}

static void collect(struct run *run, struct tool_result *staged)
{
    AUTO_STRINGS struct string_list none = {0};
    AUTO_CLOSE int before_fd = -1;
    AUTO_CLOSE int after_fd = -1;
    struct error ignored;
    if (beneath_list(run->upper.fd, "", 0, &none, &ignored) == STATUS_OK) {
        return; /* it wrote nothing */
    }
    /* Git may read the mounts, and must see no more of them than code did. */
    if (rootfs_redirect_mounts(&run->paths, &staged->cause) != STATUS_OK ||
        rootfs_open_trees(&run->paths, &before_fd, &after_fd, &staged->cause) != STATUS_OK) {
        staged->end = TOOL_FAILED;
        return;
    }
    struct changes_layer layer = layer_of(run);
    layer.before_fd = before_fd;
    layer.after_fd = after_fd;
    layer.objects = run->paths.git.count == 0 ? NULL : ROOTFS_GIT_OBJECTS;
    changes_collect(&run->paths.job, run->paths.owner, &layer, staged);
}

static void drop_changes(struct run *run, struct tool_result *outcome)
{
    const struct changes_layer layer = layer_of(run);
    changes_list_dropped(&run->paths.job, run->paths.owner, &layer, outcome);
}

/* Leaves `end` as the program made it, unless its changes cannot be kept. */
static void keep_changes(struct run *run, struct tool_result *outcome)
{
    AUTO_TOOL_RESULT struct tool_result staged = {.end = TOOL_SUCCEEDED,
                                                  .result = json_incref(outcome->result)};
    collect(run, &staged);
    if (staged.end == TOOL_SUCCEEDED) {
        outcome->changes = TAKE(staged.changes);
        outcome->git = TAKE(staged.git);
        return;
    }
    outcome->end = staged.end;
    outcome->cause = staged.cause;
    drop_changes(run, outcome);
}

void run_conclude(struct run *run, const struct monitor *monitor, struct tool_result *outcome)
{
    if (monitor->never_started) {
        outcome->end = TOOL_NOT_RUN;
        outcome->cause = monitor->cause;
        return;
    }
    outcome->end = monitor_succeeded(monitor) ? TOOL_SUCCEEDED : TOOL_FAILED;
    bool is_gathered = gather(run, monitor, outcome, &outcome->cause) == STATUS_OK;
    if (!is_gathered) {
        outcome->end = TOOL_FAILED;
    } else if (monitor->was_cancelled) {
        outcome->end = TOOL_CANCELLED;
    }
    if (!job_paths_has_upper_layer(&run->paths)) {
        return;
    }
    /* A run that was cut short may have been halfway through a file. Direct writes stay even so. */
    struct error why = outcome->cause;
    if (run->paths.applies_at_once || (is_gathered && monitor_ended_by_itself(monitor, &why))) {
        if (is_gathered && monitor->exit_code != 0) {
            upper_layer_explain(&run->upper, &run->paths, &run->baseline,
                                capture_tail(&monitor->err), &outcome->cause);
        }
        keep_changes(run, outcome);
    } else {
        drop_changes(run, outcome);
        outcome->cause = outcome->dropped == NULL ? outcome->cause : why;
    }
}

/* The folder on the host's disk that the code writes to, or NULL. */
static const char *disk_folder(const struct run *run)
{
    if (run->paths.job.writes == SANDBOX_DIRECT) {
        return run->paths.job.workspace;
    }
    return run->upper.spool == NULL ? NULL : run->upper.folder;
}

struct monitor run_start_monitor(struct run *run)
{
    struct monitor monitor = monitor_start(&run->paths.job, disk_folder(run));
    monitor.baseline = run->paths.job.writes == SANDBOX_STAGED ? &run->baseline : NULL;
    return monitor;
}

void run_job(struct jail *jail, const struct sandbox_job *job,
             const struct sandbox_options *options, int cancel_fd, struct tool_result *outcome)
{
    AUTO_RUN struct run run = run_make(jail);
    outcome->end = TOOL_NOT_RUN;
    if (run_set_up(&run, job, options, &outcome->cause) != STATUS_OK ||
        jail_announce(jail, job, 0, &outcome->cause) != STATUS_OK) {
        return;
    }
    if (wire_await(cancel_fd, 0)) {
        outcome->end = TOOL_CANCELLED;
        return;
    }
    bool has_overlay = run.paths.job.writes == SANDBOX_STAGED;
    bool has_layer_on_disk = run.upper.spool != NULL;
    if (has_overlay != jail->has_overlay || (has_layer_on_disk && !jail->has_layer_on_disk)) {
        jail_start_over(jail); /* a spare has the wrong filters and limits for these writes */
        jail->has_overlay = has_overlay;
        jail->has_layer_on_disk = has_layer_on_disk;
    }
    AUTO_MONITOR struct monitor monitor = run_start_monitor(&run);
    /* Views beside a bound workspace are written to as well, so Landlock is as wide as a spare's.
     */
    const enum jail_timing timing =
        run.paths.applies_at_once && !has_overlay ? JAIL_BEFORE_WORKSPACE : JAIL_AFTER_WORKSPACE;
    if (jail->init == 0 && jail_launch(jail, job, timing, &outcome->cause) != STATUS_OK) {
        return;
    }
    jail_open_gate(jail);
    monitor_until_end(&monitor, jail, cancel_fd);
    run_conclude(&run, &monitor, outcome);
}
