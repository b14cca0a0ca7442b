/* The executor process: forks a supervisor for each socket that the gateway sends. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/log.h"
#include "sandbox/confine/confine.h"
#include "sandbox/egress/question/question_line.h"
#include "sandbox/executor/draft_supervisor.h"
#include "sandbox/executor/messages.h"
#include "sandbox/executor/supervisor.h"
#include "sandbox/ipc/wire.h"

struct executor {
    struct shared_setup shared;
    int child_signal_fd;
    pid_t *supervisors;
    size_t supervisor_count;
};

static enum status executor_open(struct executor *executor, struct error *error)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(022);
    /* As a subreaper it inherits the sandbox of a killed supervisor, and so learns of its end. */
    if (prctl(PR_SET_NAME, "assent-executor") != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        fcntl(QUESTION_ANNOUNCEMENTS_FD, F_SETFD, FD_CLOEXEC) != 0 || chdir("/") != 0 ||
        sigprocmask(SIG_BLOCK, &child_ended, NULL) != 0) {
        return fail_errno(error, "cannot set itself up");
    }
    executor->child_signal_fd = signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK);
    if (executor->child_signal_fd < 0) {
        return fail_errno(error, "cannot watch its children");
    }
    TRY(seccomp_filters_compile(&executor->shared.filters, error));
    executor->shared.executor = getpid();
    cgroup_tree_open(&executor->shared.cgroups);
    return STATUS_OK;
}

static _Noreturn void become_supervisor(struct executor *executor, char purpose, int socket_fd)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(EXECUTOR_CONTROL_FD);
    close(executor->child_signal_fd);
    prctl(PR_SET_NAME, "assent-job");
    if (!confine_die_with(executor->shared.executor)) {
        _exit(EXIT_FAILURE);
    }
    if (purpose == PURPOSE_DRAFT) {
        draft_supervisor_serve(&executor->shared, socket_fd);
    } else {
        supervisor_serve(&executor->shared, socket_fd, purpose == PURPOSE_SPARE);
    }
    _exit(EXIT_SUCCESS);
}

/* False once the gateway has gone. If the fork fails, the closed socket tells the gateway. */
static bool accept_socket(struct executor *executor)
{
    struct error error;
    char purpose = 0;
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    enum status status = wire_receive_packet(EXECUTOR_CONTROL_FD, &purpose, 1, &fds, &error);
    if (status != STATUS_OK || fds.items[0] < 0 || purpose == PURPOSE_ECHO) {
        return status != STATUS_UNAVAILABLE;
    }
    if (purpose == PURPOSE_SPARE) {
        bytecode_make(&executor->shared.bytecode);
    }
    size_t free_place = 0;
    while (free_place < executor->supervisor_count && executor->supervisors[free_place] != 0) {
        free_place++;
    }
    pid_t *place = free_place < executor->supervisor_count
                       ? &executor->supervisors[free_place]
                       : LIST_PUSH(executor->supervisors, executor->supervisor_count);
    pid_t pid = place == NULL ? -1 : fork();
    if (pid == 0) {
        become_supervisor(executor, purpose, fds.items[0]);
    } else if (pid > 0) {
        *place = pid;
    } else {
        log_error("the executor cannot fork: %s", strerror(errno));
    }
    return true;
}

static void reap_children(struct executor *executor)
{
    struct signalfd_siginfo ignored;
    while (read(executor->child_signal_fd, &ignored, sizeof ignored) > 0) {
    }
    bool left_something = false;
    int how = 0;
    for (pid_t pid = waitpid(-1, &how, WNOHANG); pid > 0; pid = waitpid(-1, &how, WNOHANG)) {
        bool was_supervisor = false;
        for (size_t index = 0; index < executor->supervisor_count; index++) {
            if (executor->supervisors[index] == pid) {
                executor->supervisors[index] = 0;
                was_supervisor = true;
            }
        }
        left_something |= how != 0 || !was_supervisor;
    }
    if (left_something) {
        cgroup_tree_sweep(&executor->shared.cgroups);
    }
}

static void serve_gateway(struct executor *executor)
{
    struct pollfd watched[] = {{.fd = EXECUTOR_CONTROL_FD, .events = POLLIN},
                               {.fd = executor->child_signal_fd, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0) {
        if (watched[1].revents != 0) {
            reap_children(executor);
        }
        if (watched[0].revents != 0 && !accept_socket(executor)) {
            return;
        }
    }
}

/* Each sandbox dies with its supervisor. They are waited for only so that their cgroups can go. */
static void end_supervisors(const struct executor *executor)
{
    for (size_t index = 0; index < executor->supervisor_count; index++) {
        if (executor->supervisors[index] != 0) {
            kill(executor->supervisors[index], SIGKILL);
        }
    }
    while (TEMP_FAILURE_RETRY(wait(NULL)) > 0) {
    }
}

int sandbox_executor_main(void)
{
    struct stat about;
    if (fstat(EXECUTOR_CONTROL_FD, &about) != 0 || !S_ISSOCK(about.st_mode)) {
        log_error("only the gateway starts the executor");
        return 2;
    }
    struct error error;
    struct executor executor = {.child_signal_fd = -1};
    enum status status = executor_open(&executor, &error);
    if (status == STATUS_OK) {
        serve_gateway(&executor);
        end_supervisors(&executor);
        cgroup_tree_close(&executor.shared.cgroups);
    } else {
        log_error("the executor: %s", error.message);
    }
    seccomp_filters_release(&executor.shared.filters);
    fd_close(&executor.child_signal_fd);
    free(executor.supervisors);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
