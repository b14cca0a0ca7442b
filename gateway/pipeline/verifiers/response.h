/* What a verifier's reply amounts to. Whatever is wrong with one, it asks. */
#pragma once

#include "approvals/model/verifier_verdicts.h"

#define VERIFIER_RESPONSE_LIMIT (64 * KIB)
#define VERIFIER_RESPONSE_FINDING_LIMIT (2 * KIB)

/* Why a verifier's own word could not be had, as the log names it. */
#define FAULT_MISSING "missing"
#define FAULT_TIMEOUT "timeout"
#define FAULT_FAILED "failed"
#define FAULT_GARBLED "garbled"

struct verifier_response {
    enum verifier_verdict kind;
    const char *fault; /* or NULL */
    json_t *finding;   /* a string; or NULL */
};

/* The caller releases the finding of each. */
struct verifier_response verifier_response_read(const struct buffer *reply);
struct verifier_response verifier_response_of_fault(const char *fault, const char *cause);
