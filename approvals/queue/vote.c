#include "approvals/model/notes.h"
#include "approvals/model/quorum.h"
#include "approvals/queue/admin.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"

static const char *verdict_of(const struct ballot *ballot)
{
    return ballot->approves ? "approve" : "reject";
}

/* Outside the action's chain of records, which anybody with a token could otherwise lengthen. */
enum status queue_log_refusal(struct transaction *transaction, const struct ballot *ballot,
                              const char *cause, struct error *error)
{
    bool names_action = id_is_valid(ID_ACTION, slice_of(ballot->action));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss* ss ss ss*}", "action", names_action ? ballot->action : NULL, "verdict",
                  verdict_of(ballot), "via", POLICY_VIA_NAMES[ballot->via], "channel",
                  ballot->channel),
        json_pack("{ss ss*}", "cause", cause, "account", ballot->account),
    };
    return transaction_append(transaction, RECORD_VOTE_REFUSED, ballot->voter, &entry, error);
}

static enum status check_ballot(struct transaction *transaction, const struct ballot *ballot,
                                struct action *action, struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    const struct principal *voter = snapshot_find(snapshot, ballot->voter);
    if (!principal_has_role(voter, ROLE_APPROVER)) {
        return fail(error, STATUS_FORBIDDEN, "only an enabled person with the approver role votes");
    }
    TRY(queue_load(transaction, ballot->action, action, error));
    TRY(transition_catch_up(transaction, action, error));
    if (action->status != ACTION_PENDING) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    ACTION_STATUS_NAMES[action->status]);
    }
    TRY(ballot->approves ? quorum_check_approval(snapshot, action, voter, ballot->via, error)
                         : quorum_check_voter(snapshot, action, voter, error));
    if ((ballot->approves || ballot->digest != NULL) &&
        !slice_is(slice_of(ballot->digest), action->gates[action->gate].digest)) {
        return fail(error, STATUS_CONFLICT,
                    "the digest differs from this action's; read the action again");
    }
    if (!ballot->approves) {
        return STATUS_OK;
    }
    TRY(recheck_or_end(transaction, action, error));
    return ballot->grant == NULL ? STATUS_OK
                                 : grants_check_offer(transaction, action, ballot->grant, error);
}

static enum action_status status_at_quorum(const struct transaction *transaction,
                                           const struct action *action)
{
    if (action_changes_policy(action)) {
        return ACTION_SUCCEEDED;
    }
    /* An authorized action may be run without a claim, so a frozen agent's waits as approved. */
    bool is_released = action->enforcement == POLICY_ENFORCED_BY_CALLER &&
                       !snapshot_is_frozen(transaction->snapshot, action->agent);
    return is_released ? ACTION_AUTHORIZED : ACTION_APPROVED;
}

static enum status count_approval(struct transaction *transaction, const struct ballot *ballot,
                                  const struct action *action, json_t *record,
                                  enum action_status *status, struct error *error)
{
    const struct vote vote = {
        .user = ballot->voter,
        .approves = true,
        .gate = action->gate,
        .via = ballot->via,
        .grant = ballot->grant,
    };
    struct quorum_question question = {.gate = action->gate, .new_vote = &vote};
    if (!quorum_is_met(transaction->snapshot, action, &question)) {
        *status = ACTION_PENDING;
        return STATUS_OK;
    }
    *status = status_at_quorum(transaction, action);
    if (*status != ACTION_SUCCEEDED) {
        int64_t span_ms = *status == ACTION_AUTHORIZED
                              ? requirements_expiry_ms(&action->gates[action->gate].requirements)
                              : ACTION_START_WITHIN_MS;
        TRY(transition_put_expiry(transaction, record, span_ms, error));
    }
    question.grant = ballot->grant;
    if (ballot->grant != NULL && quorum_is_met(transaction->snapshot, action, &question)) {
        return grants_make(transaction, action, ballot->grant, record, error);
    }
    return STATUS_OK;
}

static enum status record_vote(struct transaction *transaction, const struct ballot *ballot,
                               json_t *notes, struct action *action, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss ss ss*}", "verdict", verdict_of(ballot), "gate",
                  ACTION_GATE_NAMES[action->gate], "digest", action->gates[action->gate].digest,
                  "via", POLICY_VIA_NAMES[ballot->via], "channel", ballot->channel),
        json_pack("{ss* sO* sO* sO*}", "comment", ballot->comment, "notes", notes, "grant",
                  ballot->grant, "assertion", ballot->assertion),
    };
    TRY(transition_put_snapshot(transaction, entry.record, error));
    struct transition transition = {
        .type = RECORD_VOTED, .actor = ballot->voter, .status = ACTION_REJECTED};
    if (ballot->approves) {
        TRY(count_approval(transaction, ballot, action, entry.record, &transition.status, error));
    }
    TRY(transition_take(transaction, action, &transition, &entry, error));
    if (action->status != ACTION_SUCCEEDED) {
        return STATUS_OK;
    }
    return admin_set_policy(transaction, json_object_get(action->args, "policy"),
                            json_get_text(action->args, "hash"), action->id.text, error);
}

enum status queue_vote(struct transaction *transaction, const struct ballot *ballot,
                       struct action *action, struct error *error)
{
    enum status status = check_ballot(transaction, ballot, action, error);
    AUTO_JSON json_t *notes = NULL;
    if (status == STATUS_OK) {
        status = notes_read(action, ballot->notes, &notes, error);
    }
    if (status == STATUS_OK) {
        return record_vote(transaction, ballot, notes, action, error);
    }
    if (!status_is_fault(status)) {
        struct error cause = *error;
        TRY(queue_log_refusal(transaction, ballot, cause.message, error));
    }
    return status;
}
