#include "gateway/cli/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio_ext.h>
#include <sys/wait.h>

#include "gateway/cli/print.h"

static const int ENDING_SIGNALS[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

/* A process has one stdout, and a signal's handler needs to know of it. */
static volatile pid_t pager;
static int terminal = -1;

/* To end before the pager would leave it and the shell reading one keyboard. */
static void end_after_pager(int number)
{
    close(STDOUT_FILENO);
    while (waitpid(pager, NULL, 0) < 0 && errno == EINTR) {
        /* until it has ended */
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_ending_signals(void (*handler)(int))
{
    for (size_t at = 0; at < COUNT_OF(ENDING_SIGNALS); at++) {
        if (signal(ENDING_SIGNALS[at], handler) == SIG_IGN) {
            signal(ENDING_SIGNALS[at], SIG_IGN);
        }
    }
}

/* Returns an errno. */
static int spawn(char *command, int input, pid_t *started)
{
    char *const less[] = {(char[]){"less"}, NULL};
    char *const shell[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, command, NULL};
    char *const *arguments = command == NULL ? less : shell;
    posix_spawn_file_actions_t files;
    int failure = posix_spawn_file_actions_init(&files);
    if (failure != 0) {
        return failure;
    }
    failure = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    void (*before)(int) = signal(SIGPIPE, SIG_DFL);
    failure = failure != 0 ? failure
                           : posix_spawnp(started, arguments[0], &files, NULL, arguments, environ);
    signal(SIGPIPE, before);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

enum status pager_start(struct error *error)
{
    print_settle_colour();
    char *command = getenv("PAGER");
    if (!isatty(STDOUT_FILENO) || (command != NULL && slice_trim(slice_of(command)).length == 0)) {
        return STATUS_OK;
    }
    int ends[2];
    /* Quit if it fits the screen, pass colours, and leave the text in sight. */
    if (setenv("LESS", "FRX", 0) != 0 || fflush(stdout) != 0 || pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(error, "cannot start the pager");
    }
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    AUTO_CLOSE int kept = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    pid_t started = 0;
    errno = kept < 0 ? errno : spawn(command, reading, &started);
    if (started == 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot start the pager");
    }
    pager = started;
    handle_ending_signals(end_after_pager);
    terminal = fd_take(&kept);
    return dup2(writing, STDOUT_FILENO) < 0 ? fail_errno(error, "cannot start the pager")
                                            : STATUS_OK;
}

bool pager_is_closed(void)
{
    return ferror(stdout) != 0;
}

/* Gives its wait status, or -1. */
static int close_pager(void)
{
    __fpurge(stdout);
    clearerr(stdout);
    dup2(terminal, STDOUT_FILENO);
    close(terminal);
    int status = -1;
    while (waitpid(pager, &status, 0) < 0 && errno == EINTR) {
        /* until it has ended */
    }
    handle_ending_signals(SIG_DFL);
    pager = 0;
    return status;
}

enum status pager_finish(enum status shown, bool *was_left, struct error *error)
{
    if (shown != STATUS_OK) {
        print_styled(stdout, PRINT_BAD, "\nThe rest could not be shown.\n");
    }
    bool is_closed = fflush(stdout) != 0 || pager_is_closed();
    if (pager == 0) {
        TRY(shown);
        return is_closed ? fail(error, STATUS_UNAVAILABLE, "cannot write the output") : STATUS_OK;
    }
    int status = close_pager();
    TRY(shown);
    if (status != 0) {
        const char *command = getenv("PAGER");
        return fail(error, STATUS_UNAVAILABLE,
                    "the pager \"%s\" failed; set PAGER to another, or to nothing for none",
                    command == NULL ? "less" : command);
    }
    if (was_left != NULL) {
        *was_left = is_closed;
    }
    return STATUS_OK;
}
