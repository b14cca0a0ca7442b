#include "gateway/cli/commands.h"
#include "gateway/cli/policy_file.h"
#include "gateway/cli/print.h"

/* Nothing stands before FILE:LINE:COLUMN, so that editors can follow it. */
static void print_line(enum print_style style, const char *message)
{
    print_visible(stderr, style, slice_of(message), TEXT_ONE_LINE);
    fputc('\n', stderr);
}

static enum status run(struct cli_call *call, struct error *error)
{
    const char *path = call->operands.items[0];
    AUTO_POLICY struct policy *policy = NULL;
    AUTO_STRINGS struct string_list warnings = {0};
    struct error failure = {0};
    bool loads = policy_file_load(path, &policy, &warnings, &failure) == STATUS_OK;
    bool passes = loads && (warnings.count == 0 || !cli_has(call, "strict"));
    call->exit_code = passes ? CLI_SUCCESS : CLI_FAILURE;
    if (!loads) {
        print_line(PRINT_BAD, failure.message);
    }
    for (size_t at = 0; at < warnings.count; at++) {
        print_line(PRINT_WARNING, warnings.items[at]);
    }
    if (cli_has(call, "json")) {
        AUTO_JSON json_t *report = json_pack(
            "{sb ss? ss? so}", "ok", passes, "policy", loads ? policy_hash(policy) : NULL, "error",
            loads ? NULL : failure.message, "warnings", json_from_strings(&warnings));
        return print_json(report, error);
    }
    if (loads) {
        print_styled(stdout, passes ? PRINT_GOOD : PRINT_BAD, "%s is valid", path);
        printf(warnings.count == 0 ? ".\n" : ", with %zu warning%s.\n", warnings.count,
               warnings.count == 1 ? "" : "s");
    }
    return STATUS_OK;
}

const struct cli_command COMMAND_POLICY_CHECK = {
    .name = "policy check",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Find errors in a policy, and what it loosens by accident",
    .details = "Errors and warnings go to stderr, as FILE:LINE:COLUMN: message.",
    .options = {{.name = "strict", .help = "fail on warnings too"}, CLI_OPTION_JSON},
    .run = run,
};
