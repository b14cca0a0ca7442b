#include "sandbox/jail/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/confine/confine.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/jail/lasting.h"

#define PAUSE_WITHIN_MS (20 * SECOND_MS)
#define ROUND_REST_US 1000

/*
 * A thread that waits in the kernel, as the parent of a vfork does, may not stop for a long time.
 * But it will before it runs any more code, so it is waited for only this long.
 */
#define KERNEL_WAIT_MS SECOND_MS

struct tracer {
    pid_t spared;
    int64_t started_ms;
    pid_t *threads; /* that it has seized; 0 for one that has ended */
    size_t thread_count;
    int refusal; /* the errno of the last failure to seize */
};

struct tracer_report {
    enum status status;
    bool holds_any;
    struct error cause;
};

/* What /proc says of one thread. */
struct thread {
    pid_t id;
    char state;
    pid_t tracer;
    pid_t inner_process; /* its process's id in the sandbox */
};

static const char *field_of(const struct procfs_text *status, const char *key)
{
    const char *found = strstr(status->text, key);
    return found == NULL ? "" : found + strlen(key);
}

/* The next that is alive. False after the last. */
static bool next_thread(DIR *threads, struct thread *thread)
{
    for (struct dirent *entry = NULL; threads != NULL && (entry = readdir(threads)) != NULL;) {
        char name[NAME_MAX + sizeof "/status"];
        struct procfs_text status;
        snprintf(name, sizeof name, "%s/status", entry->d_name);
        if (entry->d_name[0] == '.' || !procfs_read(dirfd(threads), name, &status)) {
            continue;
        }
        const char *ids = field_of(&status, "\nNStgid:");
        const char *last_id = memrchr(ids, '\t', strcspn(ids, "\n"));
        *thread = (struct thread){
            .id = (pid_t)strtol(entry->d_name, NULL, 10),
            .state = field_of(&status, "\nState:\t")[0],
            .tracer = (pid_t)strtol(field_of(&status, "\nTracerPid:"), NULL, 10),
            .inner_process = last_id == NULL ? -1 : (pid_t)strtol(last_id, NULL, 10),
        };
        if (thread->state != 'Z' && thread->state != 'X') {
            return true;
        }
    }
    return false;
}

static bool must_stop(const struct tracer *tracer, const struct thread *thread)
{
    return thread->inner_process != 1 && thread->inner_process != tracer->spared;
}

/* Whether the thread is held. If it is not even traced, it is from now on. */
static bool hold(struct tracer *tracer, const struct thread *thread)
{
    if (thread->tracer == getpid()) {
        return thread->state == 't' ||
               (thread->state == 'D' && clock_steady_ms() - tracer->started_ms > KERNEL_WAIT_MS);
    }
    if (ptrace(PTRACE_SEIZE, thread->id, NULL, NULL) != 0) {
        tracer->refusal = errno;
        return false;
    }
    ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL);
    pid_t *place = LIST_PUSH(tracer->threads, tracer->thread_count);
    if (place == NULL) {
        _exit(EXIT_FAILURE);
    }
    *place = thread->id;
    return false;
}

static DIR *list_threads(DIR *processes, const char *process)
{
    char name[NAME_MAX + sizeof "/task"];
    snprintf(name, sizeof name, "%s/task", process);
    return procfs_list(dirfd(processes), name);
}

/* Goes through the host's /proc, since tracing takes the host's ids. Counts those that are held. */
static int64_t hold_all(struct tracer *tracer, uint64_t pid_namespace)
{
    int64_t count = 0;
    AUTO_LISTING DIR *processes = procfs_list(AT_FDCWD, "/proc");
    for (struct dirent *entry = NULL; processes != NULL && (entry = readdir(processes)) != NULL;) {
        char name[NAME_MAX + sizeof "/ns/pid"];
        struct stat about;
        snprintf(name, sizeof name, "%s/ns/pid", entry->d_name);
        if (fstatat(dirfd(processes), name, &about, 0) != 0 || about.st_ino != pid_namespace) {
            continue;
        }
        AUTO_LISTING DIR *threads = list_threads(processes, entry->d_name);
        for (struct thread thread; next_thread(threads, &thread);) {
            count += must_stop(tracer, &thread) && hold(tracer, &thread);
        }
    }
    return count;
}

/* Goes through the sandbox's own /proc, which hides none. -1 if that cannot be read. */
static int64_t count_all(const struct tracer *tracer, int proc_fd)
{
    int64_t count = 0;
    AUTO_LISTING DIR *processes = procfs_list(proc_fd, ".");
    for (struct dirent *entry = NULL; processes != NULL && (entry = readdir(processes)) != NULL;) {
        AUTO_LISTING DIR *threads =
            strtol(entry->d_name, NULL, 10) > 0 ? list_threads(processes, entry->d_name) : NULL;
        for (struct thread thread; next_thread(threads, &thread);) {
            count += must_stop(tracer, &thread);
        }
    }
    return processes == NULL ? -1 : count;
}

/* A process can fork faster than it is listed, so only a round without a new id counts. */
static enum status stop_all(struct tracer *tracer, const struct jail *sandbox, struct error *error)
{
    struct lasting_census before;
    struct lasting_census after;
    while (clock_steady_ms() - tracer->started_ms < PAUSE_WITHIN_MS) {
        TRY(lasting_take_census(sandbox, &before, error));
        int64_t held = hold_all(tracer, before.pid_namespace);
        int64_t all = count_all(tracer, sandbox->proc_fd);
        TRY(lasting_take_census(sandbox, &after, error));
        if (held == all && before.newest_pid == after.newest_pid) {
            return STATUS_OK;
        }
        usleep(ROUND_REST_US);
    }
    errno = tracer->refusal == 0 ? ETIMEDOUT : tracer->refusal;
    return fail_errno(error, "cannot trace them");
}

/*
 * A thread that is killed meanwhile reaches its parent only through its tracer. A report of a mere
 * stop is left unread: reading it would discard the signal that the thread was about to get.
 */
static bool pass_on_the_dead(struct tracer *tracer)
{
    bool has_found = false;
    for (size_t at = 0; at < tracer->thread_count; at++) {
        siginfo_t news = {0};
        pid_t thread = tracer->threads[at];
        if (thread != 0 &&
            waitid(P_PID, (id_t)thread, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            news.si_pid != 0 && news.si_code != CLD_TRAPPED) {
            waitpid(thread, NULL, WNOHANG | __WALL);
            tracer->threads[at] = 0;
            has_found = true;
        }
    }
    return has_found;
}

static _Noreturn void become_tracer(const struct jail *sandbox, pid_t spared, int report_fd)
{
    sigset_t child_news;
    sigemptyset(&child_news);
    sigaddset(&child_news, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_news, NULL);
    struct tracer tracer = {.spared = spared, .started_ms = clock_steady_ms()};
    struct tracer_report report = {0};
    report.status = stop_all(&tracer, sandbox, &report.cause);
    report.holds_any = tracer.thread_count > 0;
    if (write(report_fd, &report, sizeof report) != sizeof report) {
        _exit(EXIT_FAILURE);
    }
    for (;;) {
        if (!pass_on_the_dead(&tracer)) {
            sigwaitinfo(&child_news, NULL);
        }
    }
}

enum status pause_begin(const struct jail *sandbox, pid_t spared, struct pause *pause,
                        struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(error, "cannot make a pipe");
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    pid_t parent = getpid();
    pid_t tracer = fork();
    if (tracer < 0) {
        return fail_errno(error, "cannot start a process");
    }
    if (tracer == 0) {
        if (!confine_die_with(parent)) {
            _exit(EXIT_FAILURE);
        }
        become_tracer(sandbox, spared, writing);
    }
    pause->tracer = tracer;
    fd_close(&writing);
    struct tracer_report report;
    if (TEMP_FAILURE_RETRY(read(reading, &report, sizeof report)) != sizeof report) {
        return fail(error, STATUS_SYSTEM, "the process that was to hold them died");
    }
    pause->holds_any = report.holds_any;
    *error = report.cause;
    return report.status == STATUS_UNAVAILABLE ? STATUS_OK : report.status;
}

void pause_end(struct pause *pause)
{
    if (pause->tracer != 0) {
        kill(pause->tracer, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pause->tracer, NULL, 0));
    }
    *pause = (struct pause){0};
}
