#include "sandbox/ipc/spawn.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>

#include "base/cleanup.h"
#include "base/log.h"

static int arrange_descriptors(posix_spawn_file_actions_t *actions, const int *fds, int fd_count)
{
    for (int fd = 0; fd < fd_count; fd++) {
        int failure = fds[fd] < 0 ? 0 : posix_spawn_file_actions_adddup2(actions, fds[fd], fd);
        if (failure != 0) {
            return failure;
        }
    }
    return posix_spawn_file_actions_addclosefrom_np(actions, fd_count);
}

/* A session of its own keeps a Ctrl-C from ending the runs that the gateway wants to drain. */
static bool detach(posix_spawnattr_t *attributes)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    return posix_spawnattr_setsigmask(attributes, &none) == 0 &&
           posix_spawnattr_setsigdefault(attributes, &all) == 0 &&
           posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                    POSIX_SPAWN_SETSIGDEF) == 0;
}

enum status spawn_self(const char *argument, const int *fds, int fd_count, pid_t *pid,
                       struct error *error)
{
    char *arguments[] = {"assent", (char *)argument, log_uses_json() ? LOG_JSON_ARGUMENT : NULL,
                         NULL};
    char *environment[] = {NULL};
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions = {0};
    CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes = {0};
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int failure = detach(&attributes) ? arrange_descriptors(&actions, fds, fd_count) : EINVAL;
    pid_t started = 0;
    if (failure == 0) {
        failure =
            posix_spawn(&started, "/proc/self/exe", &actions, &attributes, arguments, environment);
    }
    if (failure != 0) {
        errno = failure;
        return fail_errno(error, "cannot start `assent %s`", argument);
    }
    *pid = started;
    return STATUS_OK;
}
