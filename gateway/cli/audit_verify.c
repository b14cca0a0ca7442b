#include "gateway/cli/audit_verify.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

#define LONG_LOG_RECORDS 100000

static enum status read_key(const char *argument, struct audit_key *key, struct error *error)
{
    /* The text comes first: a file that happens to bear a key's name must not stand in for it. */
    enum status status = audit_key_parse(slice_trim(slice_of(argument)), key, error);
    if (status == STATUS_OK || (strchr(argument, '+') != NULL && access(argument, F_OK) != 0)) {
        return status;
    }
    AUTO_BUFFER struct buffer text = buffer_make(4 * KIB);
    TRY(file_read_text(argument, &text, error));
    return audit_key_parse(slice_trim(buffer_slice(&text)), key, error);
}

static enum status read_older(const char *path, struct buffer *note, struct error *error)
{
    TRY(file_read_text(path, note, error));
    /* The body of an audit.checkpoint webhook will do too. */
    AUTO_JSON json_t *event = NULL;
    if (json_parse_strict(buffer_slice(note), &event, error) == STATUS_OK) {
        buffer_reset(note);
        buffer_append(note, json_get_slice(json_object_get(event, "data"), "checkpoint"));
    }
    /* A shell's $(...) drops the last newline. */
    if (!slice_ends_with(buffer_slice(note), "\n")) {
        buffer_append_byte(note, '\n');
    }
    return buffer_check(note, error);
}

static bool is_receipt(const struct cli_call *call)
{
    struct stat about;
    return stat(call->operands.items[0], &about) == 0 && !S_ISDIR(about.st_mode);
}

/* On a terminal one line, written over; elsewhere a line for each tenth. */
static void show_progress(int64_t done, int64_t total)
{
    static int64_t shown;
    bool is_terminal = isatty(STDERR_FILENO);
    int64_t percent =
        total < LONG_LOG_RECORDS ? 0 : (int64_t)(100.0 * (double)done / (double)total);
    if (percent >= shown + (is_terminal ? 1 : 10) || (percent == 100 && shown < 100)) {
        shown = percent;
        fprintf(stderr, "Checked %" PRId64 " of %" PRId64 " records (%" PRId64 "%%)%c", done, total,
                percent, is_terminal && percent < 100 ? '\r' : '\n');
    }
}

enum status audit_verify_operand(const struct cli_call *call, struct replay_observer observer,
                                 struct verify_report *report, struct error *error)
{
    const char *path = call->operands.items[0];
    struct audit_key key;
    TRY(read_key(cli_value(call, "key"), &key, error));
    if (is_receipt(call) && observer.observe == NULL) {
        AUTO_BUFFER struct buffer text = buffer_make(AUDIT_LINE_LIMIT);
        TRY(file_read_text(path, &text, error));
        return verify_receipt(buffer_slice(&text), &key, report, error);
    }
    AUTO_BUFFER struct buffer older = buffer_make(AUDIT_CHECKPOINT_LIMIT);
    if (cli_has(call, "extends")) {
        TRY(read_older(cli_value(call, "extends"), &older, error));
    }
    const struct verify_options options = {&key, buffer_slice(&older), observer, show_progress};
    return verify_export(path, &options, report, error);
}

enum status audit_verify_agreement(const struct verify_report *report, struct error *error)
{
    const struct string_list *findings = &report->tally.findings;
    return findings->count == 0 ? STATUS_OK : fail(error, STATUS_INVALID, "%s", findings->items[0]);
}

static enum status print_as_json(const struct verify_report *report, const char *failure,
                                 struct error *error)
{
    static const struct replay_tally nothing = {0};
    /* What was made of records that may not be genuine counts for nothing. */
    const struct replay_tally *tally = report->is_intact ? &report->tally : &nothing;
    AUTO_JSON json_t *shown =
        json_pack("{sb sI sI sI sI sI sI}", "ok", failure == NULL, "records",
                  (json_int_t)report->records, "agreed", (json_int_t)tally->counts[REPLAY_AGREED],
                  "disagreed", (json_int_t)tally->counts[REPLAY_DISAGREED], "erased",
                  (json_int_t)tally->counts[REPLAY_ERASED], "withheld",
                  (json_int_t)tally->counts[REPLAY_WITHHELD], "other_evaluator",
                  (json_int_t)tally->counts[REPLAY_OTHER_EVALUATOR]);
    if (report->open_status != ACTION_NONE) {
        TRY(json_put(shown, "open", json_string(ACTION_STATUS_NAMES[report->open_status]), error));
    }
    if (failure != NULL &&
        json_object_update_new(shown, json_pack("{ss sb so}", "error", failure, "intact",
                                                report->is_intact, "findings",
                                                json_from_strings(&tally->findings))) != 0) {
        return fail_memory(error);
    }
    return print_json(shown, error);
}

static void print_in_words(const struct cli_call *call, const struct verify_report *report)
{
    const int64_t *counts = report->tally.counts;
    print_styled(stdout, PRINT_GOOD, "Integrity:");
    printf(" %" PRId64 " records%s, unchanged since they were signed%s", report->records,
           is_receipt(call) ? " of this action" : "",
           cli_has(call, "extends") ? ", and extending the older checkpoint" : "");
    if (report->rotations > 0) {
        printf("; the key was rotated %zu time%s", report->rotations,
               report->rotations == 1 ? "" : "s");
    }
    puts(".");
    print_styled(stdout, counts[REPLAY_DISAGREED] == 0 ? PRINT_GOOD : PRINT_BAD, "Replay:");
    if (!is_receipt(call)) {
        printf(" %" PRId64 " agreed, %" PRId64 " disagreed. Skipped: %" PRId64 " erased, %" PRId64
               " withheld, %" PRId64 " by another evaluator.\n",
               counts[REPLAY_AGREED], counts[REPLAY_DISAGREED], counts[REPLAY_ERASED],
               counts[REPLAY_WITHHELD], counts[REPLAY_OTHER_EVALUATOR]);
    } else if (counts[REPLAY_DISAGREED] == 0) {
        printf(" its digests, deadlines and number of votes hold%s. Its policy and its voters' "
               "eligibility take an export.\n",
               counts[REPLAY_WITHHELD] > 0 ? ", though some content is withheld or erased" : "");
    } else {
        puts(" its records contradict each other.");
    }
    if (report->open_status != ACTION_NONE) {
        print_styled(stdout, PRINT_WARNING, "No outcome:");
        printf(" its records end while the action is %s. Later ones may have been left out.\n",
               ACTION_STATUS_NAMES[report->open_status]);
    }
    for (size_t at = 0; at < report->tally.findings.count; at++) {
        fputs("  ", stdout);
        print_visible(stdout, PRINT_PLAIN, slice_of(report->tally.findings.items[at]),
                      TEXT_ONE_LINE);
        putchar('\n');
    }
}

static enum status verify(struct cli_call *call, struct error *error)
{
    if (is_receipt(call) && cli_has(call, "extends")) {
        return cli_misuse(call, error, "--extends takes an export, and this is a receipt");
    }
    AUTO_VERIFY_REPORT struct verify_report report = {0};
    enum status status = audit_verify_operand(call, (struct replay_observer){0}, &report, error);
    status = status == STATUS_OK ? audit_verify_agreement(&report, error) : status;
    if (cli_has(call, "json")) {
        struct error printing;
        if (print_as_json(&report, status == STATUS_OK ? NULL : error->message, &printing) !=
            STATUS_OK) {
            return fail(error, STATUS_SYSTEM, "%s", printing.message);
        }
    } else if (report.is_intact) {
        print_in_words(call, &report);
    }
    return status;
}

const struct cli_command COMMAND_AUDIT_VERIFY = {
    .name = "audit verify",
    .operands = "OUT",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Check an export, or a receipt, against a public key",
    .details = "Checks that it is what was signed, then that every action followed the rules.\n"
               "Exits 1, and names the first bad record, unless both hold.",
    .options = {CLI_OPTIONS_EVIDENCE, CLI_OPTION_JSON},
    .run = verify,
};
