#include "approvals/audit/verify/check_chain.h"

#include <inttypes.h>

#include "approvals/audit/verify/check_outline.h"
#include "approvals/model/verifier_verdicts.h"

struct chain_before chain_before_of(const struct action *action)
{
    return (struct chain_before){action->status,
                                 action->expires_ms,
                                 action->is_stopping,
                                 action->is_applying,
                                 action->is_claimed,
                                 action->is_reported,
                                 0};
}

static enum status refuse_start(const struct action *action, struct error *error)
{
    if (action->status == ACTION_PENDING) {
        return disagree(error, "it ran with no approval");
    }
    return action->node != NULL || action->is_claimed
               ? disagree(error, "it ran twice")
               : disagree(error, "it ran although it was %s", ACTION_STATUS_NAMES[action->status]);
}

enum status chain_extend(struct action *action, struct audit_entry *entry, struct error *error)
{
    struct slice type = json_get_slice(entry->record, "type");
    bool starts = slice_is(type, RECORD_STARTED) && action->status != ACTION_APPROVED;
    bool claims = slice_is(type, RECORD_CLAIMED) && action->status != ACTION_AUTHORIZED;
    if ((starts || claims) && action->status != ACTION_NONE) {
        return refuse_start(action, error);
    }
    if (slice_is(type, RECORD_VOTED) && action->status == ACTION_EXPIRED) {
        return disagree(error, "a vote came after it had expired");
    }
    enum status status = action_absorb(action, entry, error);
    return status == STATUS_OK || status == STATUS_NO_MEMORY ? status : STATUS_CONFLICT;
}

static enum status check_digest(const char *origin, const struct action *action,
                                struct error *error)
{
    const json_t *contents = chain_newest(action)->contents;
    const json_t *salted =
        json_object_get(contents, action->gate == GATE_RUN ? "request" : "changes");
    if (salted == NULL || json_object_get(action->entries.items[0].contents, "request") == NULL) {
        const json_t *named = json_object_get(chain_newest(action)->record, "payloads");
        return json_object_get(named, action->gate == GATE_RUN ? "request" : "changes") != NULL &&
                       json_object_get(json_object_get(action->entries.items[0].record, "payloads"),
                                       "request") != NULL
                   ? STATUS_OK
                   : disagree(error, "it has no content for its digest to bind");
    }
    const struct digest_input input = {
        origin,          action->id.text, action->agent,
        action->tool,    action->args,    action->context.json,
        action->changes, action->git,     json_get_text(salted, "salt"),
    };
    struct hash_text digest;
    bool is_whole =
        json_is_object(action->args) && json_is_object(action->context.json) &&
        (action->gate == GATE_RUN ? action->changes == NULL : json_is_array(action->changes));
    enum status status = is_whole ? action_digest(&input, &digest, error) : STATUS_CORRUPT;
    if (status == STATUS_CORRUPT ||
        (status == STATUS_OK && strcmp(digest.text, action->gates[action->gate].digest) != 0)) {
        return disagree(error, "its digest is not that of its content");
    }
    return status;
}

static enum status check_gate(const char *origin, const struct action *action, struct error *error)
{
    const struct gate *gate = &action->gates[action->gate];
    bool is_first = action->entries.count == 1;
    bool is_held_write = action->status == ACTION_PENDING && tool_of(action->tool)->is_change_set;
    if (is_first ? action->gate == GATE_CHANGES && !is_held_write
                 : action->gate == GATE_RUN || plan_is_tool(action->tool)) {
        return disagree(error, "it came to the wrong gate");
    }
    TRY(check_digest(origin, action, error));
    TRY(check_outline(action, error));
    bool goes_on = chain_is_released(action->status) || action->status == ACTION_RUNNING;
    if (gate->effect == POLICY_DENY && (goes_on || action->status == ACTION_PENDING)) {
        return disagree(error, "it was let through although it was denied");
    }
    bool is_answered = is_first ? action->grant != NULL || action->is_covered
                                : action->is_covered && tool_of(action->tool)->is_change_set;
    if (gate->effect == POLICY_ASK && goes_on && !is_answered) {
        return disagree(error, "it was let through with no approval");
    }
    return action->status == ACTION_PENDING &&
                   (gate->effect != POLICY_ASK || gate->requirements.count == 0)
               ? disagree(error, "it waits for people, and names none")
               : STATUS_OK;
}

static int64_t count_approvers(const struct action *action)
{
    int64_t count = 0;
    for (size_t at = 0; at < action->vote_count; at++) {
        const struct vote *vote = &action->votes[at];
        bool is_new = vote->approves && vote->gate == action->gate;
        for (const struct vote *earlier = action->votes; earlier < vote && is_new; earlier++) {
            is_new = earlier->gate != vote->gate || strcmp(earlier->user, vote->user) != 0;
        }
        count += is_new;
    }
    return count;
}

static enum status check_vote(const struct action *action, struct error *error)
{
    const struct vote *vote = &action->votes[action->vote_count - 1];
    if (!slice_starts_with(slice_of(vote->user), ID_USER)) {
        return disagree(error, "self-approval: %s voted, who is no person", vote->user);
    }
    if (string_list_has(&action->barred, slice_of(vote->user))) {
        return disagree(error, "self-approval: %s voted on what they own, edited or asked for",
                        vote->user);
    }
    if (vote->approves == (action->status == ACTION_REJECTED)) {
        return disagree(error, "its status does not follow from the vote");
    }
    if (!vote->approves || action->status == ACTION_PENDING) {
        return STATUS_OK;
    }
    if ((action->status == ACTION_SUCCEEDED) != action_changes_policy(action)) {
        return disagree(error, "only a change of policy succeeds by a vote");
    }
    const struct requirements *requirements = &action->gates[action->gate].requirements;
    for (size_t at = 0; at < requirements->count; at++) {
        if (count_approvers(action) < requirements->items[at].quorum) {
            return disagree(error, "short quorum: %" PRId64 " approved, and it needs %" PRId64,
                            count_approvers(action), requirements->items[at].quorum);
        }
    }
    return STATUS_OK;
}

static enum status check_deadlines(const struct chain_before *before, const struct action *action,
                                   struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    struct slice type = json_get_slice(entry->record, "type");
    int64_t time_ms = audit_time_of(entry->record, "time");
    bool is_vote = slice_is(type, RECORD_VOTED);
    bool uses_approval = slice_is(type, RECORD_STARTED) || slice_is(type, RECORD_RELEASED) ||
                         slice_is(type, RECORD_CLAIMED);
    if ((is_vote || uses_approval) &&
        (time_ms >= before->expires_ms || before->reached_ms >= before->expires_ms)) {
        return disagree(error, "%s after it had expired, at %s",
                        is_vote ? "a vote came" : "it was let run",
                        clock_format(before->expires_ms).text);
    }
    const struct requirements *requirements = &action->gates[action->gate].requirements;
    int64_t latest_ms = INT64_MAX; /* an allowed caller tool's is its profile's */
    if (action->status == before->status) {
        latest_ms = before->expires_ms;
    } else if (action->status == ACTION_APPROVED) {
        latest_ms = time_ms + ACTION_START_WITHIN_MS;
    } else if (action->status == ACTION_PENDING ||
               (action->status == ACTION_AUTHORIZED && action->entries.count > 1)) {
        latest_ms = requirements_expiry_ms(requirements) < INT64_MAX - time_ms
                        ? time_ms + requirements_expiry_ms(requirements)
                        : INT64_MAX;
    }
    return action->status != ACTION_RUNNING && action->expires_ms > latest_ms
               ? disagree(error, "its deadline was put off")
               : STATUS_OK;
}

static enum status check_once(const struct chain_before *before, const struct action *action,
                              struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    struct slice type = json_get_slice(entry->record, "type");
    bool applies = slice_is(type, RECORD_APPLYING);
    if ((slice_is(type, RECORD_CLAIMED) && (before->is_claimed || before->is_reported)) ||
        (slice_is(type, RECORD_REPORTED) && before->is_reported) ||
        (slice_is(type, RECORD_RESUMED) && action->gate == GATE_RUN) ||
        (applies && before->is_applying)) {
        return disagree(error, "it ran twice");
    }
    if (applies && (action->gate == GATE_RUN || before->is_stopping)) {
        return disagree(error,
                        "it applied changes that were never decided, or after it was stopped");
    }
    bool is_callers = action->enforcement == POLICY_ENFORCED_BY_CALLER;
    return (action->status == ACTION_AUTHORIZED && !is_callers) ||
                   (action->status == ACTION_RUNNING && is_callers)
               ? disagree(error, "it was run by somebody other than its enforcement says")
               : STATUS_OK;
}

static enum status check_traces(const struct chain_before *before, const struct action *action,
                                struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    const json_t *payloads = json_object_get(entry->record, "payloads");
    bool shows_run = json_object_get(payloads, "result") != NULL ||
                     json_object_get(payloads, "hosts") != NULL ||
                     json_object_get(payloads, "withheld") != NULL ||
                     json_object_get(payloads, "dropped") != NULL ||
                     json_object_get(entry->record, "layers") != NULL;
    return shows_run && before->status != ACTION_RUNNING && !audit_entry_is(entry, RECORD_REPORTED)
               ? disagree(error,
                          "it shows the outcome of a run, although it was %s and not running",
                          ACTION_STATUS_NAMES[action->status])
               : STATUS_OK;
}

static enum status check_outcome(const struct action *action, struct error *error)
{
    if (action->is_applied && !action->is_applying) {
        return disagree(error, "it says that changes were applied, and no apply had begun");
    }
    return action->has_failed_run && action->status == ACTION_SUCCEEDED
               ? disagree(error, "it succeeded although its run had failed")
               : STATUS_OK;
}

/* Whether anything of a run came out although its verifiers had not passed it. */
static enum status check_verifiers(const struct chain_before *before, const struct action *action,
                                   struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    const json_t *first_verdicts = json_object_get(action->entries.items[0].record, "verifiers");
    if (before->status != ACTION_RUNNING ||
        verifier_verdicts_sum(first_verdicts, &action->context) != VERDICT_UNHEARD) {
        return STATUS_OK;
    }
    enum verifier_verdict sum = verifier_verdicts_sum(action->verdicts, &action->context);
    bool has_come_out =
        json_object_get(json_object_get(entry->record, "payloads"), "result") != NULL ||
        action->status == ACTION_SUCCEEDED || action->is_applying;
    bool was_approved =
        action->gates[GATE_CHANGES].was_held && !audit_entry_is(entry, RECORD_STAGED);
    return has_come_out && sum != VERDICT_PASS && !(sum == VERDICT_ASK && was_approved)
               ? disagree(error,
                          "its outcome was released although its verifiers had not passed it")
               : STATUS_OK;
}

enum status chain_check(const char *origin, const struct chain_before *before,
                        const struct action *action, struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    struct slice type = json_get_slice(entry->record, "type");
    bool is_vote = slice_is(type, RECORD_VOTED);
    if (slice_is(type, RECORD_SUBMITTED) || slice_is(type, RECORD_STAGED)) {
        TRY(check_gate(origin, action, error));
    } else if ((is_vote || slice_is(type, RECORD_STARTED) || slice_is(type, RECORD_APPLYING)) &&
               !slice_is(json_get_slice(entry->record, "digest"),
                         action->gates[action->gate].digest)) {
        return disagree(error, "it names the digest of other content");
    }
    TRY(is_vote ? check_vote(action, error) : STATUS_OK);
    TRY(check_deadlines(before, action, error));
    TRY(check_once(before, action, error));
    TRY(check_traces(before, action, error));
    TRY(check_outcome(action, error));
    return check_verifiers(before, action, error);
}
