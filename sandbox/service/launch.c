/*
 * The launcher makes the namespaces. Its child is their first process, which confines itself,
 * starts the service and watches over it. When that one ends, the kernel kills all the others.
 */
#include "sandbox/service/launch.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "sandbox/confine/confine.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/service/mounts.h"

#define SIGNALLED 128

int launch_exit_code(int status)
{
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Tells the gateway that the service runs, or why it does not. */
static void answer(const struct error *failure)
{
    struct error ignored;
    AUTO_JSON json_t *message =
        json_pack("{ss*}", "cause", failure == NULL ? NULL : failure->message);
    if (message == NULL ||
        wire_send(LAUNCH_CONTROL_FD, message, LAUNCH_MESSAGE_LIMIT, &ignored) != STATUS_OK ||
        failure != NULL) {
        _exit(EXIT_FAILURE);
    }
}

/* The gateway sees the service end by its pipes, so no other process may hold them. */
static void leave_pipes(void)
{
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
}

/* As a list that ends in NULL. */
static enum status read_words(const json_t *plan, const char *key, struct string_list *words,
                              struct error *error)
{
    TRY(json_to_strings(json_object_get(plan, key), words, error));
    return LIST_PUSH(words->items, words->count) == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status spawn_service(const json_t *plan, pid_t *pid, struct error *error)
{
    AUTO_STRINGS struct string_list command = {0};
    AUTO_STRINGS struct string_list environment = {0};
    TRY(read_words(plan, "command", &command, error));
    TRY(read_words(plan, "environment", &environment, error));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_addclosefrom_np(&actions, LAUNCH_CONTROL_FD);
    if (failure == 0) {
        /* The search for the program goes by the caller's own PATH. */
        char **own = environ;
        environ = environment.items;
        failure = posix_spawnp(pid, command.items[0], &actions, NULL, command.items, environ);
        environ = own;
    }
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure == 0 ? STATUS_OK : fail_errno(error, "cannot run %s", command.items[0]);
}

static enum status confine_first_process(const struct string_list *hidden, struct error *error)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    TRY(mounts_restrict(hidden, error));
    const struct confinement confinement = {
        .parent = 0,
        .kept_fds = &(int){LAUNCH_CONTROL_FD},
        .kept_fd_count = 1,
        .keeps_user = true,
    };
    TRY(confine_self(&confinement, error));
    /* The folder that we stand in still leads beneath the new mounts, so enter it anew. */
    if ((folder == NULL || chdir(folder) != 0) && chdir("/") != 0) {
        return fail_errno(error, "cannot leave the gateway's folder");
    }
    return setsid() < 0 ? fail_errno(error, "cannot start a session") : STATUS_OK;
}

static enum status begin(const json_t *plan, pid_t *service, struct error *error)
{
    AUTO_STRINGS struct string_list hidden = {0};
    TRY(json_to_strings(json_object_get(plan, "hidden"), &hidden, error));
    TRY(confine_first_process(&hidden, error));
    return spawn_service(plan, service, error);
}

/* Reaps orphans, until the service ends or the gateway lets go. */
static int monitor(pid_t service)
{
    sigset_t deaths;
    sigemptyset(&deaths);
    sigaddset(&deaths, SIGCHLD);
    sigprocmask(SIG_BLOCK, &deaths, NULL);
    AUTO_CLOSE int deaths_fd = signalfd(-1, &deaths, SFD_NONBLOCK);
    struct pollfd watched[] = {{.fd = LAUNCH_CONTROL_FD, .events = POLLIN},
                               {.fd = deaths_fd, .events = POLLIN}};
    while (deaths_fd >= 0 && watched[0].revents == 0) {
        struct signalfd_siginfo death;
        TEMP_FAILURE_RETRY(read(deaths_fd, &death, sizeof death));
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == service) {
                return launch_exit_code(status);
            }
        }
        if (poll(watched, COUNT_OF(watched), -1) < 0 && errno != EINTR) {
            break;
        }
    }
    return SIGNALLED + SIGKILL;
}

static _Noreturn void be_first_process(const json_t *plan)
{
    struct error error;
    pid_t service = 0;
    answer(begin(plan, &service, &error) == STATUS_OK ? NULL : &error);
    leave_pipes();
    _exit(monitor(service));
}

static enum status launch(pid_t *first, struct error *error)
{
    AUTO_JSON json_t *plan = NULL;
    TRY(wire_receive(LAUNCH_CONTROL_FD, LAUNCH_MESSAGE_LIMIT, &plan, error));
    const struct owner self = {geteuid(), getegid()};
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC) != 0) {
        return fail_errno(error, "cannot make a user namespace and those within it");
    }
    TRY(namespace_map_owner(getpid(), self, error));
    *first = fork();
    if (*first == 0) {
        be_first_process(plan);
    }
    return *first < 0 ? fail_errno(error, "cannot start a process") : STATUS_OK;
}

void service_main(void)
{
    prctl(PR_SET_NAME, "assent-service");
    struct error error;
    pid_t first = 0;
    if (launch(&first, &error) != STATUS_OK) {
        answer(&error);
    }
    leave_pipes();
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(first, &status, 0));
    _exit(launch_exit_code(status));
}
