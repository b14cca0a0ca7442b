/* What `audit verify` and `audit report` share. */
#pragma once

#include "approvals/audit/verify/verify.h"
#include "gateway/cli/cli.h"

#define CLI_OPTIONS_EVIDENCE                                      \
    {.name = "key",                                               \
     .value = "KEY",                                              \
     .help = "the verifier key's text, or a file that holds it",  \
     .required = true},                                           \
    {                                                             \
        .name = "extends", .value = "CHECKPOINT",                 \
        .help = "a file with an older checkpoint, kept elsewhere" \
    }

/* Verifies the first operand, with those options. Fails unless it is intact. */
MUST_CHECK enum status audit_verify_operand(const struct cli_call *call,
                                            struct replay_observer observer,
                                            struct verify_report *report, struct error *error);

/* Fails with the first disagreement, if there is any. */
MUST_CHECK enum status audit_verify_agreement(const struct verify_report *report,
                                              struct error *error);
