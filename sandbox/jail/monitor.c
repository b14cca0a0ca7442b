#include "sandbox/jail/monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/executor/wire.h"
#include "sandbox/jail/limits/usage_poll.h"
#include "sandbox/jail/mount/rootfs.h"

#define TICK_MS 25
#define SIGNAL_EXIT_BASE 128
#define INTERRUPT_GRACE_MS (2 * SECOND_MS)
#define PAUSE_WITHIN_MS (10 * SECOND_MS)

/* A walk of the workspace is followed by a rest this many times as long. */
#define WALK_REST 4

static const char *const LIMIT_NAMES[] = {
    [WATCH_NO_LIMIT] = NULL,         [WATCH_TIMEOUT] = "timeout", [WATCH_CPU] = "cpu",
    [WATCH_MEMORY] = "memory",       [WATCH_DISK] = "disk",       [WATCH_OUTPUT] = "output",
    [WATCH_PROCESSES] = "processes",
};

/*
 * The kernel keeps no count of what an rlimit or a full file system refused. So when a run fails,
 * its last words name the limit. Code can fake them, and gains nothing by it.
 */
static const struct {
    enum watch_limit limit;
    const char *words;
} LAST_WORDS[] = {
    {WATCH_DISK, "No space left on device"},
    {WATCH_DISK, "File too large"},
    {WATCH_DISK, "File size limit exceeded"},
    {WATCH_MEMORY, "MemoryError"},
    {WATCH_MEMORY, "Cannot allocate memory"},
    {WATCH_MEMORY, "cannot allocate"},
    {WATCH_MEMORY, "memory exhausted"},
    {WATCH_MEMORY, "out of memory"},
    {WATCH_PROCESSES, "Resource temporarily unavailable"},
    {WATCH_PROCESSES, "can't start new thread"},
};

struct watch watch_start(const struct sandbox_job *job, const char *disk_folder)
{
    struct watch watch = {
        .job = job,
        .disk_folder = disk_folder,
        .started_ms = clock_steady_ms(),
        .out = capture_make((size_t)job->limits.output_bytes),
        .err = capture_make((size_t)job->limits.output_bytes),
    };
    if (disk_folder != NULL) {
        clock_gettime(CLOCK_REALTIME_COARSE, &watch.started); /* the clock that stamps files */
        watch.disk_used_at_start = usage_of_file_system(disk_folder);
    }
    return watch;
}

void watch_release(struct watch *watch)
{
    capture_release(&watch->out);
    capture_release(&watch->err);
}

static void note(struct watch *watch, enum watch_limit limit)
{
    watch->limit = watch->limit == WATCH_NO_LIMIT ? limit : watch->limit;
}

static void stop_for(struct watch *watch, enum watch_limit limit)
{
    note(watch, limit);
    watch->was_stopped = true;
    watch->must_die |= limit == WATCH_MEMORY || limit == WATCH_DISK;
}

/* The file system's growth is cheap to read, but others write there too: a walk confirms it. */
static void check_disk_folder(struct watch *watch)
{
    const struct sandbox_job *job = watch->job;
    int64_t before_ms = clock_steady_ms();
    if (watch->disk_folder == NULL || before_ms < watch->next_walk_ms ||
        usage_of_file_system(watch->disk_folder) - watch->disk_used_at_start <=
            job->limits.disk_bytes) {
        return;
    }
    if (usage_of_changed_files(watch->disk_folder, watch->started) > job->limits.disk_bytes) {
        stop_for(watch, WATCH_DISK);
    }
    int64_t after_ms = clock_steady_ms();
    watch->next_walk_ms = after_ms + WALK_REST * (after_ms - before_ms);
}

static int64_t count_of(const struct watch *watch, const struct cgroup *cgroup,
                        enum cgroup_duty duty)
{
    return cgroup_does(cgroup, duty) ? cgroup_count(cgroup, duty) - watch->counts_before[duty] : 0;
}

/* A refused fork stops nothing: the kernel holds that line, and a program may cope. */
static void check_counters(struct watch *watch, const struct cgroup *cgroup)
{
    int64_t cpu_ms = watch->job->limits.cpu_ms;
    if (count_of(watch, cgroup, CGROUP_MEMORY) > 0) {
        stop_for(watch, WATCH_MEMORY);
    }
    if (count_of(watch, cgroup, CGROUP_PROCESSES) > 0) {
        note(watch, WATCH_PROCESSES);
    }
    if (cpu_ms > 0 && count_of(watch, cgroup, CGROUP_CPU_TIME) >= cpu_ms) {
        stop_for(watch, WATCH_CPU);
    }
}

static void check_estimates(struct watch *watch, const struct jail *jail)
{
    const struct sandbox_limits *limits = &watch->job->limits;
    bool needs_memory = !cgroup_does(&jail->cgroup, CGROUP_MEMORY);
    bool needs_tasks = !cgroup_does(&jail->cgroup, CGROUP_PROCESSES);
    bool needs_cpu = limits->cpu_ms > 0 && !cgroup_does(&jail->cgroup, CGROUP_CPU_TIME);
    if (!needs_memory && !needs_tasks && !needs_cpu) {
        return;
    }
    struct usage usage = usage_of_processes(jail->proc_fd);
    if (needs_memory && usage.resident_bytes > limits->memory_bytes &&
        usage_of_memory(jail->proc_fd) > limits->memory_bytes) {
        stop_for(watch, WATCH_MEMORY);
    }
    if (needs_tasks && usage.tasks >= limits->processes) {
        note(watch, WATCH_PROCESSES);
    }
    if (needs_cpu && usage.cpu_ms - watch->counts_before[CGROUP_CPU_TIME] >= limits->cpu_ms) {
        stop_for(watch, WATCH_CPU);
    }
}

static void check_limits(struct watch *watch, const struct jail *jail)
{
    check_counters(watch, &jail->cgroup);
    check_estimates(watch, jail);
    check_disk_folder(watch);
    if (clock_steady_ms() - watch->started_ms >= watch->job->limits.timeout_ms) {
        stop_for(watch, WATCH_TIMEOUT);
    }
}

static bool may_go_on(const struct watch *watch)
{
    return (!watch->was_stopped && !watch->was_cancelled) ||
           (!watch->must_die && clock_steady_ms() < watch->grace_until_ms);
}

/* Returns true when the program or its call has ended, and false when it must be ended. */
static bool follow(struct watch *watch, struct jail *jail, int cancel_fd)
{
    int64_t next_tick_ms = clock_steady_ms() + TICK_MS;
    while (may_go_on(watch)) {
        struct pollfd watched[] = {
            {.fd = jail->channel_fd, .events = POLLIN}, {.fd = cancel_fd, .events = POLLIN},
            {.fd = jail->stdout_fd, .events = POLLIN},  {.fd = jail->stderr_fd, .events = POLLIN},
            {.fd = jail->gate_fd, .events = POLLIN},
        };
        int64_t wait_ms = next_tick_ms - clock_steady_ms();
        if (poll(watched, COUNT_OF(watched), wait_ms > 0 ? (int)wait_ms : 0) < 0) {
            continue;
        }
        if ((watched[4].revents & POLLHUP) != 0) {
            fd_close(&jail->gate_fd); /* no call can end now but with the program */
        } else if (watched[0].revents != 0 || watched[4].revents != 0) {
            return true;
        }
        watch->was_cancelled |= watched[1].revents != 0;
        if (watched[2].revents != 0) {
            capture_read(&watch->out, &jail->stdout_fd);
        }
        if (watched[3].revents != 0) {
            capture_read(&watch->err, &jail->stderr_fd);
        }
        if (clock_steady_ms() >= next_tick_ms) {
            check_limits(watch, jail);
            next_tick_ms = clock_steady_ms() + TICK_MS;
        }
    }
    return false;
}

/* Stops at an empty pipe: code may have passed its end to a socket that outlives the sandbox. */
static void drain(struct capture *capture, int *fd)
{
    while (*fd >= 0 && poll(&(struct pollfd){.fd = *fd, .events = POLLIN}, 1, 0) > 0) {
        capture_read(capture, fd);
    }
}

/* A program that ended by itself, even as we moved to stop it, keeps its own outcome. */
static void learn_exit(struct watch *watch, const struct jail *jail)
{
    struct init_report report;
    struct error ignored;
    watch->exit_code = SIGNAL_EXIT_BASE + SIGKILL;
    do {
        if (jail_read_report(jail, &report, &ignored) != STATUS_OK) {
            return;
        }
    } while (report.news == INIT_PAUSED);
    if (report.news != INIT_ENDED) {
        watch->never_started = true;
        watch->cause = report.cause;
        return;
    }
    watch->was_cancelled = false;
    watch->exit_code = WIFEXITED(report.wait_status)
                           ? WEXITSTATUS(report.wait_status)
                           : SIGNAL_EXIT_BASE + WTERMSIG(report.wait_status);
}

static bool is_counted(const struct jail *jail, enum watch_limit limit)
{
    return (limit == WATCH_MEMORY && cgroup_does(&jail->cgroup, CGROUP_MEMORY)) ||
           (limit == WATCH_PROCESSES && cgroup_does(&jail->cgroup, CGROUP_PROCESSES));
}

static void find_missed_limit(struct watch *watch, const struct jail *jail)
{
    check_counters(watch, &jail->cgroup);
    watch->next_walk_ms = 0;
    check_disk_folder(watch);
    if (usage_is_full(ROOTFS_SCRATCH) || watch->exit_code == SIGNAL_EXIT_BASE + SIGXFSZ) {
        stop_for(watch, WATCH_DISK);
    }
    for (size_t index = 0; watch->exit_code != 0 && index < COUNT_OF(LAST_WORDS); index++) {
        if (!is_counted(jail, LAST_WORDS[index].limit) &&
            capture_tail_has(&watch->err, LAST_WORDS[index].words)) {
            note(watch, LAST_WORDS[index].limit);
        }
    }
}

static void finish(struct watch *watch, struct jail *jail, bool is_paused)
{
    watch->duration_ms = clock_steady_ms() - watch->started_ms;
    if (!is_paused) {
        jail_end(jail);
        learn_exit(watch, jail);
    } else {
        check_estimates(watch, jail); /* a call may be over before the first tick */
    }
    drain(&watch->out, &jail->stdout_fd);
    drain(&watch->err, &jail->stderr_fd);
    find_missed_limit(watch, jail);
}

void watch_until_end(struct watch *watch, struct jail *jail, int cancel_fd)
{
    follow(watch, jail, cancel_fd);
    finish(watch, jail, false);
}

/* False unless the program has answered its call, and has then been stopped. */
static bool pause_after_answer(struct watch *watch, const struct jail *jail)
{
    unsigned char exit_code = 0;
    if (recv(jail->gate_fd, &exit_code, 1, MSG_DONTWAIT) != 1) {
        return false;
    }
    watch->exit_code = exit_code;
    jail_order(jail, WARDEN_PAUSE);
    /* Any other report is left for learn_exit(). */
    struct init_report report;
    struct error ignored;
    return wire_await(jail->channel_fd, PAUSE_WITHIN_MS) &&
           recv(jail->channel_fd, &report, sizeof report, MSG_PEEK) == sizeof report &&
           report.news == INIT_PAUSED && jail_read_report(jail, &report, &ignored) == STATUS_OK;
}

static void note_counts(struct watch *watch, const struct jail *jail)
{
    int64_t *before = watch->counts_before;
    before[CGROUP_MEMORY] = cgroup_count(&jail->cgroup, CGROUP_MEMORY);
    before[CGROUP_PROCESSES] = cgroup_count(&jail->cgroup, CGROUP_PROCESSES);
    if (watch->job->limits.cpu_ms > 0) {
        before[CGROUP_CPU_TIME] = cgroup_does(&jail->cgroup, CGROUP_CPU_TIME)
                                      ? cgroup_count(&jail->cgroup, CGROUP_CPU_TIME)
                                      : usage_of_processes(jail->proc_fd).cpu_ms;
    }
}

bool watch_call(struct watch *watch, struct jail *jail, int cancel_fd)
{
    note_counts(watch, jail);
    jail_begin_call(jail);
    bool has_ended = follow(watch, jail, cancel_fd);
    if (!has_ended && !watch->must_die) {
        jail_order(jail, WARDEN_INTERRUPT);
        watch->grace_until_ms = clock_steady_ms() + INTERRUPT_GRACE_MS;
        has_ended = follow(watch, jail, -1);
    }
    bool is_paused = has_ended && pause_after_answer(watch, jail);
    finish(watch, jail, is_paused);
    if (is_paused && watch->must_die) {
        jail_end(jail);
    }
    return is_paused && !watch->must_die;
}

bool watch_succeeded(const struct watch *watch)
{
    return watch->exit_code == 0 && !watch->was_stopped;
}

enum status watch_report(const struct watch *watch, json_t **result, struct error *error)
{
    AUTO_JSON json_t *report = json_pack("{s:i}", "exit_code", watch->exit_code);
    TRY(capture_report(&watch->out, &watch->err, report, error));
    bool only_output = watch->limit == WATCH_NO_LIMIT && json_get_boolean(report, "truncated");
    const char *limit = LIMIT_NAMES[only_output ? WATCH_OUTPUT : watch->limit];
    TRY(json_put(report, "limit", limit == NULL ? json_null() : json_string(limit), error));
    TRY(json_put(report, "duration_ms", json_integer(watch->duration_ms), error));
    *result = TAKE(report);
    return STATUS_OK;
}
