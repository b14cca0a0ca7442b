#include "approvals/model/verifier_verdicts.h"

#include "base/text.h"

#define REASON_LIMIT (4 * KIB) /* of what the verdicts add */

const char *const VERDICT_NAMES[4] = {
    [VERDICT_DENY] = "deny", [VERDICT_ASK] = "ask", [VERDICT_PASS] = "pass"};

static enum verifier_verdict kind_of(const json_t *verdict)
{
    int kind =
        text_index_of(json_get_slice(verdict, "verdict"), VERDICT_NAMES, COUNT_OF(VERDICT_NAMES));
    return kind < 0 ? VERDICT_UNHEARD : (enum verifier_verdict)kind;
}

/* A word that is none counts as no answer. */
enum verifier_verdict verifier_verdict_of(const json_t *verdicts, const char *name)
{
    for (size_t at = 0; at < json_array_size(verdicts); at++) {
        if (slice_is(json_get_slice(json_array_get(verdicts, at), "name"), name)) {
            return kind_of(json_array_get(verdicts, at));
        }
    }
    return VERDICT_UNHEARD;
}

enum verifier_verdict verifier_verdicts_sum(const json_t *verdicts,
                                            const struct run_context *context)
{
    const json_t *names = context->verifiers;
    enum verifier_verdict sum = VERDICT_PASS;
    for (size_t at = 0; at < json_array_size(names); at++) {
        enum verifier_verdict kind =
            verifier_verdict_of(verdicts, json_slice(json_array_get(names, at)).data);
        sum = kind < sum ? kind : sum;
    }
    return sum;
}

static const char *who_said(const json_t *verdicts, enum verifier_verdict kind)
{
    for (size_t at = 0; at < json_array_size(verdicts); at++) {
        if (kind_of(json_array_get(verdicts, at)) == kind) {
            return json_get_slice(json_array_get(verdicts, at), "name").data;
        }
    }
    return NULL;
}

bool verifier_verdicts_ask(const json_t *verdicts)
{
    return who_said(verdicts, VERDICT_ASK) != NULL;
}

bool verifier_verdicts_deny(const json_t *verdicts)
{
    return who_said(verdicts, VERDICT_DENY) != NULL;
}

bool verifier_verdicts_object(const json_t *verdicts)
{
    return verifier_verdicts_deny(verdicts) || verifier_verdicts_ask(verdicts);
}

static enum status give_reason(const json_t *verdicts, enum verifier_verdict kind,
                               const char *opening, struct policy_decision *decision,
                               struct error *error)
{
    AUTO_BUFFER struct buffer reason = buffer_make(REASON_LIMIT + slice_of(opening).length);
    buffer_append(&reason, slice_of(opening));
    for (size_t at = 0; at < json_array_size(verdicts); at++) {
        const json_t *verdict = json_array_get(verdicts, at);
        if (kind_of(verdict) == kind) {
            buffer_printf(&reason, "%sThe verifier \"%.200s\" %s.", reason.length == 0 ? "" : " ",
                          json_get_slice(verdict, "name").data,
                          kind == VERDICT_DENY ? "denied it"
                          : json_get_text(verdict, "fault") != NULL
                              ? "gave no usable answer, so a person decides"
                              : "wants a person to decide");
        }
    }
    free(TAKE(decision->reason));
    return buffer_take(&reason, &decision->reason, error);
}

/* The policy's rules, requirements and charges were those of another effect. */
static void overrule(struct policy_decision *decision, enum policy_effect effect)
{
    string_list_release(&decision->rules);
    decision->requirement_count = 0;
    decision->charge_count = 0;
    decision->effect = effect;
}

enum status verifier_verdicts_tighten(const json_t *verdicts, const struct policy_profile *profile,
                                      struct policy_decision *decision, struct error *error)
{
    if (decision->effect == POLICY_DENY) {
        return STATUS_OK;
    }
    if (verifier_verdicts_deny(verdicts)) {
        overrule(decision, POLICY_DENY);
        return give_reason(verdicts, VERDICT_DENY, NULL, decision, error);
    }
    if (!verifier_verdicts_ask(verdicts)) {
        return STATUS_OK;
    }
    bool was_asked = decision->effect == POLICY_ASK;
    if (!was_asked) {
        overrule(decision, POLICY_ASK);
    }
    TRY(policy_decision_add_requirement(decision, &profile->approval, error));
    return give_reason(verdicts, VERDICT_ASK, was_asked ? decision->reason : NULL, decision, error);
}

bool verifier_verdicts_need_changes(const char *tool, const struct run_context *context)
{
    return context->draft != NULL && tool_kind_of(tool) == TOOL_SUBMIT_DRAFT;
}

bool verifier_verdicts_can_wait(const char *tool, enum policy_enforcement enforcement,
                                const json_t *args, const struct run_context *context)
{
    if (context->draft_name != NULL) {
        return verifier_verdicts_need_changes(tool, context);
    }
    return enforcement == POLICY_ENFORCED_BY_SANDBOX && tool_of(tool)->can_be_withheld &&
           (context->writes == RUN_WRITES_NONE || context->writes == RUN_WRITES_STAGED) &&
           (context->network == RUN_NETWORK_UNUSED || context->network == RUN_NETWORK_NONE) &&
           json_object_get(args, "interpreter") == NULL;
}
