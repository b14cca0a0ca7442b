#include <inttypes.h>

#include "approvals/query/backtest.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/policy_file.h"
#include "gateway/cli/print.h"
#include "gateway/config/state_dir.h"

static void print_report(const json_t *report)
{
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (json_object_get(report, "changes"), index, change) {
        const char *was = json_get_text(change, "was");
        const char *now = json_get_text(change, "now");
        bool loosens = strcmp(now, "allow") == 0 || strcmp(was, "deny") == 0;
        print_styled(stdout, loosens ? PRINT_WARNING : PRINT_STRONG, "%s -> %s%s%s", was, now,
                     strcmp(was, now) == 0 ? " other people" : "",
                     slice_is(json_get_slice(change, "gate"), "changes") ? " (its changes)" : "");
        print_styled(stdout, PRINT_PLAIN, "  %s  %s  %s: %s\n    ", json_get_text(change, "id"),
                     json_get_text(change, "agent"), json_get_text(change, "tool"),
                     json_get_text(change, "summary"));
        print_visible(stdout, PRINT_FAINT, json_get_slice(change, "reason"), TEXT_ONE_LINE);
        putchar('\n');
    }
    printf("%" PRId64 " of %" PRId64 " actions would be decided differently",
           json_get_integer(report, "changed"), json_get_integer(report, "replayed"));
    if (json_get_integer(report, "skipped") > 0) {
        printf("; %" PRId64 " more could not be replayed", json_get_integer(report, "skipped"));
    }
    puts(".");
    json_t *warning = NULL;
    json_array_foreach (json_object_get(report, "warnings"), index, warning) {
        print_styled(stdout, PRINT_WARNING, "warning: %s\n", json_string_value(warning));
    }
}

static enum status backtest(struct cli_call *call, struct error *error)
{
    struct backtest_scope scope = {0};
    if (audit_range_parse(cli_value(call, "from"), cli_value(call, "to"), &scope.range, error) !=
        STATUS_OK) {
        return cli_misuse(call, error, "%s", error->message);
    }
    AUTO_POLICY struct policy *policy = NULL;
    TRY(policy_file_load(call->operands.items[0], &policy, NULL, error));
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state.ledger, &transaction, error));
    AUTO_JSON json_t *report = NULL;
    TRY(backtest_actions(&transaction, policy, &scope, &report, error));
    if (cli_has(call, "json")) {
        return print_json(report, error);
    }
    print_report(report);
    return STATUS_OK;
}

const struct cli_command COMMAND_POLICY_REPLAY = {
    .name = "policy replay",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "List the past actions that a policy would decide differently",
    .details = "Nothing is run and nothing is changed.",
    .options = {CLI_OPTION_DIR, CLI_OPTIONS_PERIOD, CLI_OPTION_JSON},
    .run = backtest,
};
