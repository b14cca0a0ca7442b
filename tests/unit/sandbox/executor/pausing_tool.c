/*
 * pausing_tool STATE WORKSPACE
 *
 * In a draft, an approved call holds another still for longer than that one's timeout and the
 * gateway's grace together. Prints how the other ended.
 */
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/executor/client.h"

struct call {
    struct sandbox_executor *executor;
    struct sandbox_job job;
    const char *command;
    struct tool_result outcome;
};

static void *run(void *context)
{
    struct call *call = context;
    AUTO_JSON json_t *args = json_pack("{ss}", "command", call->command);
    call->job.args = args;
    sandbox_run(call->executor, &call->job, -1, &call->outcome);
    return NULL;
}

static void run_beside(struct call call, const char *command, json_t *pins)
{
    call.command = command;
    call.job.pins = pins;
    call.job.limits.timeout_ms = MINUTE_MS;
    run(&call);
    tool_result_release(&call.outcome);
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], SANDBOX_EXECUTOR_ARGUMENT) == 0) {
        return sandbox_executor_main();
    }
    struct error error;
    struct file_path draft;
    const struct sandbox_options options = {.state_folder = arguments[1], .grace_ms = 100};
    AUTO_EXECUTOR struct sandbox_executor *executor = NULL;
    if (count != 3 || file_path_resolve(&draft, arguments[1], "drafts/one", &error) != STATUS_OK ||
        executor_new(&options, &executor, &error) != STATUS_OK) {
        return EXIT_FAILURE;
    }
    const struct call blank = {
        .executor = executor,
        .job = {.task = SANDBOX_SHELL,
                .workspace = arguments[2],
                .draft = draft.text,
                .writes = SANDBOX_DIRECT,
                .limits = {.timeout_ms = 3 * SECOND_MS,
                           .memory_bytes = 256 * MIB,
                           .processes = 16,
                           .disk_bytes = MIB,
                           .idle_ms = MINUTE_MS}},
        .command = "touch up; until test -e done; do sleep 0.02; done",
    };
    struct call paused = blank;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, &paused) != 0) {
        return EXIT_FAILURE;
    }
    AUTO_JSON json_t *pins = json_pack("{s[] s{}}", "paths", "fingerprints");
    run_beside(blank, "until test -e up; do sleep 0.02; done", NULL);
    run_beside(blank, "sleep 3.5; touch done", pins);
    pthread_join(thread, NULL);
    printf("%s\n",
           paused.outcome.end == TOOL_SUCCEEDED ? "succeeded" : paused.outcome.cause.message);
    tool_result_release(&paused.outcome);
    return EXIT_SUCCESS;
}
