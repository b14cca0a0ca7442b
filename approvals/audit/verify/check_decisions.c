/* Puts an action, and then its changes, to the logged policy again. */
#include "approvals/audit/verify/replay_state.h"
#include "approvals/model/plan_coverage.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/model/verifier_verdicts.h"
#include "base/text.h"

static bool same_names(const json_t *array, const struct string_list *names)
{
    bool is_same = json_array_size(array) == names->count;
    for (size_t at = 0; at < names->count && is_same; at++) {
        is_same = slice_is(json_slice(json_array_get(array, at)), names->items[at]);
    }
    return is_same;
}

/* `record` is the one that brought the action to the gate. */
static enum status compare(const struct gate *gate, const json_t *record,
                           const struct policy_decision *decision, struct error *error)
{
    if (decision->effect != gate->effect) {
        return disagree(error, "the log says %s, and the policy says %s",
                        POLICY_EFFECT_NAMES[gate->effect], POLICY_EFFECT_NAMES[decision->effect]);
    }
    if (!same_names(json_object_get(record, "rules"), &decision->rules)) {
        return disagree(error, "the log names other rules than those that decide it");
    }
    return requirements_cover(&gate->requirements, decision)
               ? STATUS_OK
               : disagree(error, "it asked for less approval than the policy does: a short quorum, "
                                 "other people or more time");
}

static enum status check_verified(const struct action *action, const struct policy_profile *profile,
                                  struct error *error)
{
    if (!same_names(action->context.verifiers, &profile->verifiers)) {
        return disagree(error, "its verifiers are not those of its profile");
    }
    if (verifier_verdicts_need_changes(action->tool, &action->context)) {
        return STATUS_OK;
    }
    bool can_wait = action->gates[GATE_RUN].effect == POLICY_ALLOW &&
                    action->status == ACTION_APPROVED &&
                    verifier_verdicts_can_wait(action->tool, action->enforcement, action->args,
                                               &action->context);
    return verifier_verdicts_sum(action->verdicts, &action->context) == VERDICT_UNHEARD && !can_wait
               ? disagree(error, "its verifiers were not heard first")
               : STATUS_OK;
}

/* The context is what the sandbox was built from. */
static enum status check_reach(const struct action *action, const struct policy_profile *profile,
                               struct error *error)
{
    const struct run_context *context = &action->context;
    bool has_network = context->network == RUN_NETWORK_HOSTS
                           ? same_names(context->network_setting, &profile->network_hosts)
                           : context->network != RUN_NETWORK_ANY || profile->network_any;
    has_network &= !context->asks_about_hosts || profile->asks_about_hosts;
    bool has_writes = context->writes == RUN_WRITES_UNUSED || context->writes == RUN_WRITES_NONE ||
                      context->writes == run_writes_of(profile);
    return has_network && has_writes
               ? STATUS_OK
               : disagree(error, "it was given a network or writes that its profile lacks");
}

/* For one that the log does not end at once. */
static enum status check_admitted(struct replay *replay, const struct action *action,
                                  const struct policy_profile *profile,
                                  const struct policy_decision *decision, struct error *error)
{
    if (action->enforcement != decision->enforcement) {
        return disagree(error, "its enforcement is not its profile's");
    }
    if (action->status == ACTION_AUTHORIZED &&
        action->expires_ms > action->gates[GATE_RUN].since_ms + profile->approval.expires_ms) {
        return disagree(error, "its deadline was put off");
    }
    TRY(check_verified(action, profile, error));
    TRY(check_reach(action, profile, error));
    for (size_t at = 0; at < decision->charge_count; at++) {
        TRY(totals_check_charge(&replay->totals, action, &decision->charges[at], error));
    }
    return replay_earlier_votes(replay, action, decision, error);
}

static enum status decide_submission(const struct replay *replay, const struct action *action,
                                     struct policy_decision *decision, struct error *error)
{
    const json_t *record = action->entries.items[0].record;
    struct policy_action asked = recheck_policy_input(replay->snapshot, action);
    int expected = text_index_of(json_get_slice(record, "expected"), POLICY_ENFORCEMENT_NAMES,
                                 COUNT_OF(POLICY_ENFORCEMENT_NAMES));
    enum policy_enforcement enforcement =
        expected < 0 ? action->enforcement : (enum policy_enforcement)expected;
    AUTO_JSON json_t *args = NULL;
    TRY(recheck_policy_normalize(&asked, &args, error));
    if (!json_same(args, action->args)) {
        return disagree(error, "its arguments are not in the form that is decided");
    }
    asked.enforcement = &enforcement;
    TRY(action_decide_again(action, replay->snapshot->policy, &asked, decision, error));
    return compare(&action->gates[action_first_gate(action)], record, decision, error);
}

/* No older evaluator is kept, so its decision can be confirmed, and not refuted. */
static bool is_of_older_evaluator(const json_t *record)
{
    int64_t evaluator = json_get_integer(record, "evaluator");
    return evaluator >= 1 && evaluator < POLICY_EVALUATOR_VERSION;
}

bool replay_can_decide(struct replay *replay, const struct action *action)
{
    const json_t *record = action->entries.items[0].record;
    const struct principal *agent = snapshot_find(replay->snapshot, action->agent);
    bool is_older = is_of_older_evaluator(record);
    enum replay_class lack = replay->policy_lack;
    if (!is_older && json_get_integer(record, "evaluator") != POLICY_EVALUATOR_VERSION) {
        lack = REPLAY_OTHER_EVALUATOR;
    } else if (agent != NULL && agent->identity == NULL) {
        lack = REPLAY_ERASED;
    }
    /* Content that is missing has been counted already. */
    bool has_content =
        action->args != NULL && (action->gate == GATE_RUN || action->changes != NULL);
    struct error ignored;
    AUTO_DECISION struct policy_decision decision = {0};
    if (lack == REPLAY_AGREED && has_content && is_older &&
        decide_submission(replay, action, &decision, &ignored) != STATUS_OK) {
        lack = REPLAY_OTHER_EVALUATOR;
    }
    replay_skip(replay, lack);
    return lack == REPLAY_AGREED && has_content;
}

static enum status decide(struct replay *replay, const struct action *action, bool is_admitted,
                          struct error *error)
{
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(decide_submission(replay, action, &decision, error));
    const struct policy_profile *profile = recheck_policy_input(replay->snapshot, action).profile;
    return is_admitted ? check_admitted(replay, action, profile, &decision, error) : STATUS_OK;
}

enum status replay_submission(struct replay *replay, const struct action *action,
                              struct error *error)
{
    const struct snapshot *snapshot = replay->snapshot;
    bool is_admitted = action->status == ACTION_PENDING || chain_is_released(action->status);
    if (action_changes_policy(action)) {
        return action->status == ACTION_PENDING && strcmp(action->tool, TOOL_CHANGE_POLICY) == 0
                   ? STATUS_OK
                   : disagree(error,
                              "the operator submits nothing but changes of policy, for approval");
    }
    TRY(action->plan != NULL ? replay_plan_step(replay, action, error) : STATUS_OK);
    if (action->is_skipped || snapshot_is_frozen(snapshot, action->agent)) {
        return is_admitted
                   ? disagree(error, "it was let through although %s",
                              action->is_skipped ? "it was never decided" : "its agent was frozen")
                   : STATUS_OK;
    }
    if (!principal_has_role(snapshot_find(snapshot, action->agent), ROLE_AGENT)) {
        return disagree(error, "its agent was unknown or disabled");
    }
    if (replay_can_decide(replay, action)) {
        TRY(decide(replay, action, is_admitted, error));
    } else if (is_admitted) {
        TRY(replay_earlier_votes(replay, action, NULL, error));
    }
    return is_admitted ? replay_barred(replay, action, error) : STATUS_OK;
}

enum status replay_changes(struct replay *replay, const struct action *action, struct error *error)
{
    if (!replay_can_decide(replay, action)) {
        return STATUS_OK;
    }
    const struct policy_profile *profile = recheck_policy_input(replay->snapshot, action).profile;
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(action_decide_changes(replay->snapshot->policy, profile, action, action->changes,
                              action->git, &decision, error));
    TRY(verifier_verdicts_tighten(json_object_get(chain_newest(action)->record, "verifiers"),
                                  profile, &decision, error));
    const json_t *record = chain_newest(action)->record;
    enum status status = compare(&action->gates[action->gate], record, &decision, error);
    if (status != STATUS_OK && is_of_older_evaluator(record)) {
        replay_skip(replay, REPLAY_OTHER_EVALUATOR);
        return STATUS_OK;
    }
    TRY(status);
    bool is_covered = decision.effect == POLICY_ASK && action->status == ACTION_RUNNING;
    if (is_covered && action->has_files_checked &&
        !plan_coverage_holds_for_changes(action, action->changes)) {
        return disagree(error, "its changes are not those that its plan showed");
    }
    return is_covered && !requirements_cover(&action->gates[GATE_RUN].requirements, &decision)
               ? disagree(error, "its changes need more approval than its plan had")
               : STATUS_OK;
}
