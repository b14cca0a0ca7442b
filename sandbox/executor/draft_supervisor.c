#include "sandbox/executor/draft_supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "sandbox/confine/confine.h"
#include "sandbox/draft/live/hosts.h"
#include "sandbox/draft/live/usage.h"
#include "sandbox/executor/draft_worker.h"
#include "sandbox/executor/messages.h"
#include "sandbox/ipc/wire.h"

#define TICK_MS 50

struct supervisor {
    struct draft_sandbox draft;
    struct draft_usage usage;
    int socket_fd;
    int child_signal_fd;
};

static _Noreturn void become_worker(const struct supervisor *supervisor, pid_t parent,
                                    struct draft_worker *worker, int job_fd)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(supervisor->socket_fd);
    close(supervisor->child_signal_fd);
    prctl(PR_SET_NAME, "assent-call");
    worker->pid = getpid();
    if (confine_die_with(parent)) {
        draft_worker_serve(&supervisor->draft, worker, job_fd);
    }
    _exit(EXIT_SUCCESS);
}

/* Without a worker, the closed socket tells the gateway. */
static void start_worker(struct supervisor *supervisor, int job_fd)
{
    struct draft_sandbox *draft = &supervisor->draft;
    struct draft_worker *worker = draft->board->workers;
    while (worker < draft->board->workers + INIT_MOST_CALLS && worker->pid != 0) {
        worker++;
    }
    if (worker == draft->board->workers + INIT_MOST_CALLS) {
        draft_sandbox_ask_end(draft, DRAFT_AT_LIMIT, MONITOR_PROCESSES);
        return;
    }
    worker->runs_code = false;
    worker->is_busy = true;
    pid_t parent = getpid();
    pid_t child = draft_sandbox_fork(draft);
    if (child == 0) {
        become_worker(supervisor, parent, worker, job_fd);
    }
    if (child < 0) {
        log_error("a draft's supervisor cannot fork: %s", strerror(errno));
        worker->is_busy = false;
    } else {
        worker->pid = child;
    }
}

/* A job that finds the draft past a limit is left to the next supervisor. */
static void take_job(struct supervisor *supervisor)
{
    struct error ignored;
    char byte = 0;
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    if (wire_receive_packet(supervisor->socket_fd, &byte, 1, &fds, &ignored) != STATUS_OK) {
        draft_sandbox_ask_end(&supervisor->draft, DRAFT_STOPPED, MONITOR_NO_LIMIT);
        return;
    }
    draft_usage_check_for_job(&supervisor->usage, &supervisor->draft);
    if (supervisor->draft.board->end == DRAFT_LIVES) {
        start_worker(supervisor, fds.items[0]);
    }
}

/* One by one, since the jail and the proxy are children too. */
static void reap_workers(const struct draft_sandbox *draft, int options)
{
    struct draft_board *board = draft->board;
    for (struct draft_worker *worker = board->workers; worker < board->workers + INIT_MOST_CALLS;
         worker++) {
        pid_t pid = worker->pid;
        if (pid != 0 && TEMP_FAILURE_RETRY(waitpid(pid, NULL, options)) != 0) {
            program_remove_files(pid);
            atomic_compare_exchange_strong(&board->paused_by, &pid, 0);
            worker->is_busy = false;
            worker->pid = 0;
        }
    }
}

static bool has_busy_worker(const struct draft_board *board)
{
    for (size_t at = 0; at < INIT_MOST_CALLS; at++) {
        if (board->workers[at].is_busy) {
            return true;
        }
    }
    return false;
}

/* Gives the time until the next look is due. */
static int64_t look_after(struct supervisor *supervisor)
{
    struct draft_sandbox *draft = &supervisor->draft;
    bool is_busy = has_busy_worker(draft->board);
    draft_usage_check(&supervisor->usage, draft);
    draft_sandbox_note_processes(draft);
    draft_hosts_keep(draft->notes.text, draft->jail.proxy, &draft->paths.job.scrubber);
    int64_t idle_ms = draft->paths.job.limits.idle_ms;
    int64_t left_ms = draft->board->last_call_ms + (idle_ms > SECOND_MS ? idle_ms : SECOND_MS) -
                      clock_steady_ms();
    if (!is_busy && left_ms <= 0) {
        draft_sandbox_ask_end(draft, DRAFT_IDLE, MONITOR_NO_LIMIT);
    }
    return is_busy || draft->board->has_processes ? TICK_MS : left_ms;
}

static void serve_jobs(struct supervisor *supervisor)
{
    struct draft_sandbox *draft = &supervisor->draft;
    struct pollfd watched[] = {
        {.fd = supervisor->socket_fd, .events = POLLIN | POLLRDHUP},
        {.fd = draft->has_jail ? draft->jail.channel_fd : -1, .events = POLLIN},
        {.fd = supervisor->child_signal_fd, .events = POLLIN},
    };
    int64_t due_ms = clock_steady_ms() + TICK_MS;
    while (draft->board->end == DRAFT_LIVES) {
        int64_t wait_ms = due_ms - clock_steady_ms();
        wait_ms = wait_ms < 0 ? 0 : wait_ms;
        if (poll(watched, COUNT_OF(watched), (int)(wait_ms < DAY_MS ? wait_ms : DAY_MS)) < 0) {
            continue;
        }
        struct signalfd_siginfo ignored;
        if (watched[2].revents != 0 && read(watched[2].fd, &ignored, sizeof ignored) > 0) {
            reap_workers(draft, WNOHANG);
        }
        if ((watched[0].revents & ~POLLIN) != 0) {
            draft_sandbox_ask_end(draft, DRAFT_STOPPED, MONITOR_NO_LIMIT);
        } else if (watched[1].revents != 0) {
            draft_usage_check(&supervisor->usage, draft);
            draft_sandbox_ask_end(draft, DRAFT_BROKEN, MONITOR_NO_LIMIT);
        } else if (watched[0].revents != 0) {
            take_job(supervisor);
        }
        int64_t now_ms = clock_steady_ms();
        if (now_ms >= due_ms) {
            due_ms = now_ms + look_after(supervisor);
        } else if (due_ms > now_ms + TICK_MS) {
            due_ms = now_ms + TICK_MS; /* whatever woke us may have started a process */
        }
    }
}

/* Closing the sockets of those that have come sends their jobs on to the next supervisor. */
static void refuse_jobs(int socket_fd)
{
    shutdown(socket_fd, SHUT_RD);
    for (enum status status = STATUS_OK; status == STATUS_OK;) {
        struct error ignored;
        char byte = 0;
        AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
        status = wire_receive_packet(socket_fd, &byte, 1, &fds, &ignored);
    }
}

void draft_supervisor_serve(const struct shared_setup *shared, int socket_fd)
{
    struct error error;
    struct supervisor supervisor = {.socket_fd = socket_fd};
    AUTO_JOB_MESSAGE struct job_message shape = {0};
    prctl(PR_SET_NAME, "assent-draft");
    /* Of two that are started at once, one is sent nothing. */
    if (job_socket_receive(socket_fd, &shape, &error) != STATUS_OK) {
        return;
    }
    if (draft_sandbox_open(&supervisor.draft, shared, &shape.job, &shape.options, socket_fd,
                           &error) != STATUS_OK) {
        log_error("a draft's supervisor: %s", error.message);
        return;
    }
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, NULL);
    supervisor.child_signal_fd = signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK);
    if (supervisor.child_signal_fd >= 0) {
        serve_jobs(&supervisor);
    }
    refuse_jobs(socket_fd);
    draft_sandbox_end_processes(&supervisor.draft);
    reap_workers(&supervisor.draft, 0);
    draft_sandbox_close(&supervisor.draft);
}
