#include "sandbox/confine/run_as.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"

#define REPLY_LIMIT (64 * MIB)

/* The lowest descriptor from `first` on that must stay open, or -1. */
static int next_kept(int first, const int *kept_fds, size_t kept_count)
{
    int next = -1;
    for (size_t i = 0; i < kept_count; i++) {
        if (kept_fds[i] >= first && (next < 0 || kept_fds[i] < next)) {
            next = kept_fds[i];
        }
    }
    return next;
}

static bool close_others(const int *kept_fds, size_t kept_count)
{
    int first = STDERR_FILENO + 1;
    for (int kept = 0; (kept = next_kept(first, kept_fds, kept_count)) >= 0; first = kept + 1) {
        if (kept > first && close_range(first, kept - 1, 0) != 0) {
            return false;
        }
    }
    return close_range(first, ~0U, 0) == 0;
}

/* Comes last, because a change of user undoes it. */
static enum status die_with(pid_t parent, struct error *error)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) {
        return fail(error, STATUS_UNAVAILABLE, "the job's supervisor is gone");
    }
    return STATUS_OK;
}

static enum status change_user(struct owner owner, const int *kept_fds, size_t kept_count,
                               struct error *error)
{
    if (owner.uid == 0) {
        return fail(error, STATUS_INVALID, "an agent's work is never done as root");
    }
    if (!close_others(kept_fds, kept_count)) {
        return fail_errno(error, "cannot close descriptors");
    }
    if (geteuid() == 0 &&
        (setgroups(0, NULL) != 0 || setresgid(owner.gid, owner.gid, owner.gid) != 0 ||
         setresuid(owner.uid, owner.uid, owner.uid) != 0)) {
        return fail_errno(error, "cannot become user %u", owner.uid);
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
        return fail_errno(error, "cannot give up privileges");
    }
    return STATUS_OK;
}

/* A supervisor in a user namespace has them without being root. */
static enum status drop_capabilities(struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) != 0) {
        return fail_errno(error, "cannot give up capabilities");
    }
    return STATUS_OK;
}

enum status owner_become(struct owner owner, pid_t parent, const int *kept_fds, size_t kept_count,
                         struct error *error)
{
    TRY(change_user(owner, kept_fds, kept_count, error));
    TRY(drop_capabilities(error));
    return die_with(parent, error);
}

static bool write_setting(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

static bool map_to_itself(const char *path, unsigned id)
{
    char line[32];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    return write_setting(path, line);
}

/*
 * In a user namespace that maps only itself, a user may disregard the modes of its own files and of
 * no others, and every capability that it had outside is gone. It could chmod them anyway, but a
 * crash would then leave the wrong mode behind.
 */
static enum status override_modes(struct error *error)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    /* Only a dumpable process can write its own maps. */
    if (unshare(CLONE_NEWUSER) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0 ||
        !write_setting("/proc/self/setgroups", "deny") ||
        !map_to_itself("/proc/self/uid_map", uid) || !map_to_itself("/proc/self/gid_map", gid) ||
        prctl(PR_SET_DUMPABLE, 0) != 0) {
        return fail_errno(error, "cannot enter a user namespace");
    }
    return STATUS_OK;
}

static void start_timer(unsigned seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(seconds);
}

static enum status work(const struct owner_task *task, pid_t parent, int reply_fd, json_t **answer,
                        struct error *error)
{
    AUTO_FREE int *kept_fds = calloc(task->kept_count + 1, sizeof *kept_fds);
    if (kept_fds == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < task->kept_count; i++) {
        kept_fds[i] = task->kept_fds[i];
    }
    kept_fds[task->kept_count] = reply_fd;
    TRY(change_user(task->owner, kept_fds, task->kept_count + 1, error));
    TRY(task->overrides_modes ? override_modes(error) : drop_capabilities(error));
    TRY(die_with(parent, error));
    umask(S_IWGRP | S_IWOTH);
    start_timer(task->seconds);
    return task->function(task->context, answer, error);
}

static bool work_and_reply(const struct owner_task *task, pid_t parent, int reply_fd)
{
    struct error error = {0};
    AUTO_JSON json_t *answer = NULL;
    enum status status = work(task, parent, reply_fd, &answer, &error);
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
    if (WIFSIGNALED(how) && WTERMSIG(how) == SIGALRM) {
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

enum status owner_run(const struct owner_task *task, json_t **answer, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(error, "cannot make a pipe");
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0) {
        return fail_errno(error, "cannot start a process");
    }
    if (child == 0) {
        _exit(work_and_reply(task, parent, writing) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    fd_close(&writing);
    AUTO_BUFFER struct buffer text = buffer_make(REPLY_LIMIT);
    if (file_read_fd(reading, &text, error) != STATUS_OK) {
        kill(child, SIGKILL);
        buffer_reset(&text);
    }
    TRY(reap(child, task->seconds, error));
    return read_reply(&text, answer, error);
}
