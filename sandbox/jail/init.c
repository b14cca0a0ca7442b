#include "sandbox/jail/init.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/confine/confine.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/lasting_init.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/jail/persistent_init.h"
#include "sandbox/jail/renames.h"

#define OPEN_FILES_LIMIT 4096

#define CHANNEL_FD (PROGRAM_GATE_FD + 1)

/* With the standard three, the descriptors that are left once all others are closed. */
static const int KEPT_FDS[] = {PROGRAM_GATE_FD, CHANNEL_FD};

/* These tell of the host, whichever namespace reads them. */
static const char *const COVERED[] = {"proc/cmdline", "proc/keys"};

/* Leaves the process standing in what is to be its root. */
static enum status finish_root(struct error *error)
{
    if (mount(ROOTFS, ROOTFS, NULL, MS_BIND | MS_REC, NULL) != 0 || chdir(ROOTFS) != 0) {
        return fail_errno(error, "cannot take the new root");
    }
    /* The kernel allows this only while the host's /proc is still in sight, and unmasked. */
    if (mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_RDONLY, NULL) != 0) {
        return fail_errno(error, "cannot mount /proc");
    }
    for (size_t index = 0; index < COUNT_OF(COVERED); index++) {
        if (mount("dev/null", COVERED[index], NULL, MS_BIND, NULL) != 0 && errno != ENOENT) {
            return fail_errno(error, "cannot cover /%s", COVERED[index]);
        }
    }
    return STATUS_OK;
}

static enum status raise_loopback(struct error *error)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) != 0) {
        return fail_errno(error, "cannot bring up the loopback interface");
    }
    /* The setting is this network's own. Without it, code can still use the ports from 1024 on. */
    procfs_write(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    return STATUS_OK;
}

/* Puts the standard three, the gate and the channel in that order. */
static enum status arrange_descriptors(const struct init_plan *plan, int *channel_fd,
                                       struct error *error)
{
    int nothing = open("dev/null", O_RDONLY);
    int wanted[] = {nothing, plan->stdout_fd, plan->stderr_fd,
                    plan->gate_fd < 0 ? nothing : plan->gate_fd, plan->channel_fd};
    for (size_t index = 0; index < COUNT_OF(wanted); index++) {
        wanted[index] = fcntl(wanted[index], F_DUPFD, CHANNEL_FD + 1);
        if (wanted[index] < 0) {
            return fail_errno(error, "cannot copy a descriptor");
        }
    }
    *channel_fd = wanted[CHANNEL_FD];
    for (int fd = 0; fd <= CHANNEL_FD; fd++) {
        bool is_ours = fd == CHANNEL_FD || (fd == PROGRAM_GATE_FD && plan->gate_fd < 0);
        if (dup3(wanted[fd], fd, is_ours ? O_CLOEXEC : 0) < 0) {
            return fail_errno(error, "cannot move a descriptor");
        }
    }
    *channel_fd = CHANNEL_FD;
    return STATUS_OK;
}

static enum status report(int channel_fd, const struct init_report *news, struct wire_fds fds)
{
    struct error ignored;
    return wire_send_packet(channel_fd, slice_make(news, sizeof *news), fds, &ignored);
}

/*
 * Among the descriptors that this closes is our copy of the supervisor's end of the channel, so
 * that the supervisor's death shows.
 */
static enum status confine_init(const struct init_plan *plan, struct error *error)
{
    const struct confinement confinement = {
        .parent = 0,
        .kept_fds = KEPT_FDS,
        .kept_fd_count = COUNT_OF(KEPT_FDS),
        .root = ".",
        .user = plan->owner,
        .seccomp_filters = {plan->writes_to_host ? &plan->filters->direct_writes : NULL,
                            &plan->filters->sandbox},
    };
    return confine_self(&confinement, error);
}

static enum status set_up(const struct init_plan *plan, int *channel_fd, struct error *error)
{
    TRY(cgroup_join(plan->cgroup, error));
    /* When memory runs short, on the host too, the kernel picks sandboxes before the gateway. */
    if (!procfs_write(AT_FDCWD, "/proc/self/oom_score_adj", "1000") && errno != EACCES) {
        return fail_errno(error, "cannot set the order of eviction");
    }
    TRY(finish_root(error));
    if (unshare(CLONE_NEWCGROUP) != 0 || sethostname(ROOTFS_USER, strlen(ROOTFS_USER)) != 0 ||
        setsid() < 0 || prctl(PR_SET_NAME, "assent-sandbox") != 0) {
        return fail_errno(error, "cannot part from the host");
    }
    TRY(plan->has_network ? STATUS_OK : raise_loopback(error));
    TRY(arrange_descriptors(plan, channel_fd, error));
    TRY(confine_init(plan, error));

    AUTO_WIRE_FDS struct wire_fds fds = {{open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC), -1}};
    if (fds.items[0] < 0) {
        return fail_errno(error, "cannot open /proc");
    }
    /* This also fails if the supervisor died before our death was tied to its own. */
    return report(*channel_fd, &(struct init_report){.news = INIT_CONFINED}, fds);
}

/*
 * No rlimit stands in for `memory`: they count what is only reserved, and Java and the sanitizers
 * reserve far more than they use. RLIMIT_CPU lies a little past the limit that the supervisor
 * keeps, for processes that it fails to count; but it would add up the calls of a persistent
 * program.
 */
static void add_limits(const struct init_plan *plan, struct confinement *confinement)
{
    const struct sandbox_limits *limits = &plan->limits;
    bool is_single = !plan->is_persistent && !plan->is_lasting;
    const struct {
        bool applies;
        struct resource_limit limit;
    } all[CONFINE_MOST_LIMITS] = {
        {true, {RLIMIT_CORE, 0}},
        {true, {RLIMIT_NOFILE, OPEN_FILES_LIMIT}},
        {true, {RLIMIT_RTPRIO, 0}},
        {true, {RLIMIT_NICE, 0}},
        {plan->writes_to_host, {RLIMIT_FSIZE, limits->disk_bytes}},
        {limits->cpu_ms != 0 && is_single, {RLIMIT_CPU, limits->cpu_ms / SECOND_MS + 2}},
        {!cgroup_does(plan->cgroup, CGROUP_PROCESSES), {RLIMIT_NPROC, limits->processes + 1}},
    };
    for (size_t index = 0; index < COUNT_OF(all); index++) {
        if (all[index].applies) {
            confinement->limits[confinement->limit_count++] = all[index].limit;
        }
    }
}

/* Landlock and the limits start here, so that the first process lies outside them. */
static enum status confine_program(const struct init_plan *plan, struct error *error)
{
    const struct landlock_rule rules[] = {
        {"/", LANDLOCK_ALLOW_READ},          {"/dev", LANDLOCK_ALLOW_DEVICES},
        {"/tmp", LANDLOCK_ALLOW_WRITE},      {"/dev/shm", LANDLOCK_ALLOW_WRITE},
        {ROOTFS_HOME, LANDLOCK_ALLOW_WRITE}, {plan->writable, LANDLOCK_ALLOW_WRITE},
    };
    struct confinement confinement = {
        .parent = 1,
        .kept_fds = KEPT_FDS,
        .kept_fd_count = COUNT_OF(KEPT_FDS),
        .keeps_user = true,
        .landlock_rules = rules,
        .landlock_rule_count = COUNT_OF(rules),
        .reaches_siblings = plan->is_lasting,
    };
    add_limits(plan, &confinement);
    return confine_self(&confinement, error);
}

static char **null_terminated(const struct string_list *list)
{
    char **items = calloc(list->count + 1, sizeof *items);
    return items == NULL ? NULL : memcpy(items, list->items, list->count * sizeof *items);
}

/* Returns only on failure. */
static enum status execute(const struct init_plan *plan, struct error *error)
{
    const struct program *program = plan->program;
    AUTO_FREE char **arguments = null_terminated(&program->arguments);
    AUTO_FREE char **environment = null_terminated(&program->environment);
    if (arguments == NULL || environment == NULL) {
        return fail_memory(error);
    }
    if (chdir(program->folder) != 0) {
        /* A wrong `cwd` is the agent's mistake, and reads as a failed `cd` does. */
        dprintf(STDERR_FILENO, "cannot enter %s: %s\n", program->folder, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    /* A group of its own, so that `kill 0` and job control mean what they do in a terminal. */
    if (setpgid(0, 0) != 0) {
        return fail_errno(error, "cannot make a process group");
    }
    TRY(confine_program(plan, error));
    execve(arguments[0], arguments, environment);
    return fail_errno(error, "cannot start %s", arguments[0]);
}

enum status init_become_program(const struct init_plan *plan, int *channel_fd, struct error *error)
{
    TRY(arrange_descriptors(plan, channel_fd, error));
    return execute(plan, error);
}

/* Reaps orphans too. No signal from within the sandbox can harm its first process. */
static int await_program(pid_t program, int renames_fd)
{
    sigset_t child_news;
    sigemptyset(&child_news);
    sigaddset(&child_news, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_news, NULL);
    AUTO_CLOSE int news_fd = signalfd(-1, &child_news, SFD_CLOEXEC | SFD_NONBLOCK);
    struct pollfd watched[] = {{.fd = renames_fd, .events = POLLIN},
                               {.fd = news_fd, .events = POLLIN}};
    while (news_fd >= 0) {
        int wait_status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
            if (ended == program) {
                return wait_status;
            }
        }
        struct signalfd_siginfo ignored;
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) < 0 ||
            (watched[1].revents != 0 && read(news_fd, &ignored, sizeof ignored) < 0)) {
            break;
        }
        if (watched[0].revents != 0) {
            renames_serve(renames_fd);
        }
    }
    _exit(EXIT_FAILURE);
}

static enum status run_program(const struct init_plan *plan, int *wait_status, struct error *error)
{
    int renames_fd = -1; /* closed by our exit; in the program's process, by its confinement */
    TRY(plan->has_overlay ? renames_watch(plan->filters, &renames_fd, error) : STATUS_OK);
    if (plan->is_lasting) {
        lasting_init_serve(plan, CHANNEL_FD, renames_fd);
        _exit(EXIT_FAILURE);
    }
    pid_t program = fork();
    if (program < 0) {
        return fail_errno(error, "cannot start the program");
    }
    if (program == 0) {
        return execute(plan, error);
    }
    close_range(0, PROGRAM_GATE_FD, 0);
    *wait_status = plan->is_persistent ? persistent_init_serve(program, CHANNEL_FD)
                                       : await_program(program, renames_fd);
    return STATUS_OK;
}

_Noreturn void init_main(const struct init_plan *plan)
{
    char mapped = 0;
    if (!confine_die_with(0) || read(plan->channel_fd, &mapped, 1) != 1) {
        _exit(EXIT_FAILURE);
    }
    int channel_fd = plan->channel_fd;
    struct init_report news = {.news = INIT_FAILED};
    enum status status = set_up(plan, &channel_fd, &news.cause);
    /* After a failure too: were it left unread, the supervisor would get a reset for the report. */
    char ready = 0;
    if (plan->has_network && read(channel_fd, &ready, 1) != 1) {
        _exit(EXIT_FAILURE);
    }
    if (status == STATUS_OK && run_program(plan, &news.wait_status, &news.cause) == STATUS_OK) {
        news.news = INIT_ENDED;
    }
    _exit(report(channel_fd, &news, WIRE_NO_FDS) == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE);
}
