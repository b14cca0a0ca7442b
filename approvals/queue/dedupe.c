/*
 * Nothing is stored for this search: a hash of content in the database would outlive its erasure.
 * The candidates come from indexes that exist anyway, and the writer remembers a short hash of each
 * so that it reads one from the log only once. That memory is a filter; the log has the last word.
 */
#include "approvals/queue/dedupe.h"

#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"
#include "approvals/store/actions.h"
#include "approvals/store/drafts.h"
#include "approvals/store/marks.h"

#define MOST_REMEMBERED 200000
#define NEVER_ALIKE 0 /* no hash has this value */

struct call {
    const char *tool;
    json_t *args; /* NULL once erased */
    enum policy_enforcement enforcement;
    const char *on_behalf_of;
    const char *conversation;
    const char *draft; /* its name */
    bool is_by_code;
};

/* What it inherits from its run is for the caller to weigh. */
static struct call call_by_code(const char *tool, json_t *args)
{
    return (struct call){tool, args, .is_by_code = true};
}

static struct call call_of(const struct action *action)
{
    if (action->parent != NULL) {
        return call_by_code(action->tool, action->args);
    }
    return (struct call){action->tool,
                         action->args,
                         action->enforcement,
                         action->on_behalf_of,
                         action->conversation,
                         action->context.draft_name,
                         false};
}

static struct call call_asked(const struct submission *submission)
{
    if (submission->request.parent != NULL) {
        return call_by_code(submission->asked.tool, submission->asked.args);
    }
    return (struct call){submission->asked.tool,
                         submission->asked.args,
                         submission->decision.enforcement,
                         submission->on_behalf_of,
                         submission->conversation,
                         submission->context.draft_name,
                         false};
}

static bool same_call(struct call left, struct call right)
{
    return strcmp(left.tool, right.tool) == 0 && left.enforcement == right.enforcement &&
           left.is_by_code == right.is_by_code &&
           slice_equal(slice_of(left.on_behalf_of), slice_of(right.on_behalf_of)) &&
           slice_equal(slice_of(left.conversation), slice_of(right.conversation)) &&
           slice_equal(slice_of(left.draft), slice_of(right.draft)) &&
           json_same(left.args, right.args);
}

static enum status call_hash_of(struct call call, int64_t *call_hash, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    json_append_string(&text, slice_of(call.on_behalf_of));
    json_append_string(&text, slice_of(call.conversation));
    if (call.args != NULL) {
        json_append_canonical(&text, call.args);
    }
    TRY(buffer_check(&text, error));
    struct hash hash = hash_of(buffer_slice(&text));
    memcpy(call_hash, hash.bytes, sizeof *call_hash);
    *call_hash |= 1;
    return STATUS_OK;
}

/* Whether it is past rejoining for good. A run is not bound by the expiry of its wait. */
static enum status is_spent(const struct transaction *transaction, const struct action *action,
                            bool *is, struct error *error)
{
    *is = action->is_claimed || action->is_reported || action->is_stopping;
    return *is || action->status == ACTION_RUNNING
               ? STATUS_OK
               : transition_has_expired(transaction, action, is, error);
}

/* Whether it submitted a draft that a call has written to since, and so shows older work. */
static enum status is_overtaken(const struct transaction *transaction, const struct action *action,
                                bool *is, struct error *error)
{
    *is = false;
    if (!action_submits_draft(action)) {
        return STATUS_OK;
    }
    struct store_draft draft;
    TRY(store_draft_read(transaction->store, action->draft, &draft, error));
    *is = draft.written_record > action_first_record(action);
    return STATUS_OK;
}

/* Loads the action, remembers its hash, and keeps it only if it is the one. */
static enum status examine(const struct transaction *transaction, const char *id,
                           const struct submission *submission, struct action *found,
                           struct error *error)
{
    AUTO_ACTION struct action action = {0};
    TRY(queue_load(transaction, id, &action, error));
    int64_t call_hash = NEVER_ALIKE;
    bool is_past = false;
    TRY(is_spent(transaction, &action, &is_past, error));
    TRY(is_past ? STATUS_OK : is_overtaken(transaction, &action, &is_past, error));
    if (!is_past) {
        TRY(call_hash_of(call_of(&action), &call_hash, error));
    }
    TRY(json_put(transaction->dedupe_hashes, id, json_integer(call_hash), error));
    if (call_hash == NEVER_ALIKE || !same_call(call_of(&action), call_asked(submission))) {
        return STATUS_OK;
    }
    if (submission->rejoins == REJOIN_SAME_REASON &&
        !slice_equal(slice_of(action.reason), slice_of(submission->reason))) {
        return STATUS_OK;
    }
    if (action.status == ACTION_AUTHORIZED) {
        /* One that its claim would refuse must not stand in the way of asking anew. */
        int64_t restored = 0;
        TRY(store_mark_read(transaction->store, MARK_RESTORED, &restored, error));
        enum status status = action_first_record(&action) < restored
                                 ? STATUS_CONFLICT
                                 : recheck_action(transaction, &action, error);
        if (status != STATUS_OK) {
            return status == STATUS_CONFLICT ? STATUS_OK : status;
        }
    }
    *found = action;
    action = (struct action){0};
    return STATUS_OK;
}

/* A call waits for people, for its turn and for its claim, and each of those has an expiry. */
static struct id oldest_claimable(const struct transaction *transaction,
                                  const struct submission *submission)
{
    int64_t wait_ms = submission->asked.profile->approval.expires_ms;
    for (size_t at = 0; at < submission->decision.requirement_count; at++) {
        int64_t need_ms = submission->decision.requirements[at]->expires_ms;
        wait_ms = need_ms > wait_ms ? need_ms : wait_ms;
    }
    int64_t since_ms = transaction->now_ms - 2 * wait_ms - ACTION_START_WITHIN_MS;
    return id_floor(ID_ACTION, since_ms < 0 ? 0 : since_ms);
}

/* Code that was stopped, and could reach nobody, can simply be run again. */
static bool may_have_had_effect(const struct action *action)
{
    bool is_stopped = action->status == ACTION_CANCELLED ||
                      (action->status == ACTION_RUNNING && action->is_stopping);
    if (is_stopped && action->enforcement == POLICY_ENFORCED_BY_SANDBOX &&
        action->context.network <= RUN_NETWORK_NONE) {
        return false;
    }
    bool may_have = !action_status_is_final(action->status);
    for (size_t at = 0; at < action->entries.count; at++) {
        may_have |= audit_entry_is(&action->entries.items[at], RECORD_STARTED);
    }
    return may_have;
}

static enum status find_resent(const struct transaction *transaction, struct submission *submission,
                               struct action *action, struct error *error)
{
    TRY(queue_load(transaction, submission->resends.text, action, error));
    bool is_past = false;
    TRY(is_overtaken(transaction, action, &is_past, error));
    submission->is_repeat =
        may_have_had_effect(action) && !is_past &&
        slice_equal(slice_of(action->context.draft_name), slice_of(submission->context.draft_name));
    if (!submission->is_repeat) {
        action_release(action);
    }
    return STATUS_OK;
}

/* Fills the zeroed `action` with the first identical one from `*place` on, and moves past it. */
static enum status find_next(const struct transaction *transaction,
                             const struct submission *submission, const struct string_list *ids,
                             size_t *place, struct action *action, struct error *error)
{
    if (*place == ids->count) {
        return STATUS_OK;
    }
    int64_t call_hash = NEVER_ALIKE;
    TRY(call_hash_of(call_asked(submission), &call_hash, error));
    if (json_object_size(transaction->dedupe_hashes) > MOST_REMEMBERED) {
        json_object_clear(transaction->dedupe_hashes);
    }
    for (; *place < ids->count && action->status == ACTION_NONE; ++*place) {
        const json_t *known = json_object_get(transaction->dedupe_hashes, ids->items[*place]);
        if (known == NULL || json_integer_value(known) == call_hash) {
            TRY(examine(transaction, ids->items[*place], submission, action, error));
        }
    }
    return STATUS_OK;
}

enum status dedupe_list_identical(const struct transaction *transaction,
                                  const struct submission *submission,
                                  const struct string_list *ids, struct string_list *identical,
                                  struct error *error)
{
    for (size_t place = 0; place < ids->count;) {
        AUTO_ACTION struct action action = {0};
        TRY(find_next(transaction, submission, ids, &place, &action, error));
        TRY(action.status == ACTION_NONE
                ? STATUS_OK
                : string_list_add(identical, slice_of(action.id.text), error));
    }
    return STATUS_OK;
}

enum status dedupe_find(const struct transaction *transaction, struct submission *submission,
                        struct action *action, struct error *error)
{
    if (submission->resends.text[0] != '\0') {
        TRY(find_resent(transaction, submission, action, error));
    }
    if (submission->is_repeat || submission->asked.profile == NULL ||
        submission->decision.effect == POLICY_DENY) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_actions_rejoinable(transaction->store, submission->agent->id.text,
                                 submission->asked.tool,
                                 oldest_claimable(transaction, submission).text, &ids, error));
    TRY(find_next(transaction, submission, &ids, &(size_t){0}, action, error));
    submission->is_repeat = action->status != ACTION_NONE;
    return STATUS_OK;
}
