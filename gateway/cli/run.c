/* `assent python` and `assent shell`, which pass on the output and the exit code. */
#include "approvals/audit/record.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/units.h"
#include "gateway/cli/agent_call.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/http/server.h"

/* The very bytes, unless they are going to a terminal, which they must not steer. */
static enum status pass_on(const json_t *result, const char *name, const char *encoded_name,
                           FILE *stream, struct error *error)
{
    struct slice bytes = json_get_slice(result, name);
    AUTO_BUFFER struct buffer decoded = buffer_make(AUDIT_PAYLOAD_LIMIT);
    if (json_get_text(result, encoded_name) != NULL) {
        TRY(base64_decode(json_get_slice(result, encoded_name), BASE64_STANDARD, &decoded, error));
        bytes = buffer_slice(&decoded);
    }
    if (isatty(fileno(stream))) {
        print_visible(stream, PRINT_PLAIN, bytes, TEXT_MANY_LINES);
    } else {
        fwrite(bytes.data, 1, bytes.length, stream);
    }
    fflush(stream);
    return STATUS_OK;
}

static enum status print_run(const json_t *action, struct error *error)
{
    const json_t *result = json_object_get(action, "result");
    TRY(pass_on(result, "stdout", "stdout_base64", stdout, error));
    TRY(pass_on(result, "stderr", "stderr_base64", stderr, error));
    if (json_get_text(result, "limit") != NULL) {
        print_styled(stderr, PRINT_WARNING, "assent: the run hit its %s limit\n",
                     json_get_text(result, "limit"));
    }
    size_t index = 0;
    json_t *artifact = NULL;
    json_array_foreach (json_object_get(result, "artifacts"), index, artifact) {
        print_styled(stderr, PRINT_FAINT, "assent: artifact /v1/actions/%s/artifacts/%s\n",
                     json_get_slice(action, "id").data, json_get_slice(artifact, "name").data);
    }
    json_array_foreach (json_object_get(result, "artifacts_skipped"), index, artifact) {
        print_styled(stderr, PRINT_WARNING, "assent: the artifact ");
        print_visible(stderr, PRINT_WARNING, json_get_slice(artifact, "name"), TEXT_ONE_LINE);
        print_styled(stderr, PRINT_WARNING, " was not kept: ");
        print_visible(stderr, PRINT_WARNING, json_get_slice(artifact, "reason"), TEXT_ONE_LINE);
        fputc('\n', stderr);
    }
    return STATUS_OK;
}

static enum status run_python(struct cli_call *call, struct error *error)
{
    const char *path = call->operands.items[0];
    AUTO_BUFFER struct buffer code = buffer_make(HTTP_BODY_LIMIT);
    TRY(strcmp(path, "-") == 0 ? file_read_fd(STDIN_FILENO, &code, error)
                               : file_read(path, &code, error));
    if (!text_is_valid(buffer_slice(&code))) {
        return fail(error, STATUS_INVALID, "%s is not UTF-8 text", path);
    }
    AUTO_JSON json_t *args = json_pack("{ss ss*}", "code", buffer_text(&code), "interpreter",
                                       cli_value(call, "interpreter"));
    return agent_call_run(call, &(struct agent_call){"execute_python", args, .print = print_run},
                          error);
}

static enum status run_shell(struct cli_call *call, struct error *error)
{
    const char *timeout = cli_value(call, "timeout");
    int64_t timeout_ms = 0;
    if (timeout != NULL &&
        (units_parse_duration(slice_of(timeout), &timeout_ms, error) != STATUS_OK ||
         timeout_ms == 0)) {
        return cli_misuse(call, error, "--timeout takes a duration with its unit, such as 90s");
    }
    AUTO_JSON json_t *args =
        json_pack("{ss ss* so*}", "command", call->operands.items[0], "cwd", cli_value(call, "cwd"),
                  "timeout", timeout == NULL ? NULL : json_real((double)timeout_ms / SECOND_MS));
    return agent_call_run(call, &(struct agent_call){"shell", args, .print = print_run}, error);
}

#define RUN_DETAILS                                                                       \
    "Waits for any approval, then passes on the output and the exit code. Exits 1 if\n"   \
    "it was not run, or if it exited with 0 and its changes were dropped. Interrupting\n" \
    "the wait cancels the action."

const struct cli_command COMMAND_PYTHON = {
    .name = "python",
    .operands = "FILE|-",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Run Python in the sandbox",
    .details = RUN_DETAILS,
    .options = {{.name = "interpreter",
                 .value = "NAME",
                 .help = "keep variables between calls of this name"},
                AGENT_CALL_OPTIONS},
    .run = run_python,
};

const struct cli_command COMMAND_SHELL = {
    .name = "shell",
    .operands = "COMMAND",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Run a bash command, given as one argument, in the sandbox",
    .details = RUN_DETAILS,
    .options = {{.name = "cwd", .value = "PATH", .help = "a folder in the workspace"},
                {.name = "timeout",
                 .value = "DURATION",
                 .help = "stop it sooner than the profile would"},
                AGENT_CALL_OPTIONS},
    .run = run_shell,
};
