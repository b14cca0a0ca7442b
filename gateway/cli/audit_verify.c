#include <inttypes.h>
#include <sys/stat.h>

#include "approvals/audit/record.h"
#include "approvals/audit/verify.h"
#include "base/file.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

static enum status read_key(const char *argument, struct audit_key *key, struct error *error)
{
    /* The text comes first: a file that happens to bear a key's name must not stand in for it. */
    enum status status = audit_key_parse(slice_trim(slice_of(argument)), key, error);
    if (status == STATUS_OK || (strchr(argument, '+') != NULL && access(argument, F_OK) != 0)) {
        return status;
    }
    AUTO_BUFFER struct buffer text = buffer_make(4 * KIB);
    TRY(file_read(argument, &text, error));
    return audit_key_parse(slice_trim(buffer_slice(&text)), key, error);
}

static enum status read_older(const char *path, const struct audit_key *key,
                              struct audit_checkpoint *older, struct error *error)
{
    AUTO_BUFFER struct buffer note = buffer_make(AUDIT_CHECKPOINT_LIMIT);
    TRY(file_read(path, &note, error));
    /* A shell's $(...) drops the last newline. */
    if (!slice_ends_with(buffer_slice(&note), "\n")) {
        buffer_append_byte(&note, '\n');
    }
    enum status status = audit_checkpoint_open(buffer_slice(&note), key, older, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", path);
}

static bool is_receipt(const struct cli_call *call)
{
    struct stat about;
    return stat(call->operands.items[0], &about) == 0 && !S_ISDIR(about.st_mode);
}

static enum status check(const struct cli_call *call, struct verify_report *report,
                         struct error *error)
{
    const char *path = call->operands.items[0];
    struct audit_key key;
    TRY(read_key(cli_value(call, "key"), &key, error));
    if (is_receipt(call)) {
        AUTO_BUFFER struct buffer text = buffer_make(AUDIT_LINE_LIMIT);
        TRY(file_read(path, &text, error));
        return verify_receipt(buffer_slice(&text), &key, report, error);
    }
    struct audit_checkpoint older;
    bool extends = cli_has(call, "extends");
    if (extends) {
        TRY(read_older(cli_value(call, "extends"), &key, &older, error));
    }
    TRY(verify_export(path, &key, extends ? &older : NULL, report, error));
    if (report->disagreed > 0) {
        return fail(error, STATUS_INVALID, "%s", report->first_disagreement.message);
    }
    return STATUS_OK;
}

static enum status print_report(const struct verify_report *report, const char *failure,
                                struct error *error)
{
    AUTO_JSON json_t *shown = json_pack(
        "{sb sI sI sI sI sI sI ss*}", "ok", failure == NULL, "records", (json_int_t)report->records,
        "agreed", (json_int_t)report->agreed, "disagreed", (json_int_t)report->disagreed, "erased",
        (json_int_t)report->erased, "withheld", (json_int_t)report->withheld, "other_evaluator",
        (json_int_t)report->other_evaluator, "error", failure);
    return print_json(shown, error);
}

static enum status verify(struct cli_call *call, struct error *error)
{
    if (is_receipt(call) && cli_has(call, "extends")) {
        return cli_misuse(call, error, "--extends takes an export, and this is a receipt");
    }
    struct verify_report report = {0};
    enum status status = check(call, &report, error);
    if (cli_has(call, "json")) {
        TRY(print_report(&report, status == STATUS_OK ? NULL : error->message, error));
        return status;
    }
    TRY(status);
    print_styled(stdout, PRINT_GOOD, "Verified:");
    if (is_receipt(call)) {
        printf(" %" PRId64 " records of this action are in the signed log%s.\n", report.records,
               report.withheld > 0 ? "; some of their content is withheld" : "");
        return STATUS_OK;
    }
    printf(" %" PRId64 " records, unchanged since they were signed%s.\n", report.records,
           cli_has(call, "extends") ? ", and extending the older checkpoint" : "");
    printf("Decided again: %" PRId64 " agreed, %" PRId64 " disagreed. Skipped: %" PRId64
           " erased, %" PRId64 " withheld, %" PRId64 " by another evaluator.\n",
           report.agreed, report.disagreed, report.erased, report.withheld, report.other_evaluator);
    return STATUS_OK;
}

const struct cli_command COMMAND_AUDIT_VERIFY = {
    .name = "audit verify",
    .operands = "OUT",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Check an export, or a receipt, against a public key",
    .details = "Exits 1, and names the first bad record, unless everything holds.",
    .options = {{.name = "key",
                 .value = "KEY",
                 .help = "the verifier key's text, or a file that holds it",
                 .required = true},
                {.name = "extends",
                 .value = "CHECKPOINT",
                 .help = "a file with an older checkpoint, kept elsewhere"},
                CLI_OPTION_JSON},
    .run = verify,
};
