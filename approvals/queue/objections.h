/*
 * A verifier's `ask` or `deny` that no action's record can hold: its call was refused or joined to
 * an earlier one, or its run had lost its lease. Without a record, an agent could send the same
 * call again and again until a verifier let it pass, and nobody would know.
 */
#pragma once

#include "approvals/ledger/ledger.h"

struct objection {
    const char *action; /* the id that the verifiers were told, which the log may lack */
    const char *agent;
    const char *tool;
    json_t *verdicts;

    /* Each may be NULL. */
    const char *plan;
    const char *joined; /* the action that the call was answered with */
    const char *edits;
};

/* The record holds no content, since erasing an action would not reach it. */
MUST_CHECK enum status objection_log(struct transaction *transaction,
                                     const struct objection *objection, struct error *error);
