/* The gateway's side of a service. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/ipc/spawn.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/service/launch.h"

#define LAUNCH_LIMIT_MS (30 * SECOND_MS)
#define EXIT_LIMIT_MS 500

/* The launcher's ends, by the numbers that they get there. */
struct far_ends {
    int fds[LAUNCH_CONTROL_FD + 1];
};

static void far_ends_close(struct far_ends *far)
{
    for (size_t at = 0; at < COUNT_OF(far->fds); at++) {
        fd_close(&far->fds[at]);
    }
}

static bool make_pipe(int *read_fd, int *write_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    *read_fd = ends[0];
    *write_fd = ends[1];
    return true;
}

static bool connect_ends(struct service *service, struct far_ends *far)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    service->control_fd = ends[0];
    far->fds[LAUNCH_CONTROL_FD] = ends[1];
    return make_pipe(&far->fds[STDIN_FILENO], &service->stdin_fd) &&
           make_pipe(&service->stdout_fd, &far->fds[STDOUT_FILENO]) &&
           make_pipe(&service->stderr_fd, &far->fds[STDERR_FILENO]) &&
           fcntl(service->stdin_fd, F_SETFL, O_NONBLOCK) == 0 &&
           fcntl(service->stdout_fd, F_SETFL, O_NONBLOCK) == 0 &&
           fcntl(service->stderr_fd, F_SETFL, O_NONBLOCK) == 0;
}

static enum status spawn_launcher(struct service *service, struct error *error)
{
    CLEANUP(far_ends_close) struct far_ends far = {{-1, -1, -1, -1}};
    if (!connect_ends(service, &far)) {
        return fail_errno(error, "cannot make a pipe");
    }
    return spawn_self(SERVICE_ARGUMENT, far.fds, COUNT_OF(far.fds), &service->pid, error);
}

enum status service_start(const struct service_plan *plan, struct service *service,
                          struct error *error)
{
    AUTO_JSON json_t *message = json_pack(
        "{so so so}", "command", json_from_strings(&plan->command), "environment",
        json_from_strings(&plan->environment), "hidden", json_from_strings(&plan->hidden));
    if (message == NULL) {
        return fail(error, STATUS_INVALID, "out of memory, or a setting that is not UTF-8");
    }
    TRY(spawn_launcher(service, error));
    TRY(wire_send(service->control_fd, message, LAUNCH_MESSAGE_LIMIT, error));
    if (!wire_await(service->control_fd, LAUNCH_LIMIT_MS)) {
        kill(service->pid, SIGKILL);
        return fail(error, STATUS_UNAVAILABLE, "the launcher does not answer");
    }
    AUTO_JSON json_t *answer = NULL;
    TRY(wire_receive(service->control_fd, LAUNCH_MESSAGE_LIMIT, &answer, error));
    const char *cause = json_get_text(answer, "cause");
    return cause == NULL ? STATUS_OK : fail(error, STATUS_UNAVAILABLE, "%s", cause);
}

int service_stop(struct service *service)
{
    int status = 0;
    fd_close(&service->stdin_fd);
    if (service->pid != 0) {
        /* Nothing more is written to the socket, so anything to read is its end. */
        if (!wire_await(service->control_fd, EXIT_LIMIT_MS)) {
            shutdown(service->control_fd, SHUT_RDWR);
        }
        TEMP_FAILURE_RETRY(waitpid(service->pid, &status, 0));
    }
    fd_close(&service->control_fd);
    fd_close(&service->stdout_fd);
    fd_close(&service->stderr_fd);
    *service = SERVICE_NONE;
    return launch_exit_code(status);
}
