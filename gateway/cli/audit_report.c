#include "base/file.h"
#include "gateway/admin/report/report.h"
#include "gateway/cli/audit_verify.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

#define PAGE_LIMIT (512 * MIB)

static enum status run(struct cli_call *call, struct error *error)
{
    const char *path = call->operands.items[1];
    AUTO_REPORT struct report report = {0};
    if (audit_range_parse(cli_value(call, "from"), cli_value(call, "to"), &report.period, error) !=
        STATUS_OK) {
        return cli_misuse(call, error, "%s", error->message);
    }
    TRY(report_open(&report, error));
    AUTO_VERIFY_REPORT struct verify_report verified = {0};
    TRY(audit_verify_operand(call, (struct replay_observer){report_observe, &report}, &verified,
                             error));
    AUTO_BUFFER struct buffer page = buffer_make(PAGE_LIMIT);
    report_append_page(&page, &report, &verified);
    TRY(buffer_check(&page, error));
    TRY(file_create(path, buffer_slice(&page), 0600, error));
    print_styled(stdout, PRINT_PLAIN, "Wrote %s\n", path);
    return audit_verify_agreement(&verified, error);
}

const struct cli_command COMMAND_AUDIT_REPORT = {
    .name = "audit report",
    .operands = "EXPORT FILE.html",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Verify an export, and write a printable report of a period",
    .details =
        "An export that is not intact gets no report. If a rule was broken, the report says so\n"
        "and the exit code is 1.",
    .options = {CLI_OPTIONS_EVIDENCE, CLI_OPTIONS_PERIOD},
    .run = run,
};
