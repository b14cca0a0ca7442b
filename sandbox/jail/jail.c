#include "sandbox/jail/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/mount/rootfs_trust.h"

#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)

struct jail jail_make(const struct shared_setup *shared)
{
    return (struct jail){.shared = shared,
                         .channel_fd = -1,
                         .stdout_fd = -1,
                         .stderr_fd = -1,
                         .gate_fd = -1,
                         .proc_fd = -1};
}

void jail_end(struct jail *jail)
{
    if (jail->is_call) {
        shutdown(jail->channel_fd, SHUT_WR);
    }
    /* The first process is reaped only after every other one in its namespace. */
    if (jail->init != 0) {
        kill(jail->init, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(jail->init, NULL, 0));
        jail->init = 0;
    }
}

void jail_release(struct jail *jail)
{
    jail_end(jail);
    fd_close(&jail->channel_fd);
    fd_close(&jail->stdout_fd);
    fd_close(&jail->stderr_fd);
    fd_close(&jail->gate_fd);
    fd_close(&jail->proc_fd);
    egress_free(TAKE(jail->proxy));
    cgroup_remove(&jail->cgroup);
}

void jail_start_over(struct jail *jail)
{
    struct jail fresh = jail_make(jail->shared);
    fresh.owner = jail->owner;
    fresh.proxy = TAKE(jail->proxy);
    jail_release(jail);
    *jail = fresh;
}

static void close_inner_ends(struct init_plan *plan)
{
    fd_close(&plan->channel_fd);
    fd_close(&plan->stdout_fd);
    fd_close(&plan->stderr_fd);
    fd_close(&plan->gate_fd);
}

/* The pipe is the sandbox user's, or opening /dev/stdout would be refused. */
static bool make_pipe(struct owner owner, int *read_fd, int *write_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    *read_fd = ends[0];
    *write_fd = ends[1];
    return fchown(ends[0], owner.uid, owner.gid) == 0;
}

static enum status make_channel(int *outer_fd, int *inner_fd, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_errno(error, "cannot make a socket pair");
    }
    *outer_fd = ends[0];
    *inner_fd = ends[1];
    return STATUS_OK;
}

enum status jail_connect_program(struct jail *jail, enum sandbox_task task, int *stdout_fd,
                                 int *stderr_fd, int *gate_fd, struct error *error)
{
    TRY(task == SANDBOX_CALL ? make_channel(&jail->gate_fd, gate_fd, error) : STATUS_OK);
    if (!make_pipe(jail->owner, &jail->stdout_fd, stdout_fd) ||
        !make_pipe(jail->owner, &jail->stderr_fd, stderr_fd) ||
        (task == SANDBOX_PYTHON && !make_pipe(jail->owner, gate_fd, &jail->gate_fd))) {
        return fail_errno(error, "cannot make a pipe");
    }
    return STATUS_OK;
}

/* clone3 only where it is needed: containers' filters often refuse it. */
static pid_t clone_into(int unified_cgroup_fd, bool has_network)
{
    const unsigned long namespaces = has_network ? NAMESPACES : NAMESPACES | CLONE_NEWNET;
    if (unified_cgroup_fd < 0) {
        return (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
    }
    struct clone_args arguments = {.flags = namespaces | CLONE_INTO_CGROUP,
                                   .exit_signal = SIGCHLD,
                                   .cgroup = (uint64_t)unified_cgroup_fd};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

static enum status read_report(const struct jail *jail, struct init_report *report,
                               struct wire_fds *fds, struct error *error)
{
    TRY(wire_receive_packet(jail->channel_fd, report, sizeof *report, fds, error));
    report->cause.message[sizeof report->cause.message - 1] = '\0';
    if (!text_is_valid(slice_of(report->cause.message))) {
        error_set(&report->cause, "the sandbox garbled its report");
    }
    return STATUS_OK;
}

enum status jail_read_report(const struct jail *jail, struct init_report *report,
                             struct error *error)
{
    AUTO_WIRE_FDS struct wire_fds unwanted = WIRE_NO_FDS;
    return read_report(jail, report, &unwanted, error);
}

static enum status await_confinement(struct jail *jail, struct error *error)
{
    TRY(namespace_map_owner(jail->init, jail->owner, error));
    TRY(wire_send_packet(jail->channel_fd, slice_of("m"), WIRE_NO_FDS, error));
    if (jail->proxy != NULL) {
        TRY(egress_await_ready(jail->proxy, error));
        send(jail->channel_fd, "n", 1, MSG_NOSIGNAL); /* if it has failed, its report will say so */
    }
    struct init_report report;
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    if (read_report(jail, &report, &fds, error) != STATUS_OK) {
        return fail(error, STATUS_SYSTEM, "the sandbox died as it started; is `memory` too low?");
    }
    if (report.news != INIT_CONFINED) {
        return fail(error, STATUS_SYSTEM, "%s", report.cause.message);
    }
    jail->proc_fd = fd_take(&fds.items[0]);
    return STATUS_OK;
}

/* A Landlock rule does not reach a later mount on its own folder, only one beneath it. */
static const char *writable_folder(const struct sandbox_job *job, enum jail_timing timing)
{
    if (job->writes == SANDBOX_READ_ONLY) {
        return NULL;
    }
    return timing == JAIL_BEFORE_WORKSPACE ? "/" : SANDBOX_WORKSPACE;
}

/* A sandbox with a network makes no namespace for it, and inherits the supervisor's. */
static enum status enter_network(struct jail *jail, const struct sandbox_job *job,
                                 struct error *error)
{
    struct authority_certificate certificate;
    TRY(egress_enter(jail->proxy, &certificate, error));
    return rootfs_trust(job, &certificate, error);
}

enum status jail_launch(struct jail *jail, const struct sandbox_job *job, enum jail_timing timing,
                        struct error *error)
{
    AUTO_PROGRAM struct program program = {0};
    bool is_lasting = job->draft != NULL;
    TRY(is_lasting ? STATUS_OK : program_prepare(job, &jail->shared->bytecode, &program, error));
    TRY(cgroup_create(&jail->cgroup, &jail->shared->cgroups, &job->limits, error));
    CLEANUP(close_inner_ends)
    struct init_plan plan = {
        .filters = &jail->shared->filters,
        .cgroup = &jail->cgroup,
        .program = &program,
        .limits = job->limits,
        .owner = jail->owner,
        .has_network = jail->proxy != NULL,
        .writes_to_host = job->writes == SANDBOX_DIRECT || jail->has_layer_on_disk,
        .has_overlay = jail->has_overlay,
        .is_persistent = job->task == SANDBOX_CALL,
        .is_lasting = is_lasting,
        .writable = writable_folder(job, timing),
        .channel_fd = -1,
        .stdout_fd = -1,
        .stderr_fd = -1,
        .gate_fd = -1,
    };
    TRY(make_channel(&jail->channel_fd, &plan.channel_fd, error));
    TRY(jail_connect_program(jail, job->task, &plan.stdout_fd, &plan.stderr_fd, &plan.gate_fd,
                             error));
    TRY(plan.has_network ? enter_network(jail, job, error) : STATUS_OK);
    pid_t init = clone_into(cgroup_unified_fd(&jail->cgroup), plan.has_network);
    if (init < 0) {
        return fail_errno(error, "cannot make a user namespace and those within it");
    }
    if (init == 0) {
        fd_close(&jail->channel_fd);
        init_main(&plan);
    }
    jail->init = init;
    close_inner_ends(&plan);
    return await_confinement(jail, error);
}

enum status jail_announce(const struct jail *jail, const struct sandbox_job *job, pid_t program,
                          struct error *error)
{
    return question_line_announce(egress_line(jail->proxy), job, program == 0 ? -1 : jail->proc_fd,
                                  program, error);
}

void jail_open_gate(struct jail *jail)
{
    /* If Python has died, its report will say so. */
    if (jail->gate_fd >= 0) {
        TEMP_FAILURE_RETRY(write(jail->gate_fd, "g", 1));
        fd_close(&jail->gate_fd);
    }
}

void jail_command(const struct jail *jail, enum persistent_init_command command)
{
    send(jail->channel_fd, &(char){(char)command}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void jail_begin_call(const struct jail *jail)
{
    /* What an earlier call wrote there must not pass for the end of this one. */
    char stale = 0;
    while (recv(jail->gate_fd, &stale, 1, MSG_DONTWAIT) > 0) {
    }
    send(jail->gate_fd, "g", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    jail_command(jail, PERSISTENT_INIT_RESUME);
}

enum status jail_list_layers(const struct jail *jail, struct string_list *layers,
                             struct error *error)
{
    const struct cgroup *cgroup = &jail->cgroup;
    bool has_both = cgroup_does(cgroup, CGROUP_MEMORY) && cgroup_does(cgroup, CGROUP_PROCESSES);
    const struct {
        const char *name;
        bool is_on;
    } all[] = {
        {"namespaces", true},
        {"no_capabilities", true},
        {"no_new_privs", true},
        {"seccomp", true},
        {SANDBOX_LAYER_LANDLOCK, landlock_version() > 0},
        {SANDBOX_LAYER_CGROUP, has_both},
        {"rlimits", !has_both},
    };
    for (size_t index = 0; index < COUNT_OF(all); index++) {
        if (all[index].is_on) {
            TRY(string_list_add(layers, slice_of(all[index].name), error));
        }
    }
    return STATUS_OK;
}
