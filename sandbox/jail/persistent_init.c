#include "sandbox/jail/persistent_init.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "sandbox/confine/procfs.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/init.h"

struct persistent_init {
    pid_t program;
    int channel_fd;
    enum {
        RUNNING,
        PAUSING,
        PAUSED,
        OVER
    } phase;
    bool is_stopped;
    int wait_status;
};

/* Kills every other process that /proc lists, and gives a sum of their ids and the newest id. */
static uint64_t kill_listed(pid_t program)
{
    struct procfs_text load;
    AUTO_LISTING DIR *listing = procfs_list(AT_FDCWD, "/proc");
    if (listing == NULL || !procfs_read(AT_FDCWD, "/proc/loadavg", &load)) {
        _exit(EXIT_FAILURE);
    }
    const char *newest = strrchr(load.text, ' ');
    uint64_t sum = newest == NULL ? 0 : strtoull(newest, NULL, 10) << 32;
    for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        uint64_t pid = 0;
        if (slice_to_unsigned(slice_of(entry->d_name), INT32_MAX, &pid) && pid > 1 &&
            (pid_t)pid != program) {
            kill((pid_t)pid, SIGKILL);
            sum += pid;
        }
    }
    return sum;
}

/* A process can fork faster than it is listed, so this goes on until two rounds are alike. */
static void kill_others(pid_t program)
{
    uint64_t before = 0;
    uint64_t after = kill_listed(program);
    do {
        before = after;
        after = kill_listed(program);
    } while (after != before);
}

static void reap_children(struct persistent_init *init)
{
    int how = 0;
    pid_t child = 0;
    while (init->phase != OVER &&
           (child = waitpid(-1, &how, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
        if (child != init->program) {
            continue;
        }
        init->is_stopped = WIFSTOPPED(how);
        if (WIFEXITED(how) || WIFSIGNALED(how)) {
            init->wait_status = how;
            init->phase = OVER;
        } else if (init->phase == PAUSED) {
            init->phase = OVER;
        }
    }
}

static void go_on_pausing(struct persistent_init *init)
{
    if (!init->is_stopped) {
        kill(-1, SIGSTOP);
        return;
    }
    kill_others(init->program);
    struct error ignored;
    const struct init_report news = {.news = INIT_PAUSED};
    enum status status =
        wire_send_packet(init->channel_fd, slice_make(&news, sizeof news), WIRE_NO_FDS, &ignored);
    init->phase = status == STATUS_OK ? PAUSED : OVER;
}

static void take_command(struct persistent_init *init)
{
    char command = 0;
    if (read(init->channel_fd, &command, 1) != 1) {
        init->phase = OVER;
    } else if (command == PERSISTENT_INIT_PAUSE) {
        init->phase = PAUSING;
    } else if (command == PERSISTENT_INIT_RESUME) {
        init->phase = RUNNING;
        init->is_stopped = false;
        kill(init->program, SIGCONT);
    } else if (command == PERSISTENT_INIT_INTERRUPT) {
        kill(-1, SIGINT);
    }
}

int persistent_init_serve(pid_t program, int channel_fd)
{
    struct persistent_init init = {program, channel_fd, RUNNING, .wait_status = SIGKILL};
    sigset_t child_news;
    sigemptyset(&child_news);
    sigaddset(&child_news, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_news, NULL);
    AUTO_CLOSE int news_fd = signalfd(-1, &child_news, SFD_CLOEXEC | SFD_NONBLOCK);
    struct pollfd watched[] = {{.fd = channel_fd, .events = POLLIN},
                               {.fd = news_fd, .events = POLLIN}};
    while (news_fd >= 0) {
        struct signalfd_siginfo ignored;
        while (read(news_fd, &ignored, sizeof ignored) > 0) {
        }
        reap_children(&init);
        if (watched[0].revents != 0 && init.phase != OVER) {
            take_command(&init);
        }
        if (init.phase == PAUSING) {
            go_on_pausing(&init);
        }
        if (init.phase == OVER || TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) < 0) {
            break;
        }
    }
    return init.wait_status;
}
