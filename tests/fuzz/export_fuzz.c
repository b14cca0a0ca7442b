/*
 * Exports, receipts and checkpoints, made of a script (see log_script.h): first as they were
 * signed, by a gateway that may have written anything, and then with one bit changed.
 */
#include "approvals/audit/verify/verify.h"
#include "base/text.h"
#include "gateway/admin/report/report.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/log_script.h"

enum finding {
    NOT_INTACT,
    BROKE_RULES,
    KEPT_RULES,
};

/* A verifier calls what does not add up corrupt, and that is no fault of its own. */
static enum finding judge(enum status status, const struct verify_report *report,
                          const struct error *error)
{
    const struct replay_tally *tally = &report->tally;
    bool is_intact = fuzz_accepted(status == STATUS_CORRUPT ? STATUS_INVALID : status, error,
                                   __FILE__, __LINE__);
    insist(is_intact == report->is_intact);
    for (size_t at = 0; at < REPLAY_CLASS_COUNT; at++) {
        insist(tally->counts[at] >= 0);
    }
    for (size_t at = 0; at < tally->findings.count; at++) {
        insist(text_is_valid(slice_of(tally->findings.items[at])));
    }
    if (!is_intact) {
        return NOT_INTACT;
    }
    insist((tally->findings.count > 0) == (tally->counts[REPLAY_DISAGREED] > 0));
    return tally->findings.count > 0 ? BROKE_RULES : KEPT_RULES;
}

/* Whatever the replay lets go on was allowed, or was asked about and has somebody's approval. */
static enum status check_event(void *context, const struct replay_event *event, struct error *error)
{
    TRY(report_observe(context, event, error));
    const struct action *action = event->action;
    if (action == NULL || !(action->status == ACTION_APPROVED || action->status == ACTION_RUNNING ||
                            action->status == ACTION_AUTHORIZED)) {
        return STATUS_OK;
    }
    bool is_approved = action->grant != NULL || action->is_covered;
    for (size_t at = 0; at < action->vote_count; at++) {
        is_approved |= action->votes[at].approves && action->votes[at].gate == action->gate;
    }
    enum policy_effect effect = action->gates[action->gate].effect;
    insist(effect == POLICY_ALLOW || (effect == POLICY_ASK && is_approved));
    return STATUS_OK;
}

static enum finding judge_export(const struct signed_log *log)
{
    struct error error = {0};
    AUTO_VERIFY_REPORT struct verify_report report = {0};
    AUTO_REPORT struct report page = {0};
    insist_ok(report_open(&page, &error));
    const struct verify_options options = {.key = &log->key, .observer = {check_event, &page}};
    fixture_write("records.jsonl", buffer_slice(&log->records));
    fixture_write("payloads.jsonl", buffer_slice(&log->payloads));
    fixture_write("checkpoint", buffer_slice(&log->checkpoint));
    enum status status = verify_export(fixture_folder(), &options, &report, &error);
    insist(status != STATUS_OK || report.records == log->tree.size);
    return judge(status, &report, &error);
}

static enum finding judge_receipt(const struct signed_log *log)
{
    struct error error = {0};
    AUTO_VERIFY_REPORT struct verify_report report = {0};
    enum status status = verify_receipt(buffer_slice(&log->receipt), &log->key, &report, &error);
    return judge(status, &report, &error);
}

/* The input's hash chooses the file and the bit. */
static void check_damage(struct signed_log *log, struct slice input)
{
    struct buffer *files[] = {&log->records, &log->payloads, &log->checkpoint, &log->receipt};
    struct hash hash = hash_of(input);
    uint32_t choices[3];
    memcpy(choices, hash.bytes, sizeof choices);
    struct buffer *file = files[choices[0] % COUNT_OF(files)];
    if (file->length == 0) {
        return;
    }
    unsigned char bit = (unsigned char)(1U << choices[2] % 8);
    ((unsigned char *)file->data)[choices[1] % file->length] ^= bit;
    if (file == &log->receipt) {
        judge_receipt(log); /* Not all of a receipt is signed, so it may still hold. */
    } else {
        insist(judge_export(log) == NOT_INTACT);
    }
}

void fuzz_one(struct slice input)
{
    CLEANUP(signed_log_release) struct signed_log log = {0};
    if (!log_script_sign(input, &log)) {
        return;
    }
    enum finding of_export = judge_export(&log);
    if (of_export == KEPT_RULES) {
        fuzz_reach();
    }
    if (log.receipt.length > 0) {
        /* A receipt holds a part of what the export does, so it can show no further breach. */
        insist(judge_receipt(&log) != BROKE_RULES || of_export != KEPT_RULES);
    }
    if (of_export != NOT_INTACT) {
        check_damage(&log, input);
    }
}
