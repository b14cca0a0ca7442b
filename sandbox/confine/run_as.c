#include "sandbox/confine/run_as.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "sandbox/confine/confine.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/confine/procfs.h"

#define REPLY_LIMIT (128 * MIB) /* the most that commits may change takes about half */

#define EXIT_TOO_SLOW 124

struct parent {
    pid_t pid;
    struct owner user;
};

/* The first process of a namespace is not ended by a signal that it does not handle. */
static void give_up(int number)
{
    (void)number;
    _exit(EXIT_TOO_SLOW);
}

static void start_timer(unsigned seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, give_up);
    alarm(seconds);
}

static enum status isolate(const struct isolation *isolation, struct owner self,
                           struct confinement *confinement, struct error *error)
{
    confinement->parent = 0;
    confinement->root = NAMESPACE_ROOT;
    struct resource_limit *limits = confinement->limits;
    limits[confinement->limit_count++] = (struct resource_limit){RLIMIT_CORE, 0};
    /* On top of what it has, since a sanitizer's reserved terabytes count too. */
    const int64_t held_kibibytes = procfs_number(AT_FDCWD, "/proc/self/status", "VmData:");
    limits[confinement->limit_count++] = (struct resource_limit){
        RLIMIT_DATA,
        isolation->memory_bytes + (held_kibibytes > 0 ? held_kibibytes * (int64_t)KIB : 0)};
    if (isolation->file_bytes > 0) {
        limits[confinement->limit_count++] =
            (struct resource_limit){RLIMIT_FSIZE, isolation->file_bytes};
    }
    return isolate_build_root(isolation, self, error);
}

static enum status work(const struct run_as_task *task, struct parent parent, int reply_fd,
                        json_t **answer, struct error *error)
{
    AUTO_FREE int *kept_fds = calloc(task->kept_count + 2, sizeof *kept_fds);
    if (kept_fds == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < task->kept_count; i++) {
        kept_fds[i] = task->kept_fds[i];
    }
    kept_fds[task->kept_count] = reply_fd;
    kept_fds[task->kept_count + 1] = task->serve == NULL ? -1 : *task->socket_fd;
    struct confinement confinement = {
        .parent = parent.pid,
        .kept_fds = kept_fds,
        .kept_fd_count = task->kept_count + 2,
        .user = task->owner,
        .overrides_modes = task->overrides_modes,
    };
    if (task->isolation != NULL) {
        TRY(isolate(task->isolation, parent.user, &confinement, error));
    }
    TRY(confine_self(&confinement, error));
    /* From a new namespace, a parent that died before this shows only in its end of the pipe. */
    if (task->isolation != NULL && poll(&(struct pollfd){.fd = reply_fd}, 1, 0) != 0) {
        return fail(error, STATUS_UNAVAILABLE, "the job's supervisor is gone");
    }
    umask(S_IWGRP | S_IWOTH);
    start_timer(task->seconds);
    return task->function(task->context, answer, error);
}

static bool work_and_reply(const struct run_as_task *task, struct parent parent, int reply_fd)
{
    struct error error = {0};
    AUTO_JSON json_t *answer = NULL;
    enum status status = work(task, parent, reply_fd, &answer, &error);
    if (task->serve != NULL) {
        fd_close(task->socket_fd);
    }
    AUTO_JSON json_t *reply = json_pack("{s:i, s:s, s:O*}", "status", (int)status, "message",
                                        error.message, "answer", answer);
    if (reply == NULL) {
        return false;
    }
    AUTO_BUFFER struct buffer text = buffer_make(REPLY_LIMIT);
    json_append(&text, reply);
    return buffer_check(&text, &error) == STATUS_OK &&
           file_write_fd(reply_fd, buffer_slice(&text), &error) == STATUS_OK;
}

static enum status reap(pid_t child, unsigned seconds, struct error *error)
{
    int how = 0;
    while (waitpid(child, &how, 0) < 0) {
        if (errno != EINTR) {
            return fail(error, STATUS_UNAVAILABLE, "lost track of the process that did the work");
        }
    }
    if (WIFEXITED(how) && WEXITSTATUS(how) == EXIT_TOO_SLOW) {
        return fail(error, STATUS_UNAVAILABLE, "the work took more than %u seconds", seconds);
    }
    return how == 0 ? STATUS_OK
                    : fail(error, STATUS_UNAVAILABLE, "the process that did the work died");
}

static enum status read_reply(const struct buffer *text, json_t **answer, struct error *error)
{
    AUTO_JSON json_t *reply = NULL;
    if (json_parse_stored(buffer_slice(text), &reply, error) != STATUS_OK ||
        !json_is_integer(json_object_get(reply, "status"))) {
        return fail(error, STATUS_UNAVAILABLE, "the process that did the work gave no answer");
    }
    enum status status = (enum status)json_get_integer(reply, "status");
    if (status != STATUS_OK) {
        return fail(error, status, "%.*s", SLICE_PRINT(json_get_slice(reply, "message")));
    }
    *answer = json_incref(json_object_get(reply, "answer"));
    return STATUS_OK;
}

/* Only a lone thread can enter a user namespace, and ThreadSanitizer adds one after fork(). */
static pid_t start_child(const struct run_as_task *task)
{
    if (task->isolation != NULL) {
        return isolate_fork();
    }
    return task->overrides_modes ? (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL)
                                 : fork();
}

enum status run_as(const struct run_as_task *task, json_t **answer, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(error, "cannot make a pipe");
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    int pair[] = {-1, -1};
    if (task->serve != NULL && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0) {
        return fail_errno(error, "cannot make a socket pair");
    }
    AUTO_CLOSE int serving = pair[0];
    AUTO_CLOSE int asking = pair[1];
    const struct parent parent = {getpid(), {geteuid(), getegid()}};
    pid_t child = start_child(task);
    if (child < 0) {
        return fail_errno(error, "cannot start a process");
    }
    if (child == 0) {
        if (task->serve != NULL) {
            *task->socket_fd = asking;
        }
        _exit(work_and_reply(task, parent, writing) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    fd_close(&writing);
    if (task->serve != NULL) {
        fd_close(&asking);
        task->serve(serving);
        fd_close(&serving);
    }
    AUTO_BUFFER struct buffer text = buffer_make(REPLY_LIMIT);
    if (file_read_fd(reading, &text, error) != STATUS_OK) {
        kill(child, SIGKILL);
        buffer_reset(&text);
    }
    TRY(reap(child, task->seconds, error));
    return read_reply(&text, answer, error);
}
