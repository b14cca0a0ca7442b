#include "approvals/query/backtest.h"

#include "approvals/model/budgets.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/model/summary_line.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/query/history.h"
#include "approvals/query/policy_warnings.h"

struct spending {
    struct id agent;
    const char *rule;
    int64_t time_ms;
    double amount;
};

struct backtest {
    const struct snapshot *snapshot;
    const struct policy *policy;
    size_t most_listed;

    const struct action *action; /* the one in hand */
    struct spending *spendings;
    size_t spending_count;

    int64_t replayed;
    int64_t skipped;
    int64_t changed;
    json_t *listed;
};

static void backtest_release(struct backtest *backtest)
{
    free(backtest->spendings);
    json_decref(backtest->listed);
}

static enum status read_spent(const void *context, const struct policy_charge *charge,
                              double *spent, struct error *error)
{
    (void)error;
    const struct backtest *backtest = context;
    int64_t after_ms = id_time_ms(&backtest->action->id) - charge->window_ms;
    for (size_t count = backtest->spending_count;
         count > 0 && backtest->spendings[count - 1].time_ms > after_ms; count--) {
        const struct spending *past = &backtest->spendings[count - 1];
        if (id_is(&past->agent, backtest->action->agent) && strcmp(past->rule, charge->rule) == 0) {
            *spent += past->amount;
        }
    }
    return STATUS_OK;
}

static enum status decide(struct backtest *backtest, struct policy_action asked,
                          struct policy_decision *decision, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    CLEANUP(budget_facts_release) struct budget_facts facts = {0};
    TRY(recheck_policy_normalize(&asked, &args, error));
    asked.args = args;
    TRY(policy_decide(backtest->policy, &asked, NULL, decision, error));
    TRY(budgets_settle(backtest->policy, &asked, read_spent, backtest, &facts, decision, error));
    TRY(verifier_verdicts_tighten(
        json_object_get(backtest->action->entries.items[0].record, "verifiers"), asked.profile,
        decision, error));
    for (size_t at = 0; at < decision->charge_count; at++) {
        struct spending *spending = LIST_PUSH(backtest->spendings, backtest->spending_count);
        if (spending == NULL) {
            return fail_memory(error);
        }
        *spending =
            (struct spending){id_from(backtest->action->agent), decision->charges[at].rule,
                              id_time_ms(&backtest->action->id), decision->charges[at].amount};
    }
    return STATUS_OK;
}

/* Lists the action if the gate's decision differs: in its effect, or in whom it asks. */
static enum status compare(struct backtest *backtest, const struct gate *was, enum action_gate gate,
                           const struct policy_decision *now, bool *differs, struct error *error)
{
    *differs = was->effect != now->effect ||
               (now->effect == POLICY_ASK && !requirements_are_those_of(&was->requirements, now));
    backtest->changed += *differs;
    bool is_full =
        backtest->most_listed != 0 && json_array_size(backtest->listed) == backtest->most_listed;
    if (!*differs || is_full) {
        return STATUS_OK;
    }
    const struct action *action = backtest->action;
    AUTO_BUFFER struct buffer summary = buffer_make(SUMMARY_LINE_LIMIT);
    TRY(summary_line_append(&summary, backtest->snapshot, action, NULL, error));
    return json_push(backtest->listed,
                     json_pack("{ss ss ss ss ss ss ss ss ss}", "id", action->id.text, "created_at",
                               clock_format(id_time_ms(&action->id)).text, "agent",
                               snapshot_name_of(backtest->snapshot, action->agent), "tool",
                               action->tool, "summary", buffer_text(&summary), "gate",
                               ACTION_GATE_NAMES[gate], "was", POLICY_EFFECT_NAMES[was->effect],
                               "now", POLICY_EFFECT_NAMES[now->effect], "reason", now->reason),
                     error);
}

static enum status backtest_action(void *context, const struct action *action, struct error *error)
{
    struct backtest *backtest = context;
    const struct principal *agent = snapshot_find(backtest->snapshot, action->agent);
    if (agent == NULL) {
        return STATUS_OK; /* a change of policy */
    }
    backtest->action = action;
    const struct policy_action asked = {
        .agent = agent->name,
        .profile = policy_profile_of(backtest->policy, agent->name, agent->profile),
        .tool = action->tool,
        .args = action->args,
        .is_untrusted = action->is_untrusted,
        .sender = action_sender(action),
    };
    AUTO_DECISION struct policy_decision decision = {0};
    bool can_replay = action->args != NULL && !action->is_skipped &&
                      !json_get_boolean(action->entries.items[0].record, "frozen");
    enum status status = can_replay ? decide(backtest, asked, &decision, error) : STATUS_INVALID;
    if (status != STATUS_OK) {
        backtest->skipped++;
        return status_is_fault(status) ? status : STATUS_OK;
    }
    backtest->replayed++;
    enum action_gate first = action_first_gate(action);
    bool differs = false;
    TRY(compare(backtest, &action->gates[first], GATE_RUN, &decision, &differs, error));
    if (differs || first == action->gate || action->changes == NULL || asked.profile == NULL ||
        action->withheld != NULL) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision on_changes = {0};
    TRY(action_decide_changes(backtest->policy, asked.profile, action, action->changes, action->git,
                              &on_changes, error));
    return compare(backtest, &action->gates[GATE_CHANGES], GATE_CHANGES, &on_changes, &differs,
                   error);
}

enum status backtest_actions(const struct transaction *transaction, const struct policy *policy,
                             const struct backtest_scope *scope, json_t **report,
                             struct error *error)
{
    CLEANUP(backtest_release)
    struct backtest backtest = {
        .snapshot = transaction->snapshot,
        .policy = policy,
        .most_listed = scope->most_listed,
        .listed = json_array(),
    };
    TRY(history_walk(transaction, &scope->range, scope->most_actions, backtest_action, &backtest,
                     error));
    AUTO_STRINGS struct string_list warnings = {0};
    TRY(policy_warnings_find(transaction, policy, &warnings, error));
    return json_yield(report,
                      json_pack("{sI sI sI sO so}", "replayed", (json_int_t)backtest.replayed,
                                "skipped", (json_int_t)backtest.skipped, "changed",
                                (json_int_t)backtest.changed, "changes", backtest.listed,
                                "warnings", json_from_strings(&warnings)),
                      error);
}
