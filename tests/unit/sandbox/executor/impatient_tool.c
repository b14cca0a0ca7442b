/*
 * impatient_tool STATE TIMEOUT_MS COMMAND
 *
 * Runs a command as the gateway would, but with a second of grace, and prints how it ended. A byte
 * on standard input cancels it. The executor is kept until that input ends.
 */
#include <stdio.h>

#include "base/clock.h"
#include "sandbox/executor/client.h"

static void run(struct sandbox_executor *executor, int64_t timeout_ms, const char *command)
{
    AUTO_JSON json_t *args = json_pack("{s:s}", "command", command);
    const struct sandbox_job job = {
        .task = SANDBOX_SHELL,
        .args = args,
        .limits = {.timeout_ms = timeout_ms,
                   .memory_bytes = 256 * MIB,
                   .processes = 8,
                   .disk_bytes = MIB},
    };
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    sandbox_run(executor, &job, STDIN_FILENO, &outcome);
    printf("%s: %s\n", outcome.end == TOOL_LOST ? "lost" : "answered", outcome.cause.message);
    fflush(stdout);
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], SANDBOX_EXECUTOR_ARGUMENT) == 0) {
        return sandbox_executor_main();
    }
    if (count != 4) {
        return 2;
    }
    struct error error;
    const struct sandbox_options options = {.state_folder = arguments[1], .grace_ms = SECOND_MS};
    AUTO_EXECUTOR struct sandbox_executor *executor = NULL;
    if (executor_new(&options, &executor, &error) != STATUS_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    run(executor, strtoll(arguments[2], NULL, 10), arguments[3]);
    while (getchar() != EOF) {
    }
    return EXIT_SUCCESS;
}
