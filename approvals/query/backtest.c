#include "approvals/query/backtest.h"

#include "approvals/model/budgets.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/query/history.h"

struct spending {
    struct id agent;
    const char *rule;
    int64_t time_ms;
    double amount;
};

struct replay {
    const struct authority *authority;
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

static void replay_release(struct replay *replay)
{
    free(replay->spendings);
    json_decref(replay->listed);
}

static enum status read_spent(const void *context, const struct policy_charge *charge,
                              double *spent, struct error *error)
{
    (void)error;
    const struct replay *replay = context;
    int64_t after_ms = id_time_ms(&replay->action->id) - charge->window_ms;
    for (size_t count = replay->spending_count;
         count > 0 && replay->spendings[count - 1].time_ms > after_ms; count--) {
        const struct spending *past = &replay->spendings[count - 1];
        if (id_is(&past->agent, replay->action->agent) && strcmp(past->rule, charge->rule) == 0) {
            *spent += past->amount;
        }
    }
    return STATUS_OK;
}

static enum status decide(struct replay *replay, struct policy_action asked,
                          struct policy_decision *decision, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    CLEANUP(budget_facts_release) struct budget_facts facts = {0};
    TRY(policy_normalize(asked.profile, asked.tool, asked.args, &args, error));
    asked.args = args;
    TRY(policy_decide(replay->policy, &asked, NULL, decision, error));
    TRY(budgets_settle(replay->policy, &asked, read_spent, replay, &facts, decision, error));
    TRY(verdicts_tighten(json_object_get(replay->action->entries.items[0].record, "verifiers"),
                         asked.profile, decision, error));
    for (size_t at = 0; at < decision->charge_count; at++) {
        struct spending *spending = LIST_PUSH(replay->spendings, replay->spending_count);
        if (spending == NULL) {
            return fail_memory(error);
        }
        *spending =
            (struct spending){id_from(replay->action->agent), decision->charges[at].rule,
                              id_time_ms(&replay->action->id), decision->charges[at].amount};
    }
    return STATUS_OK;
}

/* Lists the action if the gate's decision differs: in its effect, or in whom it asks. */
static enum status compare(struct replay *replay, const struct gate *was, enum action_gate gate,
                           const struct policy_decision *now, bool *differs, struct error *error)
{
    *differs = was->effect != now->effect ||
               (now->effect == POLICY_ASK && !needs_are_those_of(&was->needs, now));
    replay->changed += *differs;
    bool is_full =
        replay->most_listed != 0 && json_array_size(replay->listed) == replay->most_listed;
    if (!*differs || is_full) {
        return STATUS_OK;
    }
    const struct action *action = replay->action;
    AUTO_BUFFER struct buffer summary = buffer_make(KIB);
    action_append_summary(&summary, action->args);
    TRY(buffer_check(&summary, error));
    return json_push(replay->listed,
                     json_pack("{ss ss ss ss ss ss ss ss ss}", "id", action->id.text, "created_at",
                               clock_format(id_time_ms(&action->id)).text, "agent",
                               authority_name_of(replay->authority, action->agent), "tool",
                               action->tool, "summary", buffer_text(&summary), "gate",
                               ACTION_GATE_NAMES[gate], "was", POLICY_EFFECT_NAMES[was->effect],
                               "now", POLICY_EFFECT_NAMES[now->effect], "reason", now->reason),
                     error);
}

static enum status replay_action(void *context, const struct action *action, struct error *error)
{
    struct replay *replay = context;
    const struct principal *agent = authority_find(replay->authority, action->agent);
    if (agent == NULL) {
        return STATUS_OK; /* a change of policy */
    }
    replay->action = action;
    const struct policy_action asked = {
        .agent = agent->name,
        .profile = policy_profile_of(replay->policy, agent->name, agent->profile),
        .tool = action->tool,
        .args = action->args,
        .is_untrusted = action->is_untrusted,
    };
    AUTO_DECISION struct policy_decision decision = {0};
    bool can_replay = action->args != NULL && !action->is_skipped &&
                      !json_get_boolean(action->entries.items[0].record, "frozen");
    enum status status = can_replay ? decide(replay, asked, &decision, error) : STATUS_INVALID;
    if (status != STATUS_OK) {
        replay->skipped++;
        return status_is_fault(status) ? status : STATUS_OK;
    }
    replay->replayed++;
    enum action_gate first = action_first_gate(action);
    bool differs = false;
    TRY(compare(replay, &action->gates[first], GATE_RUN, &decision, &differs, error));
    if (differs || first == action->gate || action->changes == NULL || asked.profile == NULL ||
        action->withheld != NULL) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision on_changes = {0};
    TRY(action_decide_changes(replay->policy, asked.profile, action, action->changes, &on_changes,
                              error));
    return compare(replay, &action->gates[GATE_CHANGES], GATE_CHANGES, &on_changes, &differs,
                   error);
}

enum status replay_actions(const struct transaction *transaction, const struct policy *policy,
                           const struct replay_scope *scope, json_t **report, struct error *error)
{
    CLEANUP(replay_release)
    struct replay replay = {
        .authority = transaction->authority,
        .policy = policy,
        .most_listed = scope->most_listed,
        .listed = json_array(),
    };
    TRY(history_walk(transaction, &scope->range, scope->most_actions, replay_action, &replay,
                     error));
    return json_yield(report,
                      json_pack("{sI sI sI sO}", "replayed", (json_int_t)replay.replayed, "skipped",
                                (json_int_t)replay.skipped, "changed", (json_int_t)replay.changed,
                                "changes", replay.listed),
                      error);
}
