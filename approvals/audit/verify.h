/* The verifier. It needs files and a public key: no database, no gateway, no trust. */
#pragma once

#include "approvals/audit/checkpoint.h"

/* Each submitted action counts once among the last five. One that was skipped never agrees. */
struct verify_report {
    int64_t records;
    int64_t agreed;    /* the logged policy decides it as the log says */
    int64_t disagreed; /* it does not */
    int64_t erased;
    int64_t withheld; /* its content lies outside the export's period */
    int64_t other_evaluator;
    struct error first_disagreement;
};

/*
 * Checks an export in one pass and flat memory, and fills a zeroed report. Fails, naming the first
 * bad record, unless it is whole and signed. `older`, unless NULL, is a checkpoint it must extend.
 */
MUST_CHECK enum status verify_export(const char *folder, const struct audit_key *key,
                                     const struct audit_checkpoint *older,
                                     struct verify_report *report, struct error *error);

/* Checks that a receipt's records are one action's, without a gap, and are in the signed log. */
MUST_CHECK enum status verify_receipt(struct slice text, const struct audit_key *key,
                                      struct verify_report *report, struct error *error);
