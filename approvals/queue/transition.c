#include "approvals/queue/transition.h"
#include "approvals/model/kept_review.h"

#include "approvals/ledger/setbacks.h"
#include "approvals/queue/observers.h"
#include "approvals/queue/outbox.h"
#include "approvals/queue/pending_index.h"
#include "approvals/store/actions.h"
#include "approvals/store/cluster.h"

static int64_t next_deadline_ms(const struct transaction *transaction, const struct action *action)
{
    if (action->status == ACTION_RUNNING) {
        return plan_is_tool(action->tool) ? 0 : transaction_lease_end_ms(transaction);
    }
    const struct gate *gate = &action->gates[action->gate];
    int64_t wait_ms = requirements_next_escalation_ms(&gate->requirements, gate->escalated_ms);
    if (action->status == ACTION_PENDING && wait_ms != 0 &&
        gate->since_ms + wait_ms < action->expires_ms) {
        return gate->since_ms + wait_ms;
    }
    return action->expires_ms;
}

/*
 * A call in a draft leaves the workspace alone. A submission is merged with the workspace and may
 * be applied at once, like a staged run, and none may overtake a show or an update of its draft.
 */
static enum workspace_access access_in_draft(const struct action *action)
{
    enum tool_kind kind = tool_kind_of(action->tool);
    return kind == TOOL_SUBMIT_DRAFT                              ? ACCESS_WRITES
           : kind == TOOL_UPDATE_DRAFT || kind == TOOL_SHOW_DRAFT ? ACCESS_PINS
                                                                  : ACCESS_READS;
}

static enum workspace_access access_of(const struct action *action)
{
    if (action->gate == GATE_CHANGES) {
        return ACCESS_APPLIES;
    }
    if (action->context.draft_name != NULL) {
        return access_in_draft(action);
    }
    if (action->context.writes != RUN_WRITES_NONE) {
        return ACCESS_WRITES;
    }
    return action->context.pins == NULL ? ACCESS_READS : ACCESS_PINS;
}

static struct store_action row_of(const struct transaction *transaction,
                                  const struct action *action)
{
    struct store_action row = {
        .id = action->id.text,
        .agent = action->agent,
        .tool = action->tool,
        .status = ACTION_STATUS_NAMES[action->status],
        .record = action_last_record(action),
    };
    if (!action_status_is_final(action->status)) {
        row.deadline_ms = next_deadline_ms(transaction, action);
        row.node = action->status == ACTION_RUNNING ? action->node : NULL;
        if (!plan_is_tool(action->tool)) {
            row.access = access_of(action);
            bool is_private = action->context.draft_name != NULL && row.access == ACCESS_READS;
            row.folder = is_private ? NULL : action->context.workspace;
        }
        if (action->context.server != NULL) {
            row.folder = action->context.server;
            row.access = ACCESS_CALLS;
        }
        row.access = action->parent != NULL ? STORE_ACCESS_NONE : row.access;
    }
    return row;
}

enum status transition_take(struct transaction *transaction, struct action *action,
                            const struct transition *transition, struct audit_entry *entry,
                            struct error *error)
{
    if (!action_may_move(transition->type, action->status, transition->status)) {
        return fail(error, STATUS_CONFLICT, "the action is %s",
                    ACTION_STATUS_NAMES[action->status]);
    }
    int64_t previous = action_last_record(action);
    TRY(json_put(entry->record, "action", json_string(action->id.text), error));
    TRY(json_put(entry->record, "status", json_string(ACTION_STATUS_NAMES[transition->status]),
                 error));
    if (previous != 0) {
        TRY(json_put(entry->record, "previous", json_integer(previous), error));
    }
    TRY(transaction_append(transaction, transition->type, transition->actor, entry, error));
    enum action_status before = action->status;
    TRY(action_absorb(action, entry, error));
    transaction->arrivals[action->status] += action->status != before;
    TRY(outbox_note(transaction, action, before, error));
    TRY(pending_index_follow(transaction->store, action, error));
    TRY_OBSERVERS(follow, transaction, action, error);

    struct store_action row = row_of(transaction, action);
    transaction->schedule_changed |= previous != 0 || row.deadline_ms != 0;
    if (previous == 0) {
        row.idempotency = transition->idempotency;
        return store_action_add(transaction->store, &row, error);
    }
    TRY(string_list_add(&transaction->moved_actions, slice_of(row.id), error));
    /* A write_file may have been staged for a diff, and then cancelled before it ran. */
    bool may_have_files =
        action->gate == GATE_CHANGES || tool_of(action->tool)->is_change_set ||
        action->previews != NULL ||
        (action->parent != NULL && json_object_get(action->args, "body_sha256") != NULL) ||
        (action->interpreter_id != 0 && json_object_get(action->args, "upload") != NULL);
    if (action_status_is_final(action->status) && may_have_files) {
        TRY(string_list_add(&transaction->spent_sets, slice_of(row.id), error));
        if (store_is_shared(transaction->store)) {
            TRY(kept_review_holds(action)
                    ? store_files_keep_reviews(transaction->store, row.id, error)
                    : STATUS_OK);
            TRY(store_files_remove(transaction->store, row.id, false, error));
        }
    }
    return store_action_move(transaction->store, &row, previous, error);
}

enum status transition_take_plain(struct transaction *transaction, struct action *action,
                                  const struct transition *transition, const char *cause,
                                  struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_pack("{ss*}", "cause", cause)};
    return transition_take(transaction, action, transition, &entry, error);
}

enum status transition_stop(struct transaction *transaction, struct action *action,
                            const char *actor, const char *cause, const char *comment,
                            struct error *error)
{
    if (action->is_stopping || action->is_applying) {
        return STATUS_OK;
    }
    bool is_running = action->status == ACTION_RUNNING;
    const struct transition transition = {
        .type = is_running ? RECORD_STOPPING : RECORD_ENDED,
        .actor = actor,
        .status = is_running ? ACTION_RUNNING : ACTION_CANCELLED,
    };
    AUTO_ENTRY struct audit_entry entry = {
        json_object(), json_pack("{ss ss*}", "cause", cause, "comment", comment)};
    return transition_take(transaction, action, &transition, &entry, error);
}

enum status transition_end(struct transaction *transaction, struct action *action,
                           enum action_status status, const char *cause, struct error *error)
{
    const struct transition transition = {
        .type = RECORD_ENDED, .actor = ACTOR_GATEWAY, .status = status};
    return transition_take_plain(transaction, action, &transition, cause, error);
}

enum status transition_put_snapshot(const struct transaction *transaction, json_t *record,
                                    struct error *error)
{
    TRY(json_put(record, "policy", json_integer(transaction->snapshot->policy_record), error));
    return json_put(record, "people", json_integer(transaction->snapshot->people_record), error);
}

enum status transition_put_expiry(const struct transaction *transaction, json_t *record,
                                  int64_t span_ms, struct error *error)
{
    return json_put(record, "expires_at",
                    json_string(clock_format(transaction->now_ms + span_ms).text), error);
}

enum status transition_put_verdicts(json_t *verdicts, json_t *findings, struct audit_entry *entry,
                                    struct error *error)
{
    if (json_array_size(verdicts) > 0) {
        TRY(json_put(entry->record, "verifiers", json_incref(verdicts), error));
    }
    return json_object_size(findings) == 0
               ? STATUS_OK
               : json_put(entry->contents, "findings", json_incref(findings), error);
}

static enum status put_requirements(const struct transaction *transaction,
                                    const struct policy_decision *decision, json_t *record,
                                    struct error *error)
{
    int64_t shortest_ms = INT64_MAX;
    for (size_t at = 0; at < decision->requirement_count; at++) {
        if (decision->requirements[at]->expires_ms < shortest_ms) {
            shortest_ms = decision->requirements[at]->expires_ms;
        }
    }
    if (decision->requirement_count == 0) {
        return fail(error, STATUS_SYSTEM, "the policy asks, and names nobody to ask");
    }
    TRY(json_put(record, "needs",
                 requirements_to_json(decision->requirements, decision->requirement_count), error));
    return transition_put_expiry(transaction, record, shortest_ms, error);
}

static enum status put_decision(const struct transaction *transaction,
                                const struct policy_decision *decision, struct audit_entry *entry,
                                struct error *error)
{
    json_t *record = entry->record;
    TRY(transition_put_snapshot(transaction, record, error));
    TRY(json_put(record, "evaluator", json_integer(POLICY_EVALUATOR_VERSION), error));
    TRY(json_put(record, "effect", json_string(POLICY_EFFECT_NAMES[decision->effect]), error));
    TRY(json_put(record, "rules", json_from_strings(&decision->rules), error));
    if (decision->exhausted.count > 0) {
        TRY(json_put(record, "exhausted", json_from_strings(&decision->exhausted), error));
    }
    if (decision->effect == POLICY_ASK) {
        TRY(put_requirements(transaction, decision, record, error));
    }
    return json_put(entry->contents, "decision",
                    policy_decision_to_json(transaction->snapshot->policy, decision), error);
}

enum status transition_put_gate(const struct transaction *transaction,
                                const struct policy_decision *decision, struct digest_input digest,
                                struct audit_entry *entry, struct error *error)
{
    struct digest_salt salt;
    struct hash_text text;
    TRY(action_make_salt(&salt, error));
    digest.salt = salt.text;
    digest.origin = ledger_origin(transaction->ledger);
    TRY(action_digest(&digest, &text, error));
    TRY(json_put(entry->record, "digest", json_string(text.text), error));

    enum action_gate gate = digest.changes == NULL ? GATE_RUN : GATE_CHANGES;
    TRY(json_put(entry->record, "gate", json_string(ACTION_GATE_NAMES[gate]), error));
    /* The salt lies in a payload, so that once that is erased the digest confirms no guess. */
    if (gate == GATE_RUN) {
        TRY(json_put(json_object_get(entry->contents, "request"), "salt", json_string(salt.text),
                     error));
    } else {
        TRY(json_put(entry->contents, "changes",
                     json_pack("{ss sO sO*}", "salt", salt.text, "entries", digest.changes, "git",
                               digest.git),
                     error));
    }
    return put_decision(transaction, decision, entry, error);
}

enum status transition_has_expired(const struct transaction *transaction,
                                   const struct action *action, bool *has_expired,
                                   struct error *error)
{
    /* The verifier goes by the same rule, with a little more leeway. */
    int64_t furthest_ms = 0;
    TRY(setbacks_furthest_ms(transaction, action_status_record(action), &furthest_ms, error));
    *has_expired = transaction->now_ms >= action->expires_ms || furthest_ms >= action->expires_ms;
    return STATUS_OK;
}

enum status transition_catch_up(struct transaction *transaction, struct action *action,
                                struct error *error)
{
    bool is_waiting = action->status == ACTION_PENDING || action->status == ACTION_APPROVED;
    bool has_expired = false;
    TRY(is_waiting ? transition_has_expired(transaction, action, &has_expired, error) : STATUS_OK);
    if (has_expired) {
        return transition_end(transaction, action, ACTION_EXPIRED,
                              transaction->now_ms < action->expires_ms
                                  ? "The clock passed its deadline, and was then set back."
                              : action->status == ACTION_PENDING
                                  ? "It was not approved in time."
                                  : "It could not be started in time.",
                              error);
    }
    if (!is_waiting || transaction->now_ms < next_deadline_ms(transaction, action)) {
        return STATUS_OK;
    }
    const struct transition transition = {
        .type = RECORD_ESCALATED, .actor = ACTOR_GATEWAY, .status = ACTION_PENDING};
    return transition_take_plain(transaction, action, &transition, NULL, error);
}
