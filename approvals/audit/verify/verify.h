/* The verifier. It needs files and a public key: no database, no gateway, no trust. */
#pragma once

#include "approvals/audit/checkpoint.h"
#include "approvals/audit/verify/replay.h"

struct verify_report {
    int64_t records;
    bool is_intact; /* all of it is what was signed, whatever it says */
    struct audit_key signer;
    size_t rotations;
    enum action_status open_status; /* where a receipt ends, if more records could follow */
    char checkpoint[KIB];
    struct audit_range range; /* whose content it holds */
    struct replay_tally tally;
};

void verify_report_release(struct verify_report *report);
#define AUTO_VERIFY_REPORT CLEANUP(verify_report_release)

struct verify_options {
    const struct audit_key *key; /* any that the log has had */
    struct slice older;          /* a checkpoint that it must extend; or empty */
    struct replay_observer observer;

    /* Called now and then, on any thread but on one at a time. May be NULL. */
    void (*show_progress)(int64_t done, int64_t total);
};

/*
 * Checks an export and replays it, filling a zeroed report. Fails, naming the first bad record,
 * unless it is whole and signed. Whether the rules were followed is in the report's tally.
 */
MUST_CHECK enum status verify_export(const char *folder, const struct verify_options *options,
                                     struct verify_report *report, struct error *error);

/*
 * The same for a receipt, whose records must be one action's, without a gap. It holds no policy and
 * no people, so its action can disagree with itself, but never counts as agreed.
 */
MUST_CHECK enum status verify_receipt(struct slice text, const struct audit_key *key,
                                      struct verify_report *report, struct error *error);
