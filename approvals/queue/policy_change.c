/* Governed policy: a change of policy waits in the queue like any action. */
#include "approvals/queue/transition.h"
#include "approvals/store/actions.h"

#define MOST_WAITING_CHANGES 100

/* Cancels the waiting changes, but for one with these `args` and requirements, which goes to
 * `kept`. */
static enum status withdraw_others(struct transaction *transaction, const json_t *args,
                                   const json_t *requirements, struct action *kept,
                                   struct error *error)
{
    const struct store_action_filter filter = {
        .status = ACTION_STATUS_NAMES[ACTION_PENDING],
        .agent = ACTOR_OPERATOR,
        .limit = MOST_WAITING_CHANGES,
    };
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_actions_list(transaction->store, &filter, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        AUTO_ACTION struct action waiting = {0};
        TRY(queue_load(transaction, ids.items[at], &waiting, error));
        bool is_same =
            args != NULL && kept->status == ACTION_NONE &&
            transaction->now_ms < waiting.expires_ms &&
            waiting.gates[GATE_RUN].policy_record == transaction->head.policy_record &&
            json_same(json_object_get(args, "hash"), json_object_get(waiting.args, "hash")) &&
            json_same(requirements, json_object_get(waiting.entries.items[0].record, "needs"));
        if (is_same) {
            *kept = waiting;
            waiting = (struct action){0};
        } else {
            TRY(transition_end(transaction, &waiting, ACTION_CANCELLED,
                               "The policy file has changed again.", error));
        }
    }
    return STATUS_OK;
}

enum status queue_withdraw_policies(struct transaction *transaction, struct error *error)
{
    struct action none = {0};
    return withdraw_others(transaction, NULL, NULL, &none, error);
}

enum status queue_propose_policy(struct transaction *transaction, json_t *args,
                                 const struct policy_requirement *requirement,
                                 struct action *action, struct error *error)
{
    AUTO_JSON json_t *requirements = NULL;
    TRY(json_yield(&requirements, requirements_to_json(&requirement, 1), error));
    TRY(withdraw_others(transaction, args, requirements, action, error));
    if (action->status == ACTION_PENDING) {
        return STATUS_OK;
    }
    char reason[] = "The policy is governed: a change takes force only once it is approved.";
    const struct policy_decision decision = {.effect = POLICY_ASK,
                                             .reason = reason,
                                             .requirements = &requirement,
                                             .requirement_count = 1};
    TRY(id_generate(ID_ACTION, &action->id, error));
    AUTO_JSON json_t *context = json_object();
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss}", "agent", ACTOR_OPERATOR, "tool", TOOL_CHANGE_POLICY, "enforcement",
                  POLICY_ENFORCEMENT_NAMES[POLICY_ENFORCED_BY_GATEWAY]),
        json_pack("{s{sO sO}}", "request", "args", args, "context", context),
    };
    const struct digest_input digest = {
        .id = action->id.text,
        .agent = ACTOR_OPERATOR,
        .tool = TOOL_CHANGE_POLICY,
        .args = args,
        .context = context,
    };
    TRY(transition_put_gate(transaction, &decision, digest, &entry, error));
    const struct transition transition = {
        .type = RECORD_SUBMITTED, .actor = ACTOR_OPERATOR, .status = ACTION_PENDING};
    return transition_take(transaction, action, &transition, &entry, error);
}
