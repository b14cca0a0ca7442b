#include "sandbox/jail/lasting_init.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "sandbox/confine/procfs.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/persistent_init.h"
#include "sandbox/jail/renames.h"

/*
 * A call's processes are known by their limit on file locks, which the kernel no longer enforces.
 * Unlike a process group or a session, it stays with a daemon. Each call has a lower one than the
 * last. Code that changes it only outlives its own timeout, as it may anyway by returning early.
 */
#define MARK RLIMIT_LOCKS

/* A call that forks faster than it is listed is left to the limits of the whole draft. */
#define MOST_KILLING_ROUNDS 100

enum {
    WATCHED_CHANNEL,
    WATCHED_CHILDREN,
    WATCHED_RENAMES,
    WATCHED_CALLS,
};

struct call {
    int channel_fd; /* -1: the place is free */
    pid_t program;  /* 0 once it has ended */
    rlim_t mark;
    bool is_killed;
};

struct lasting_init {
    const struct init_plan *plan;
    rlim_t last_mark;
    struct call calls[INIT_MOST_CALLS];
};

static void report(int channel_fd, const struct init_report *news)
{
    send(channel_fd, news, sizeof *news, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static uint64_t newest_pid(void)
{
    struct procfs_text load;
    procfs_read(AT_FDCWD, "/proc/loadavg", &load);
    const char *last = strrchr(load.text, ' ');
    return last == NULL ? 0 : strtoull(last, NULL, 10);
}

/* Gives the sum of the ids of those that it found. */
static uint64_t signal_call(const struct call *call, int signal_number)
{
    uint64_t sum = 0;
    AUTO_LISTING DIR *listing = procfs_list(AT_FDCWD, "/proc");
    for (struct dirent *entry = NULL; listing != NULL && (entry = readdir(listing)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct rlimit limit;
        if (pid > 1 && (pid == call->program ||
                        (prlimit(pid, MARK, NULL, &limit) == 0 && limit.rlim_max == call->mark))) {
            kill(pid, signal_number);
            sum += (uint64_t)pid;
        }
    }
    return sum;
}

static void kill_call(struct call *call)
{
    uint64_t before = 0;
    for (int round = 0; round < MOST_KILLING_ROUNDS; round++) {
        uint64_t after = signal_call(call, SIGKILL) + (newest_pid() << 32);
        if (after == before) {
            break;
        }
        before = after;
    }
    call->is_killed = true;
}

/* Returns only on failure. */
static enum status become_program(const struct init_plan *shared, rlim_t mark, int *stream_fd,
                                  struct error *error)
{
    char byte = 0;
    AUTO_WIRE_FDS struct wire_fds output = WIRE_NO_FDS;
    AUTO_WIRE_FDS struct wire_fds gate = WIRE_NO_FDS;
    AUTO_JSON json_t *message = NULL;
    AUTO_PROGRAM struct program program = {0};
    TRY(wire_receive_packet(*stream_fd, &byte, 1, &output, error));
    TRY(wire_receive_packet(*stream_fd, &byte, 1, &gate, error));
    TRY(wire_receive(*stream_fd, WIRE_JOB_LIMIT, &message, error));
    TRY(json_to_strings(json_object_get(message, "arguments"), &program.arguments, error));
    TRY(json_to_strings(json_object_get(message, "environment"), &program.environment, error));
    program.folder = strdup(json_get_slice(message, "folder").data);
    if (program.folder == NULL) {
        return fail_memory(error);
    }
    sigset_t none;
    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) != 0 ||
        setrlimit(MARK, &(struct rlimit){mark, mark}) != 0) {
        return fail_errno(error, "cannot set the call's processes apart");
    }
    struct init_plan plan = *shared;
    plan.program = &program;
    plan.limits.disk_bytes = json_get_integer(message, "file_bytes");
    plan.channel_fd = *stream_fd;
    plan.stdout_fd = fd_take(&output.items[0]);
    plan.stderr_fd = fd_take(&output.items[1]);
    plan.gate_fd = fd_take(&gate.items[0]);
    return init_become_program(&plan, stream_fd, error);
}

static void start_call(struct lasting_init *init, struct wire_fds *fds)
{
    struct call *call = init->calls;
    while (call < init->calls + INIT_MOST_CALLS && call->channel_fd >= 0) {
        call++;
    }
    struct init_report news = {.news = INIT_FAILED};
    errno = EAGAIN;
    init->last_mark--;
    pid_t program = call < init->calls + INIT_MOST_CALLS ? fork() : -1;
    if (program == 0) {
        int stream_fd = fds->items[1];
        if (become_program(init->plan, init->last_mark, &stream_fd, &news.cause) != STATUS_OK) {
            report(stream_fd, &news);
        }
        _exit(EXIT_FAILURE);
    }
    if (program < 0) {
        news.news = errno == EAGAIN ? INIT_FULL : INIT_FAILED;
        error_set_errno(&news.cause, "cannot start the program");
        report(fds->items[0], &news);
        return;
    }
    *call = (struct call){fd_take(&fds->items[0]), program, init->last_mark, false};
    report(call->channel_fd, &(struct init_report){.news = INIT_STARTED, .program = program});
}

/* False if no more can be taken. */
static bool take_request(struct lasting_init *init, int channel_fd)
{
    struct error ignored;
    struct stat about;
    char request = 0;
    AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
    if (wire_receive_packet(channel_fd, &request, 1, &fds, &ignored) != STATUS_OK) {
        return false;
    }
    if (request == LASTING_START) {
        start_call(init, &fds);
        return true;
    }
    if (stat("/proc/self/ns/pid", &about) != 0) {
        return false;
    }
    const struct lasting_census census = {about.st_ino, newest_pid()};
    if (census.newest_pid == 0) {
        return false; /* ending the sandbox holds its processes still too */
    }
    send(fds.items[0], &census, sizeof census, MSG_NOSIGNAL | MSG_DONTWAIT);
    return true;
}

static void take_command(struct lasting_init *init, struct call *call)
{
    char command = 0;
    bool is_over = read(call->channel_fd, &command, 1) != 1;
    if (call->program == 0) {
        if (is_over) {
            fd_close(&call->channel_fd);
        }
    } else if (is_over) {
        kill_call(call);
    } else if (command == PERSISTENT_INIT_INTERRUPT) {
        signal_call(call, SIGINT);
    } else if (command == PERSISTENT_INIT_PAUSE) {
        call->mark = --init->last_mark;
        prlimit(call->program, MARK, &(struct rlimit){call->mark, call->mark}, NULL);
        report(call->channel_fd, &(struct init_report){.news = INIT_PAUSED});
    }
}

static void reap_children(struct lasting_init *init, int news_fd)
{
    struct signalfd_siginfo ignored;
    while (read(news_fd, &ignored, sizeof ignored) > 0) {
    }
    int how = 0;
    for (pid_t child = 0; (child = waitpid(-1, &how, WNOHANG)) > 0;) {
        for (struct call *call = init->calls; call < init->calls + INIT_MOST_CALLS; call++) {
            if (call->program != child) {
                continue;
            }
            call->program = 0;
            if (call->is_killed) {
                fd_close(&call->channel_fd);
            } else {
                report(call->channel_fd,
                       &(struct init_report){.news = INIT_ENDED, .wait_status = how});
            }
        }
    }
}

void lasting_init_serve(const struct init_plan *plan, int channel_fd, int renames_fd)
{
    struct rlimit own;
    sigset_t child_news;
    sigemptyset(&child_news);
    sigaddset(&child_news, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_news, NULL);
    AUTO_CLOSE int news_fd = signalfd(-1, &child_news, SFD_CLOEXEC | SFD_NONBLOCK);
    if (news_fd < 0 || getrlimit(MARK, &own) != 0) {
        return;
    }
    struct lasting_init init = {.plan = plan, .last_mark = own.rlim_max};
    for (size_t at = 0; at < INIT_MOST_CALLS; at++) {
        init.calls[at].channel_fd = -1;
    }
    struct pollfd watched[WATCHED_CALLS + INIT_MOST_CALLS] = {
        [WATCHED_CHANNEL] = {.fd = channel_fd, .events = POLLIN},
        [WATCHED_CHILDREN] = {.fd = news_fd, .events = POLLIN},
        [WATCHED_RENAMES] = {.fd = renames_fd, .events = POLLIN},
    };
    /* A signal can interrupt a rename until it is taken up here, so the way to it is kept short. */
    do {
        size_t count = 0;
        for (size_t at = 0; at < INIT_MOST_CALLS; at++) {
            const struct call *call = &init.calls[at];
            watched[WATCHED_CALLS + at] =
                (struct pollfd){.fd = call->is_killed ? -1 : call->channel_fd, .events = POLLIN};
            count = call->channel_fd >= 0 ? at + 1 : count;
        }
        if (TEMP_FAILURE_RETRY(poll(watched, WATCHED_CALLS + count, -1)) < 0) {
            return;
        }
        if (watched[WATCHED_RENAMES].revents != 0) {
            renames_serve(renames_fd);
        }
        if (watched[WATCHED_CHILDREN].revents != 0) {
            reap_children(&init, news_fd);
        }
        for (size_t at = 0; at < count; at++) {
            if (watched[WATCHED_CALLS + at].revents != 0) {
                take_command(&init, &init.calls[at]);
            }
        }
    } while (watched[WATCHED_CHANNEL].revents == 0 || take_request(&init, channel_fd));
}
