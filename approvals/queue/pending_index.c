#include "approvals/queue/pending_index.h"

#include <inttypes.h>

#include "approvals/model/quorum.h"
#include "approvals/store/approvers.h"
#include "approvals/store/pending_index.h"

/* The record `steps_back` before the action's newest; NULL if it has none so early. */
static const json_t *record_of(const struct action *action, size_t steps_back)
{
    size_t count = action->entries.count;
    return steps_back < count ? action->entries.items[count - 1 - steps_back].record : NULL;
}

/* The record that brought the action to its present gate. */
static const json_t *gate_record_of(const struct action *action)
{
    size_t steps_back = 0;
    while (steps_back + 1 < action->entries.count &&
           json_object_get(record_of(action, steps_back), "rules") == NULL) {
        steps_back++;
    }
    return record_of(action, steps_back);
}

/*
 * Hashes everything about an action that quorum.h consults to tell who can decide it, so that the
 * inbox asks once for all actions that are alike. None of it is content.
 */
static enum status hash_audience(const struct action *action, struct hash_text *audience,
                                 struct error *error)
{
    const struct gate *gate = &action->gates[action->gate];
    AUTO_BUFFER struct buffer facts = buffer_make(AUDIT_RECORD_LIMIT);
    buffer_printf(&facts, "%s %" PRId64, action->agent,
                  action->gates[action_first_gate(action)].people_record);
    json_append(&facts, json_object_get(gate_record_of(action), "needs"));
    for (size_t at = 0; at < gate->requirements.count; at++) {
        buffer_printf(&facts, " %d", quorum_has_escalated(gate, &gate->requirements.items[at]));
    }
    for (size_t at = 0; at < action->barred.count; at++) {
        buffer_printf(&facts, " barred %s", action->barred.items[at]);
    }
    for (size_t at = 0; at < action->vote_count; at++) {
        const struct vote *vote = &action->votes[at];
        if (vote->gate == action->gate) {
            buffer_printf(&facts, " voted %s %s", vote->user, POLICY_VIA_NAMES[vote->via]);
        }
    }
    TRY(buffer_check(&facts, error));
    struct hash hash = hash_of(buffer_slice(&facts));
    *audience = hash_format(&hash);
    return STATUS_OK;
}

static enum pending_outcome outcome_of(const struct action *action)
{
    if (action->status == ACTION_PENDING) {
        return PENDING_WAITING;
    }
    if (!slice_is(json_get_slice(record_of(action, 0), "type"), RECORD_VOTED)) {
        return PENDING_LAPSED;
    }
    return action->status == ACTION_REJECTED ? PENDING_REJECTED : PENDING_APPROVED;
}

static enum status put_pending(struct store *store, const struct action *action,
                               struct error *error)
{
    AUTO_BUFFER struct buffer rules = buffer_make(AUDIT_RECORD_LIMIT);
    json_append(&rules, json_object_get(gate_record_of(action), "rules"));
    TRY(buffer_check(&rules, error));
    int64_t waited_ms =
        audit_time_of(record_of(action, 0), "time") - action->gates[action->gate].since_ms;
    struct store_pending pending = {
        .action = action->id.text,
        .gate = action->gate,
        .agent = action->agent,
        .tool = action->tool,
        .rules = buffer_text(&rules),
        .expires_ms = action->expires_ms,
        .outcome = outcome_of(action),
        .waited_ms = waited_ms < 0 ? 0 : waited_ms,
    };
    struct hash_text audience;
    if (pending.outcome == PENDING_WAITING) {
        TRY(hash_audience(action, &audience, error));
        pending.audience = audience.text;
    }
    return store_pending_put(store, &pending, error);
}

static enum status add_approvers(struct store *store, const struct action *action,
                                 struct error *error)
{
    const json_t *record = record_of(action, 0);
    if (slice_is(json_get_slice(record, "verdict"), "approve")) {
        return store_approver_add(store, json_get_text(record, "actor"), action->id.text, error);
    }
    if (action->entries.count > 1 || (!action->is_covered && action->grant == NULL)) {
        return STATUS_OK;
    }
    return store_approvers_inherit(store, action->id.text, action->is_covered ? action->plan : NULL,
                                   action->grant, error);
}

enum status pending_index_follow(struct store *store, const struct action *action,
                                 struct error *error)
{
    struct slice actor = json_get_slice(record_of(action, 0), "actor");
    if (slice_starts_with(actor, ID_USER)) {
        TRY(store_participant_add(store, actor.data, action->id.text, error));
    }
    TRY(add_approvers(store, action, error));
    enum action_status before = action_status_parse(json_get_slice(record_of(action, 1), "status"));
    bool is_held = action->status == ACTION_PENDING || before == ACTION_PENDING;
    return is_held ? put_pending(store, action, error) : STATUS_OK;
}
