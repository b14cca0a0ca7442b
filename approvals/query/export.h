/* What leaves the gateway to be checked elsewhere: exports, receipts and proofs. */
#pragma once

#include <stdio.h>

#include "approvals/ledger/ledger.h"
#include "approvals/model/action.h"

/* An export is the log up to and including the record of that export. */
struct audit_export {
    const char *actor;
    struct audit_range range;

    /* Set by export_begin(). */
    int64_t size;
    char checkpoint[1024];
};

/* A writer_step: logs the export, and signs the log at that point. */
MUST_CHECK enum status export_begin(struct transaction *transaction, void *extract,
                                    struct error *error);

/* STATUS_CONFLICT if content has been erased since, which the export could not account for. */
MUST_CHECK enum status export_check(const struct transaction *transaction,
                                    const struct audit_export *extract, struct error *error);

/* After that has been committed, these write its two large files, in flat memory. */
typedef enum status export_writer(const struct transaction *transaction,
                                  const struct audit_export *extract, FILE *out,
                                  struct error *error);
MUST_CHECK export_writer export_write_records;
MUST_CHECK export_writer export_write_payloads;

/*
 * The action's records and payloads, each record with its proof under the newest checkpoint.
 * Payloads whose names are `withheld` are left out.
 */
MUST_CHECK enum status export_receipt(const struct transaction *transaction,
                                      const struct action *action,
                                      const struct string_list *withheld, json_t **receipt,
                                      struct error *error);

/* The verifier key in force, or the first, as text. */
MUST_CHECK enum status export_key(const struct transaction *transaction, bool is_first,
                                  struct buffer *text, struct error *error);

/* The newest checkpoint, with the proof that it extends the log of `old_size` records. */
MUST_CHECK enum status export_consistency_proof(const struct transaction *transaction,
                                                int64_t old_size, json_t **proof,
                                                struct error *error);
