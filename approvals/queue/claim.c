/* Caller tools: the agent runs them itself, once they are authorized. */
#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"
#include "approvals/store/marks.h"

static enum status load_authorized(const struct transaction *transaction, const char *id,
                                   const char *agent, struct action *action, struct error *error)
{
    if (!principal_has_role(snapshot_find(transaction->snapshot, agent), ROLE_AGENT)) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token is disabled");
    }
    TRY(queue_load(transaction, id, action, error));
    if (strcmp(action->agent, agent) != 0) {
        return queue_fail_missing(error, id);
    }
    if (action->status != ACTION_AUTHORIZED) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not authorized",
                    ACTION_STATUS_NAMES[action->status]);
    }
    if (action->is_reported) {
        return fail(error, STATUS_CONFLICT, "the action's result has been reported already");
    }
    return STATUS_OK;
}

enum status queue_claim(struct transaction *transaction, const char *id, const char *agent,
                        struct action *action, struct error *error)
{
    TRY(load_authorized(transaction, id, agent, action, error));
    if (action->is_claimed) {
        return fail(error, STATUS_CONFLICT, "the action has been claimed already");
    }
    bool has_expired = false;
    TRY(transition_has_expired(transaction, action, &has_expired, error));
    if (has_expired) {
        return fail(error, STATUS_CONFLICT, "the authorization expired at %s",
                    clock_format(action->expires_ms).text);
    }
    if (snapshot_is_frozen(transaction->snapshot, agent)) {
        return fail(error, STATUS_CONFLICT, "this agent is frozen");
    }
    int64_t restored = 0;
    TRY(store_mark_read(transaction->store, MARK_RESTORED, &restored, error));
    if (action_first_record(action) < restored) {
        return fail(error, STATUS_CONFLICT,
                    "the action may have been claimed before the gateway was restored");
    }
    enum status status = recheck_action(transaction, action, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "the action cannot be claimed");
    }
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_object()};
    TRY(transition_put_snapshot(transaction, entry.record, error));
    const struct transition transition = {
        .type = RECORD_CLAIMED, .actor = agent, .status = ACTION_AUTHORIZED};
    return transition_take(transaction, action, &transition, &entry, error);
}

/* Neither a claim nor time left is required: whatever the caller did, the log should say so. */
enum status queue_report(struct transaction *transaction, const char *id, const char *agent,
                         json_t *result, struct action *action, struct error *error)
{
    TRY(load_authorized(transaction, id, agent, action, error));
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_pack("{sO}", "result", result)};
    const struct transition transition = {
        .type = RECORD_REPORTED, .actor = agent, .status = ACTION_AUTHORIZED};
    return transition_take(transaction, action, &transition, &entry, error);
}
