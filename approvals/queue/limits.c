#include "approvals/queue/limits.h"

#include <inttypes.h>

#include "approvals/ledger/setbacks.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/store/actions.h"
#include "approvals/store/plans.h"

#define NODE_SKEW_MS SECOND_MS

enum status limits_check_rate(const struct transaction *transaction, struct submission *submission,
                              struct error *error)
{
    const struct policy_limits *limits = &submission->asked.profile->limits;
    /* An objection is always recorded, or the action could be sent again until it passes. */
    if (limits->rate_count == 0 || verifier_verdicts_object(submission->verdicts)) {
        return STATUS_OK;
    }
    int64_t window_start_ms = transaction->now_ms - limits->rate_window_ms + 1;
    /* Ids go by each node's clock. One that lies further ahead is from a clock that was wrong. */
    int64_t own_ms = id_time_ms(&submission->id);
    int64_t end_ms = (own_ms > transaction->now_ms ? own_ms : transaction->now_ms) + NODE_SKEW_MS;
    struct id oldest;
    TRY(store_actions_recent(transaction->store, submission->agent->id.text,
                             id_floor(ID_ACTION, window_start_ms).text,
                             id_floor(ID_ACTION, end_ms).text, limits->rate_count, &oldest, error));
    if (oldest.text[0] == '\0') {
        return STATUS_OK;
    }
    submission->retry_after_ms = id_time_ms(&oldest) - window_start_ms + 1;
    return fail(error, STATUS_THROTTLED, "this agent is at its rate of %" PRId64 " actions in %s",
                limits->rate_count, clock_format_span(limits->rate_window_ms).text);
}

enum status limits_read_spent(const struct transaction *transaction, const char *agent,
                              const char *rule, int64_t window_ms, double *spent,
                              struct error *error)
{
    struct store_window window = {transaction->now_ms - window_ms, transaction->now_ms, 0};
    TRY(setbacks_newest_until(transaction, window.after_ms, &window.after_record, error));
    return store_spending_sum(transaction->store, agent, rule, &window, spent, error);
}

static enum status check_plans(const struct transaction *transaction, struct submission *submission,
                               struct error *error)
{
    int64_t limit = submission->asked.profile->limits.pending;
    int64_t count = 0;
    TRY(store_plans_count(transaction->store, submission->agent->id.text, &count, error));
    if (count < limit) {
        return STATUS_OK;
    }
    submission->retry_after_ms = LIMITS_RETRY_MS;
    return fail(error, STATUS_THROTTLED, "this agent is at its limit of %" PRId64 " running plans",
                limit);
}

enum status limits_check_room(const struct transaction *transaction, struct submission *submission,
                              enum action_status status, struct error *error)
{
    /* There was room when its verifiers were asked, and only so many can be asked at once. */
    if (action_status_is_final(status) || verifier_verdicts_ask(submission->verdicts)) {
        return STATUS_OK;
    }
    if (plan_is_tool(submission->asked.tool)) {
        TRY(check_plans(transaction, submission, error));
    }
    /* A run may end up waiting for a person too, and by then it is too late to refuse. */
    bool may_be_held =
        status == ACTION_APPROVED &&
        (submission->context.writes == RUN_WRITES_STAGED ||
         verifier_verdicts_need_changes(submission->asked.tool, &submission->context) ||
         verifier_verdicts_sum(submission->verdicts, &submission->context) == VERDICT_UNHEARD);
    int64_t limit = status == ACTION_PENDING || may_be_held
                        ? submission->asked.profile->limits.pending
                        : QUEUE_MOST_APPROVED;
    int64_t total = 0;
    for (enum action_status open = ACTION_PENDING; open <= ACTION_RUNNING; open++) {
        int64_t count = 0;
        if (open == status || may_be_held) {
            TRY(store_actions_count(transaction->store, submission->agent->id.text,
                                    ACTION_STATUS_NAMES[open], &count, error));
        }
        total += count;
    }
    if (total < limit && !(status == ACTION_PENDING && submission->is_uninspected)) {
        return STATUS_OK;
    }
    submission->retry_after_ms = LIMITS_RETRY_MS;
    return fail(error, STATUS_THROTTLED, "this agent is at its limit of %" PRId64 " %s", limit,
                status == ACTION_PENDING ? "pending actions"
                : may_be_held            ? "pending actions, counting runs that may need review"
                                         : "actions waiting to run");
}

enum status queue_check_limits(const struct transaction *transaction, struct submission *submission,
                               struct error *error)
{
    TRY(limits_check_rate(transaction, submission, error));
    return limits_check_room(transaction, submission, ACTION_PENDING, error);
}
