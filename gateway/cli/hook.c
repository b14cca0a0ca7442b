/*
 * `assent hook`. A harness carries on after any exit code but 2, and after a hook that takes too
 * long. So every way out of here that is not a permission is that code, and in time.
 */
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/hook/consult.h"
#include "gateway/cli/hook/install.h"
#include "gateway/cli/hook/translate.h"
#include "gateway/cli/print.h"
#include "gateway/http/server.h"

#define EXIT_BLOCK 2
#define DEFAULT_WAIT_SECONDS 540 /* the harnesses give a hook 600 unless told otherwise */
#define LONGEST_WAIT_SECONDS 86400
#define GRACE_SECONDS 5
#define BLOCKED "Assent blocked this call, and it was not run: "

static void block_now(int number)
{
    static const char late[] = BLOCKED "no answer came in time.\n";
    static const char stopped[] = BLOCKED "the hook was interrupted.\n";
    ssize_t written = number == SIGALRM ? write(STDERR_FILENO, late, sizeof late - 1)
                                        : write(STDERR_FILENO, stopped, sizeof stopped - 1);
    (void)written;
    _exit(EXIT_BLOCK);
}

/* Catches each signal that would end or stop the process, whatever the harness left masked. */
static void guard(unsigned seconds)
{
    const struct sigaction block = {.sa_handler = block_now};
    for (int number = 1; number < NSIG; number++) {
        bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGURG ||
                           number == SIGWINCH || number == SIGPIPE;
        if (!is_harmless) {
            sigaction(number, &block, NULL);
        }
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    alarm(seconds);
}

static enum status decide(const struct harness *harness, const char *root, int64_t until_ms,
                          struct buffer *advice, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(HTTP_BODY_LIMIT);
    AUTO_JSON json_t *event = NULL;
    AUTO_JSON json_t *requests = NULL;
    enum status status = file_read_fd(STDIN_FILENO, &text, error);
    if (status == STATUS_OK) {
        status = json_parse_strict(buffer_slice(&text), &event, error);
    }
    if (status != STATUS_OK) {
        return fail_within(error, status, "the hook's input");
    }
    if (root == NULL && harness->project_variable != NULL) {
        root = getenv(harness->project_variable);
    }
    TRY(hook_translate(event, root, &requests, error));
    TRY(hook_consult(requests, until_ms, advice, error));
    return file_write_fd(STDOUT_FILENO, slice_of(harness->permission), error);
}

static void answer(struct cli_call *call, const struct harness *harness, int64_t wait_seconds)
{
    guard((unsigned)wait_seconds + GRACE_SECONDS);
    AUTO_BUFFER struct buffer advice = buffer_make(2 * HTTP_BODY_LIMIT);
    struct error cause;
    if (decide(harness, cli_value(call, "project"), clock_steady_ms() + wait_seconds * SECOND_MS,
               &advice, &cause) != STATUS_OK) {
        call->exit_code = EXIT_BLOCK;
        print_styled(stderr, PRINT_PLAIN, BLOCKED "%s\n", cause.message);
    }
    if (advice.length > 0) {
        print_visible(stderr, PRINT_PLAIN, buffer_slice(&advice), TEXT_MANY_LINES);
        fputc('\n', stderr);
    }
}

static enum status install(const struct cli_call *call, const struct harness *harness,
                           int64_t wait_seconds, struct error *error)
{
    const char *project = cli_value(call, "project");
    const char *settings = cli_value(call, "settings");
    struct file_path path;
    TRY(file_path_resolve(&path, project == NULL ? "." : project,
                          settings == NULL ? harness->settings : settings, error));
    TRY(hook_install(harness, path.text, wait_seconds, error));
    print_styled(stdout, PRINT_PLAIN,
                 "The hook is in %s.\nThe agent's profile must list the harness's tools, as in "
                 "caller_tools: [\"*\"].\n%s\n",
                 path.text, harness->after_install);
    return STATUS_OK;
}

static enum status run_hook(struct cli_call *call, struct error *error)
{
    const struct harness *harness = harness_find(call->operands.items[0]);
    if (harness == NULL) {
        return cli_misuse(call, error, "the harness is claude-code or codex");
    }
    uint64_t wait_seconds = DEFAULT_WAIT_SECONDS;
    if (cli_has(call, "wait") && !slice_to_unsigned(slice_of(cli_value(call, "wait")),
                                                    LONGEST_WAIT_SECONDS, &wait_seconds)) {
        return cli_misuse(call, error, "--wait takes 0 to %d seconds", LONGEST_WAIT_SECONDS);
    }
    if (cli_has(call, "install")) {
        return install(call, harness, (int64_t)wait_seconds, error);
    }
    if (cli_has(call, "settings")) {
        return cli_misuse(call, error, "--settings goes with --install");
    }
    answer(call, harness, (int64_t)wait_seconds);
    return STATUS_OK;
}

const struct cli_command COMMAND_HOOK = {
    .name = "hook",
    .operands = "claude-code|codex",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Decide a harness's tool calls, as its PreToolUse hook",
    .details = "Reads the call on stdin, and waits for any approval. Exits 0 to permit it, and 2\n"
               "in every other case. The harness runs the call itself, outside the sandbox.",
    .options =
        {
            {.name = "install", .help = "add the hook to the project's settings"},
            {.name = "project", .value = "D", .help = "the project's folder"},
            {.name = "settings", .value = "FILE", .help = "install into this file instead"},
            {.name = "wait", .value = "SECONDS", .help = "for people (default 540)"},
        },
    .run = run_hook,
};
