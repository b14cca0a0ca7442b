#include "sandbox/jail/monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/jail/limits/deleted_files.h"
#include "sandbox/jail/limits/usage_poll.h"
#include "sandbox/jail/mount/rootfs.h"

#define TICK_MS 25
#define SIGNAL_EXIT_BASE 128
#define INTERRUPT_GRACE_MS (2 * SECOND_MS)
#define PAUSE_WITHIN_MS (10 * SECOND_MS)

/* Enough to empty the largest pipe. In a draft, a background process may go on filling it. */
#define MOST_LAST_READS 17

/* A walk of the workspace is followed by a rest this many times as long. */
#define WALK_REST 4

static const char *const LIMIT_NAMES[] = {
    [MONITOR_NO_LIMIT] = NULL,         [MONITOR_TIMEOUT] = "timeout", [MONITOR_CPU] = "cpu",
    [MONITOR_MEMORY] = "memory",       [MONITOR_DISK] = "disk",       [MONITOR_OUTPUT] = "output",
    [MONITOR_PROCESSES] = "processes",
};

/*
 * The kernel keeps no count of what an rlimit or a full file system refused. So when a run fails,
 * its last words name the limit. Code can fake them, and gains nothing by it.
 */
static const struct {
    enum monitor_limit limit;
    const char *words;
} LAST_WORDS[] = {
    {MONITOR_DISK, "No space left on device"},
    {MONITOR_DISK, "File too large"},
    {MONITOR_DISK, "File size limit exceeded"},
    {MONITOR_PROCESSES, "Resource temporarily unavailable"},
    {MONITOR_PROCESSES, "can't start new thread"},
};

struct monitor monitor_start(const struct sandbox_job *job, const char *disk_folder)
{
    struct monitor monitor = {
        .job = job,
        .disk_folder = disk_folder,
        .started_ms = clock_steady_ms(),
        .ticked_ms = clock_steady_ms(),
        .out = capture_make((size_t)job->limits.output_bytes, &job->scrubber),
        .err = capture_make((size_t)job->limits.output_bytes, &job->scrubber),
    };
    if (disk_folder != NULL) {
        clock_gettime(CLOCK_REALTIME_COARSE, &monitor.started); /* the clock that stamps files */
        monitor.disk_used_at_start = usage_of_file_system(disk_folder);
    }
    return monitor;
}

void monitor_release(struct monitor *monitor)
{
    capture_release(&monitor->out);
    capture_release(&monitor->err);
}

static void note(struct monitor *monitor, enum monitor_limit limit)
{
    monitor->limit = monitor->limit == MONITOR_NO_LIMIT ? limit : monitor->limit;
}

static bool was_stopped(const struct monitor *monitor)
{
    return monitor->stopped_for != MONITOR_NO_LIMIT;
}

void monitor_stop_for(struct monitor *monitor, enum monitor_limit limit)
{
    note(monitor, limit);
    monitor->stopped_for = was_stopped(monitor) ? monitor->stopped_for : limit;
    monitor->must_die |= limit == MONITOR_MEMORY || limit == MONITOR_DISK;
}

const char *monitor_limit_name(enum monitor_limit limit)
{
    return LIMIT_NAMES[limit];
}

/* The file system's growth is cheap to read, but others write there too: a walk confirms it. */
static void check_disk_folder(struct monitor *monitor, const struct jail *jail)
{
    const struct sandbox_job *job = monitor->job;
    int64_t before_ms = clock_steady_ms();
    if (monitor->disk_folder == NULL || before_ms < monitor->next_walk_ms ||
        usage_of_file_system(monitor->disk_folder) - monitor->disk_used_at_start <=
            job->limits.disk_bytes) {
        return;
    }
    if (usage_of_changed_files(monitor->disk_folder, monitor->started) >
        job->limits.disk_bytes - deleted_files_bytes(jail->proc_fd)) {
        monitor_stop_for(monitor, MONITOR_DISK);
    }
    int64_t after_ms = clock_steady_ms();
    monitor->next_walk_ms = after_ms + WALK_REST * (after_ms - before_ms);
}

static int64_t count_of(const struct monitor *monitor, const struct cgroup *cgroup,
                        enum cgroup_duty duty)
{
    return cgroup_does(cgroup, duty) ? cgroup_count(cgroup, duty) - monitor->counts_before[duty]
                                     : 0;
}

/* A refused fork stops nothing: the kernel holds that line, and a program may cope. */
static void check_counters(struct monitor *monitor, const struct cgroup *cgroup)
{
    int64_t cpu_ms = monitor->job->limits.cpu_ms;
    if (count_of(monitor, cgroup, CGROUP_MEMORY) > 0) {
        monitor_stop_for(monitor, MONITOR_MEMORY);
    }
    if (count_of(monitor, cgroup, CGROUP_PROCESSES) > 0) {
        note(monitor, MONITOR_PROCESSES);
    }
    if (cpu_ms > 0 && count_of(monitor, cgroup, CGROUP_CPU_TIME) >= cpu_ms) {
        monitor_stop_for(monitor, MONITOR_CPU);
    }
}

static void check_estimates(struct monitor *monitor, const struct jail *jail)
{
    const struct sandbox_limits *limits = &monitor->job->limits;
    bool needs_memory = !cgroup_does(&jail->cgroup, CGROUP_MEMORY);
    bool needs_tasks = !cgroup_does(&jail->cgroup, CGROUP_PROCESSES);
    bool needs_cpu = limits->cpu_ms > 0 && !cgroup_does(&jail->cgroup, CGROUP_CPU_TIME);
    if (!needs_memory && !needs_tasks && !needs_cpu) {
        return;
    }
    struct usage usage = usage_of_processes(jail->proc_fd);
    if (needs_memory && usage.resident_bytes > limits->memory_bytes &&
        usage_is_past_memory(jail->proc_fd, limits->memory_bytes)) {
        monitor_stop_for(monitor, MONITOR_MEMORY);
    }
    if (needs_tasks && usage.tasks >= limits->processes) {
        note(monitor, MONITOR_PROCESSES);
    }
    if (needs_cpu && usage.cpu_ms - monitor->counts_before[CGROUP_CPU_TIME] >= limits->cpu_ms) {
        monitor_stop_for(monitor, MONITOR_CPU);
    }
}

static void check_clock(struct monitor *monitor, const struct jail *jail)
{
    const atomic_int *held = egress_held(monitor->proxy != NULL ? monitor->proxy : jail->proxy);
    int64_t now_ms = clock_steady_ms();
    int64_t passed_ms = now_ms - monitor->ticked_ms;
    monitor->ticked_ms = now_ms;
    if (monitor->paused_by != NULL && *monitor->paused_by != 0) {
        monitor->started_ms += passed_ms;
    } else if (held != NULL && *held > 0 && monitor->held_ms < SANDBOX_HELD_LIMIT_MS) {
        monitor->held_ms += passed_ms;
    }
    if (now_ms - monitor->started_ms - monitor->held_ms >= monitor->job->limits.timeout_ms) {
        monitor_stop_for(monitor, MONITOR_TIMEOUT);
    }
}

static void check_limits(struct monitor *monitor, const struct jail *jail)
{
    check_counters(monitor, &jail->cgroup);
    check_estimates(monitor, jail);
    check_disk_folder(monitor, jail);
    check_clock(monitor, jail);
}

static bool may_go_on(const struct monitor *monitor)
{
    return (!was_stopped(monitor) && !monitor->was_cancelled) ||
           (!monitor->must_die && clock_steady_ms() < monitor->grace_until_ms);
}

/* Returns true when the program or its call has ended, and false when it must be ended. */
static bool follow(struct monitor *monitor, struct jail *jail, int cancel_fd)
{
    int64_t next_tick_ms = clock_steady_ms() + TICK_MS;
    while (may_go_on(monitor)) {
        struct pollfd watched[] = {
            {.fd = jail->channel_fd, .events = POLLIN}, {.fd = cancel_fd, .events = POLLIN},
            {.fd = jail->stdout_fd, .events = POLLIN},  {.fd = jail->stderr_fd, .events = POLLIN},
            {.fd = jail->gate_fd, .events = POLLIN},
        };
        bool is_busy = monitor->baseline != NULL &&
                       clock_steady_ms() - monitor->started_ms >= TICK_MS &&
                       baseline_extend(monitor->baseline);
        int64_t wait_ms = is_busy ? 0 : next_tick_ms - clock_steady_ms();
        if (poll(watched, COUNT_OF(watched), wait_ms > 0 ? (int)wait_ms : 0) < 0) {
            continue;
        }
        if ((watched[4].revents & POLLHUP) != 0) {
            fd_close(&jail->gate_fd); /* no call can end now but with the program */
        } else if (watched[0].revents != 0 || watched[4].revents != 0) {
            return true;
        }
        monitor->was_cancelled |= watched[1].revents != 0;
        if (watched[2].revents != 0) {
            capture_read(&monitor->out, &jail->stdout_fd);
        }
        if (watched[3].revents != 0) {
            capture_read(&monitor->err, &jail->stderr_fd);
        }
        if (clock_steady_ms() >= next_tick_ms) {
            check_limits(monitor, jail);
            next_tick_ms = clock_steady_ms() + TICK_MS;
        }
    }
    return false;
}

/* Stops at an empty pipe: code may have passed its end to a socket that outlives the sandbox. */
static void drain(struct capture *capture, int *fd)
{
    for (int reads = 0; reads < MOST_LAST_READS && *fd >= 0 && wire_await(*fd, 0); reads++) {
        capture_read(capture, fd);
    }
}

/* A program that ended by itself, even as we moved to stop it, keeps its own outcome. */
static void learn_exit(struct monitor *monitor, const struct jail *jail)
{
    struct init_report report;
    struct error ignored;
    monitor->exit_code = SIGNAL_EXIT_BASE + SIGKILL;
    do {
        if (jail_read_report(jail, &report, &ignored) != STATUS_OK) {
            return;
        }
    } while (report.news == INIT_PAUSED);
    if (report.news != INIT_ENDED) {
        monitor->never_started = true;
        monitor->cause = report.cause;
        return;
    }
    monitor->was_cancelled = false;
    monitor->exit_code = WIFEXITED(report.wait_status)
                             ? WEXITSTATUS(report.wait_status)
                             : SIGNAL_EXIT_BASE + WTERMSIG(report.wait_status);
}

static bool is_counted(const struct jail *jail, enum monitor_limit limit)
{
    return limit == MONITOR_PROCESSES && cgroup_does(&jail->cgroup, CGROUP_PROCESSES);
}

static void find_missed_limit(struct monitor *monitor, const struct jail *jail)
{
    check_counters(monitor, &jail->cgroup);
    monitor->next_walk_ms = 0;
    check_disk_folder(monitor, jail);
    if (usage_is_full(ROOTFS_SCRATCH) || monitor->exit_code == SIGNAL_EXIT_BASE + SIGXFSZ) {
        monitor_stop_for(monitor, MONITOR_DISK);
    }
    for (size_t index = 0; monitor->exit_code != 0 && index < COUNT_OF(LAST_WORDS); index++) {
        if (!is_counted(jail, LAST_WORDS[index].limit) &&
            capture_tail_has(&monitor->err, LAST_WORDS[index].words)) {
            note(monitor, LAST_WORDS[index].limit);
        }
    }
}

static void finish(struct monitor *monitor, struct jail *jail, bool is_paused)
{
    monitor->duration_ms = clock_steady_ms() - monitor->started_ms;
    if (!is_paused) {
        jail_end(jail);
        learn_exit(monitor, jail);
    } else {
        check_estimates(monitor, jail); /* a call may be over before the first tick */
    }
    drain(&monitor->out, &jail->stdout_fd);
    drain(&monitor->err, &jail->stderr_fd);
    find_missed_limit(monitor, jail);
}

/* False unless the program has answered its call, and has then been stopped. */
static bool pause_after_answer(struct monitor *monitor, const struct jail *jail)
{
    unsigned char exit_code = 0;
    if (recv(jail->gate_fd, &exit_code, 1, MSG_DONTWAIT) != 1) {
        return false;
    }
    monitor->exit_code = exit_code;
    jail_command(jail, PERSISTENT_INIT_PAUSE);
    /* Any other report is left for learn_exit(). */
    struct init_report report;
    struct error ignored;
    return wire_await(jail->channel_fd, PAUSE_WITHIN_MS) &&
           recv(jail->channel_fd, &report, sizeof report, MSG_PEEK) == sizeof report &&
           report.news == INIT_PAUSED && jail_read_report(jail, &report, &ignored) == STATUS_OK;
}

static void note_counts(struct monitor *monitor, const struct jail *jail)
{
    int64_t *before = monitor->counts_before;
    before[CGROUP_MEMORY] = cgroup_count(&jail->cgroup, CGROUP_MEMORY);
    before[CGROUP_PROCESSES] = cgroup_count(&jail->cgroup, CGROUP_PROCESSES);
    if (monitor->job->limits.cpu_ms > 0) {
        before[CGROUP_CPU_TIME] = cgroup_does(&jail->cgroup, CGROUP_CPU_TIME)
                                      ? cgroup_count(&jail->cgroup, CGROUP_CPU_TIME)
                                      : usage_of_processes(jail->proc_fd).cpu_ms;
    }
}

void monitor_until_end(struct monitor *monitor, struct jail *jail, int cancel_fd)
{
    if (jail->is_call) {
        note_counts(monitor, jail);
    }
    follow(monitor, jail, cancel_fd);
    finish(monitor, jail, false);
}

bool monitor_call(struct monitor *monitor, struct jail *jail, int cancel_fd)
{
    note_counts(monitor, jail);
    jail_begin_call(jail);
    bool has_ended = follow(monitor, jail, cancel_fd);
    if (!has_ended && !monitor->must_die) {
        jail_command(jail, PERSISTENT_INIT_INTERRUPT);
        monitor->grace_until_ms = clock_steady_ms() + INTERRUPT_GRACE_MS;
        has_ended = follow(monitor, jail, -1);
    }
    bool is_paused = has_ended && pause_after_answer(monitor, jail);
    finish(monitor, jail, is_paused);
    if (is_paused && monitor->must_die) {
        jail_end(jail);
    }
    return is_paused && !monitor->must_die;
}

bool monitor_succeeded(const struct monitor *monitor)
{
    return monitor->exit_code == 0 && !was_stopped(monitor);
}

bool monitor_ended_by_itself(const struct monitor *monitor, struct error *cause)
{
    if (was_stopped(monitor)) {
        error_set(cause, "It was stopped at its %s limit.", LIMIT_NAMES[monitor->stopped_for]);
    }
    return !was_stopped(monitor) && !monitor->was_cancelled;
}

enum status monitor_report(const struct monitor *monitor, json_t **result, struct error *error)
{
    AUTO_JSON json_t *report = json_pack("{s:i}", "exit_code", monitor->exit_code);
    TRY(capture_report(&monitor->out, &monitor->err, report, error));
    bool only_output = monitor->limit == MONITOR_NO_LIMIT && json_get_boolean(report, "truncated");
    const char *limit = LIMIT_NAMES[only_output ? MONITOR_OUTPUT : monitor->limit];
    TRY(json_put(report, "limit", limit == NULL ? json_null() : json_string(limit), error));
    TRY(json_put(report, "duration_ms", json_integer(monitor->duration_ms), error));
    *result = TAKE(report);
    return STATUS_OK;
}
