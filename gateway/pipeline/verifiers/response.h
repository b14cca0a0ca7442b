/* What a verifier's reply amounts to. Whatever is wrong with one, it asks. */
#pragma once

#include "approvals/model/verifier_verdicts.h"

#define ANSWER_LIMIT (64 * KIB)
#define ANSWER_FINDING_LIMIT (2 * KIB)

/* Why a verifier's own word could not be had, as the log names it. */
#define FAULT_MISSING "missing"
#define FAULT_TIMEOUT "timeout"
#define FAULT_FAILED "failed"
#define FAULT_GARBLED "garbled"

struct answer {
    enum verdict_kind kind;
    const char *fault; /* or NULL */
    json_t *finding;   /* a string; or NULL */
};

/* The caller releases the finding of each. */
struct answer answer_read(const struct buffer *reply);
struct answer answer_of_fault(const char *fault, const char *cause);
