#include "approvals/model/recheck_policy.h"

#include "approvals/model/verifier_verdicts.h"

struct policy_action recheck_policy_input(const struct snapshot *snapshot,
                                          const struct action *action)
{
    return (struct policy_action){
        .agent = snapshot_name_of(snapshot, action->agent),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, action->agent)),
        .tool = action->tool,
        .args = action->args,
        .enforcement = &action->enforcement,
        .is_untrusted = action->is_untrusted,
        .draft = {action->context.draft, action->context.draft_name, action->context.workspace},
        .sender = action_sender(action),
    };
}

enum status recheck_policy_normalize(const struct policy_action *asked, json_t **normalized,
                                     struct error *error)
{
    return asked->sender == POLICY_SENT_BY_AGENT
               ? policy_normalize(asked->profile, asked->tool, asked->args, normalized, error)
               : policy_normalize_by_code(asked->args, normalized, error);
}

static enum status check_decision(const struct policy_decision *now, const struct gate *then,
                                  struct error *error)
{
    if (now->effect == POLICY_DENY) {
        return fail(error, STATUS_CONFLICT, "the policy now denies it: %s", now->reason);
    }
    if (now->effect == POLICY_ASK && !requirements_cover(&then->requirements, now)) {
        return fail(error, STATUS_CONFLICT, "the policy now asks for a stricter approval");
    }
    return STATUS_OK;
}

static bool has_changed_since(const struct snapshot *snapshot, const struct action *action,
                              const struct gate *gate)
{
    const struct principal *agent = snapshot_find(snapshot, action->agent);
    return gate->policy_record != snapshot->policy_record ||
           (agent != NULL && principal_standing(agent)->record > gate->people_record);
}

bool recheck_policy_has_changed(const struct snapshot *snapshot, const struct action *action)
{
    return has_changed_since(snapshot, action, &action->gates[action_first_gate(action)]);
}

bool recheck_policy_needs_changes(const struct snapshot *snapshot, const struct action *action)
{
    return snapshot_find(snapshot, action->agent) == NULL ||
           has_changed_since(snapshot, action, &action->gates[GATE_CHANGES]);
}

enum status recheck_policy(const struct snapshot *snapshot, const struct action *action,
                           const struct policy_action *asked, struct error *error)
{
    bool is_asked_once = action_first_gate(action) == GATE_CHANGES;
    const struct gate *first = &action->gates[action_first_gate(action)];
    if (first->policy_record == snapshot->policy_record &&
        first->people_record == snapshot->people_record) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(action_decide_again(action, snapshot->policy, asked, &decision, error));
    TRY(check_decision(&decision, first, error));
    bool is_outline = action->changes == NULL && action->outline != NULL;
    if (action->gate == GATE_RUN ||
        (is_outline && !recheck_policy_needs_changes(snapshot, action))) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision on_changes = {0};
    TRY(action_decide_changes(snapshot->policy, asked->profile, action, action->changes,
                              action->git, &on_changes, error));
    if (action->withheld != NULL) {
        TRY(verifier_verdicts_tighten(action->verdicts, asked->profile, &on_changes, error));
    }
    if (is_asked_once && on_changes.effect == POLICY_ASK) {
        return STATUS_OK;
    }
    return check_decision(&on_changes, &action->gates[GATE_CHANGES], error);
}
