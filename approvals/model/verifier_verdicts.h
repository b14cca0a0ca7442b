/*
 * What a profile's verifiers said of an action, and what follows from that. Pure functions, which
 * the gateway and `audit verify` share.
 *
 * `verdicts` is the `verifiers` field of a record: [{name, verdict, fault?}], or NULL.
 */
#pragma once

#include "approvals/model/run_context.h"
#include "policy/policy.h"

/* The smaller is the stricter. */
enum verifier_verdict {
    VERDICT_DENY = 0,
    VERDICT_UNHEARD,
    VERDICT_ASK,
    VERDICT_PASS,
};

/* NULL for VERDICT_UNHEARD, which nobody says. */
extern const char *const VERDICT_NAMES[4];

enum verifier_verdict verifier_verdict_of(const json_t *verdicts, const char *name);

/* The strictest of what the verifiers of an action's context said; with none, VERDICT_PASS. */
enum verifier_verdict verifier_verdicts_sum(const json_t *verdicts,
                                            const struct run_context *context);

/* Whether a verifier wants a person to look. No grant and no vote on a plan answers that. */
bool verifier_verdicts_ask(const json_t *verdicts);

bool verifier_verdicts_deny(const json_t *verdicts);

/* Whether one asks or denies. Such an objection always reaches the log. */
bool verifier_verdicts_object(const json_t *verdicts);

/* Makes the decision as strict as the verdicts, and never less strict than it was. */
MUST_CHECK enum status verifier_verdicts_tighten(const json_t *verdicts,
                                                 const struct policy_profile *profile,
                                                 struct policy_decision *decision,
                                                 struct error *error);

/* Whether it submits a draft. Verifiers are then heard after its run, and are shown its set. */
bool verifier_verdicts_need_changes(const char *tool, const struct run_context *context);

/* Whether a run can be undone by dropping its outcome, so that verifiers may work beside it. */
bool verifier_verdicts_can_wait(const char *tool, enum policy_enforcement enforcement,
                                const json_t *args, const struct run_context *context);
