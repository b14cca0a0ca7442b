#include "gateway/render/action.h"

#include <inttypes.h>

#include "approvals/model/change_fate.h"
#include "approvals/model/grant_terms.h"
#include "approvals/model/quorum.h"
#include "approvals/query/policy_warnings.h"
#include "base/clock.h"
#include "gateway/render/change_set.h"
#include "gateway/render/moves.h"
#include "gateway/render/notes.h"
#include "gateway/render/outcome.h"

static json_t *time_to_json(int64_t wall_ms)
{
    return json_string(clock_format(wall_ms).text);
}

bool render_withholds(const struct viewer *viewer, const struct action *action)
{
    return viewer_is_agent(viewer) && action_is_withheld(action);
}

json_t *render_result_of(const struct viewer *viewer, const struct action *action)
{
    return action->result != NULL || viewer_is_agent(viewer)
               ? action->result
               : json_object_get(action->withheld, "result");
}

static enum status put_result(const struct viewer *viewer, const struct action *action,
                              json_t *view, struct error *error)
{
    json_t *result = render_result_of(viewer, action);
    if (result == NULL || tool_kind_of(action->tool) != TOOL_SHOW_DRAFT) {
        return json_put(view, "result", result == NULL ? json_null() : json_incref(result), error);
    }
    json_t *shown = json_copy(result);
    TRY(json_put(view, "result", shown, error));
    return moves_mark(shown, error);
}

static enum status put_votes(const struct viewer *viewer, const struct action *action, json_t *view,
                             struct error *error)
{
    json_t *votes = json_array();
    TRY(json_put(view, "votes", votes, error));
    for (size_t at = 0; at < action->vote_count; at++) {
        const struct vote *vote = &action->votes[at];
        json_t *shown = json_pack("{ss ss ss ss so ss*}", "user",
                                  snapshot_name_of(viewer->snapshot, vote->user), "verdict",
                                  vote->approves ? "approve" : "reject", "gate",
                                  ACTION_GATE_NAMES[vote->gate], "via", POLICY_VIA_NAMES[vote->via],
                                  "at", time_to_json(vote->time_ms), "comment", vote->comment);
        TRY(json_push(votes, shown, error));
        struct error ignored;
        if (action->status == ACTION_PENDING && vote->gate == action->gate &&
            quorum_check_voter(viewer->snapshot, action,
                               snapshot_find(viewer->snapshot, vote->user),
                               &ignored) != STATUS_OK) {
            TRY(json_put(shown, "counts", json_false(), error));
        }
        if (vote->channel != NULL) {
            TRY(json_put(shown, "channel", json_string(vote->channel), error));
        }
        AUTO_JSON json_t *notes = NULL;
        TRY(render_notes(viewer, action, vote, &notes, error));
        if (notes != NULL) {
            TRY(json_put(shown, "notes", TAKE(notes), error));
        }
        if (vote->grant != NULL) {
            TRY(json_put(shown, "grant", grant_terms_to_offer(vote->grant), error));
        }
    }
    return STATUS_OK;
}

static enum status push_requirement(json_t *requirements, const struct gate *gate,
                                    const struct policy_requirement *requirement,
                                    struct error *error)
{
    AUTO_STRINGS struct string_list groups = {0};
    bool has_escalated = quorum_has_escalated(gate, requirement);
    TRY(string_list_merge(&groups, &requirement->groups, error));
    if (has_escalated && groups.count > 0) {
        TRY(string_list_merge(&groups, &requirement->escalate_groups, error));
    }
    json_t *shown = json_pack("{so sI}", "groups", json_from_strings(&groups), "quorum",
                              (json_int_t)requirement->quorum);
    TRY(json_push(requirements, shown, error));
    if (requirement->vias != 0) {
        TRY(json_put(
            shown, "via",
            json_from_flags(requirement->vias, POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES)),
            error));
    }
    if (requirement->escalate_after_ms == 0) {
        return STATUS_OK;
    }
    return json_put(shown, "escalate",
                    json_pack("{so so sb}", "at",
                              time_to_json(gate->since_ms + requirement->escalate_after_ms),
                              "groups", json_from_strings(&requirement->escalate_groups), "done",
                              has_escalated),
                    error);
}

static enum status add_warning(json_t *view, const char *warning, struct error *error)
{
    struct slice earlier = json_get_slice(view, "warning");
    return json_put(view, "warning",
                    json_sprintf("%s%s%s", earlier.data, earlier.length > 0 ? " " : "", warning),
                    error);
}

static enum status add_warnings(const struct snapshot *snapshot, const struct action *action,
                                json_t *view, struct error *error)
{
    if (quorum_is_met(snapshot, action, &(struct quorum_question){.gate = action->gate})) {
        TRY(json_put(view, "quorum_met", json_true(), error));
        TRY(add_warning(view,
                        "Its earlier votes have become enough. One of its voters must approve once "
                        "more to release it.",
                        error));
    }
    struct error warning;
    return policy_warns_of_owner(snapshot, snapshot->policy,
                                 snapshot_name_of(snapshot, action->agent), &warning)
               ? add_warning(view, warning.message, error)
               : STATUS_OK;
}

static enum status put_progress(const struct viewer *viewer, const struct action *action,
                                json_t *view, struct error *error)
{
    const struct requirements *requirements = &action->gates[action->gate].requirements;
    json_t *progress = json_array();
    TRY(json_put(view, "progress", progress, error));
    for (size_t at = 0; at < requirements->count; at++) {
        struct quorum_tally tally =
            quorum_tally(viewer->snapshot, action, &requirements->items[at]);
        TRY(json_push(progress,
                      json_pack("{sI sI}", "approvals", (json_int_t)tally.approvals, "eligible",
                                (json_int_t)tally.eligible),
                      error));
        if (tally.eligible_later < requirements->items[at].quorum) {
            bool takes_passkeys = requirements->items[at].vias == 1U << POLICY_VIA_PASSKEY;
            TRY(json_put(view, "warning",
                         json_sprintf("Too few people are eligible to approve this: it needs "
                                      "%" PRId64 " and has %" PRId64
                                      ". Add approvers%s, then submit it again.",
                                      requirements->items[at].quorum, tally.eligible_later,
                                      takes_passkeys ? " or enrol passkeys" : ""),
                         error));
        }
    }
    TRY(add_warnings(viewer->snapshot, action, view, error));
    if (viewer->principal == NULL || viewer_is_agent(viewer)) {
        return STATUS_OK;
    }
    struct error objection;
    bool may_vote =
        quorum_check_voter(viewer->snapshot, action, viewer->principal, &objection) == STATUS_OK;
    return json_put(
        view, "you",
        json_pack("{sb ss*}", "may_vote", may_vote, "because", may_vote ? NULL : objection.message),
        error);
}

static enum status put_approval(const struct viewer *viewer, const struct action *action,
                                json_t *view, struct error *error)
{
    /* A set that needed nobody does not hide whom the run itself needed. */
    const struct gate *gate = &action->gates[action->gate];
    gate = gate->requirements.count == 0 ? &action->gates[GATE_RUN] : gate;
    json_t *requirements = json_array();
    TRY(json_put(view, "needs", requirements, error));
    for (size_t at = 0; at < gate->requirements.count; at++) {
        TRY(push_requirement(requirements, gate, &gate->requirements.items[at], error));
    }
    bool has_expiry = action->status == ACTION_PENDING || action->status == ACTION_APPROVED ||
                      action->status == ACTION_AUTHORIZED || action->status == ACTION_EXPIRED;
    TRY(json_put(view, "expires_at", has_expiry ? time_to_json(action->expires_ms) : json_null(),
                 error));
    TRY(put_votes(viewer, action, view, error));
    return action->status == ACTION_PENDING ? put_progress(viewer, action, view, error) : STATUS_OK;
}

/* The decision that admitted the action, unless its changes were then denied. */
static json_t *decision_of(const struct viewer *viewer, const struct action *action)
{
    bool is_denied = action->status == ACTION_DENIED && !render_withholds(viewer, action);
    return action->gates[is_denied ? action->gate : action_first_gate(action)].decision;
}

/* They may have ended its plan, its draft or its interpreter, which the cause then says. */
static void append_stopper(struct buffer *out, const struct viewer *viewer,
                           const struct action *action)
{
    static const char nameless[] = "A person ";
    const char *name = snapshot_name_of(viewer->snapshot, action->stopper);
    struct slice cause = slice_of(action->cause);
    if (slice_starts_with(cause, nameless) && slice_ends_with(cause, ".")) {
        struct slice deed = slice_from(slice_upto(cause, cause.length - 1), strlen(nameless));
        buffer_printf(out, "%s %.*s", name, SLICE_PRINT(deed));
    } else {
        buffer_printf(out, "%s%s%s cancelled it", cause.data, cause.length > 0 ? " " : "", name);
    }
    bool has_comment = slice_of(action->stop_comment).length > 0;
    buffer_printf(out, "%s%s", has_comment ? ": " : ".", has_comment ? action->stop_comment : "");
}

/* Why the action did not, or will not, succeed, where its result does not say. */
static void append_cause(struct buffer *out, const struct viewer *viewer,
                         const struct action *action)
{
    if (action->status == ACTION_REJECTED) {
        const struct vote *vote = &action->votes[action->vote_count - 1];
        bool has_comment = slice_of(vote->comment).length > 0;
        buffer_printf(out, "%s rejected it%s%s", snapshot_name_of(viewer->snapshot, vote->user),
                      has_comment ? ": " : ".", has_comment ? vote->comment : "");
        return;
    }
    const char *cause = action->cause;
    if (action->status == ACTION_CANCELLED && action->stopper != NULL) {
        append_stopper(out, viewer, action);
        return;
    }
    if (render_withholds(viewer, action) &&
        (action->status == ACTION_DENIED || action->status == ACTION_STALE)) {
        /* The true reason could quote them. */
        cause = action->status == ACTION_DENIED ? "The policy does not allow its changes."
                                                : "What it was approved under no longer holds.";
    } else if (action->status == ACTION_DENIED && cause == NULL) {
        cause = json_get_text(decision_of(viewer, action), "reason");
    }
    if (action->status != ACTION_SUCCEEDED) {
        buffer_append(out, slice_of(cause));
    }
}

/* What became of its changes comes first, since a cause may be long, or a person's own words. */
static enum status put_error(const struct viewer *viewer, const struct action *action, json_t *view,
                             struct error *error)
{
    AUTO_BUFFER struct buffer cause = buffer_make(AUDIT_PAYLOAD_LIMIT);
    AUTO_BUFFER struct buffer words = buffer_make(AUDIT_PAYLOAD_LIMIT);
    append_cause(&cause, viewer, action);
    if (action->status == ACTION_REJECTED) {
        TRY(render_append_notes(&cause, viewer, action, &action->votes[action->vote_count - 1],
                                error));
    }
    TRY(buffer_check(&cause, error));
    outcome_append_changes(&words, action, render_withholds(viewer, action));
    buffer_append_text(&words, words.length > 0 && cause.length > 0 ? " Reason: " : "");
    buffer_append(&words, buffer_slice(&cause));
    TRY(buffer_check(&words, error));
    return words.length == 0
               ? STATUS_OK
               : json_put(view, "error", json_from_bytes(buffer_slice(&words)), error);
}

/* What programs and lists need to know of the outcome, besides its status. */
static enum status put_outcome(const struct viewer *viewer, const struct action *action,
                               json_t *view, struct error *error)
{
    enum change_fate fate = render_withholds(viewer, action) ? FATE_NONE : change_fate_of(action);
    if (fate == FATE_APPLIED || fate == FATE_DROPPED) {
        TRY(json_put(view, "applied", json_boolean(fate == FATE_APPLIED), error));
    }
    return action->http_status == 0
               ? STATUS_OK
               : json_put(view, "http_status", json_integer(action->http_status), error);
}

static enum status put_timeline(const struct viewer *viewer, const struct action *action,
                                json_t *view, struct error *error)
{
    json_t *timeline = json_array();
    TRY(json_put(view, "timeline", timeline, error));
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        const json_t *record = entry->record;
        const char *actor = snapshot_name_of(viewer->snapshot, json_get_text(record, "actor"));
        TRY(json_push(timeline,
                      json_pack("{sO sO sO sO ss sO*}", "record", json_object_get(record, "index"),
                                "at", json_object_get(record, "time"), "type",
                                json_object_get(record, "type"), "status",
                                json_object_get(record, "status"), "by", actor, "comment",
                                json_object_get(entry->contents, "comment")),
                      error));
    }
    return STATUS_OK;
}

/* The fields that only some actions have. */
static enum status put_extras(const struct viewer *viewer, const struct action *action,
                              json_t *view, struct error *error)
{
    bool has_both_gates =
        action->gate != action_first_gate(action) && !render_withholds(viewer, action);
    const struct json_text texts[] = {
        {"on_behalf_of", action->on_behalf_of},
        {"conversation", action->conversation},
        {"grant", action->grant},
        {"granted", action->granted},
        {"supersedes", action->supersedes},
        {"superseded_by", action->superseded_by},
        {"edited_by",
         action->editor == NULL ? NULL : snapshot_name_of(viewer->snapshot, action->editor)},
        {"stopped_by",
         action->stopper == NULL ? NULL : snapshot_name_of(viewer->snapshot, action->stopper)},
        {"parent", action->parent},
        {"used_by", action->used_by},
        {"plan", action->plan},
        {"step", action->step},
        {"repeats", action->repeats},
        {"interpreter", action->interpreter},
        {"draft", action->context.draft_name},
        {"draft_id", action->context.draft},
    };
    /* Any other tool's result is not ours, whatever its members are called. */
    const json_t *result =
        action->enforcement == POLICY_ENFORCED_BY_SANDBOX ? render_result_of(viewer, action) : NULL;
    const struct {
        const char *key;
        json_t *value;
    } values[] = {
        {"left_out", json_object_get(result, "left_out")},
        {"conflicts", json_object_get(result, "conflicts")},
        {"changes_decision", has_both_gates ? action->gates[GATE_CHANGES].decision : NULL},
        {"context", viewer_is_agent(viewer) ? NULL : action->context.json},
        {"layers", action->layers},
        {"hosts", action->hosts},
        {"claimed", action->is_claimed ? json_true() : NULL},
        {"untrusted", action->is_untrusted ? json_true() : NULL},
        {"skipped", action->is_skipped ? json_true() : NULL},
        {"covered", action->is_covered ? json_true() : NULL},
        {"withheld", action_is_withheld(action) ? json_true() : NULL},
    };
    for (size_t at = 0; at < COUNT_OF(values); at++) {
        TRY(values[at].value == NULL
                ? STATUS_OK
                : json_put(view, values[at].key, json_incref(values[at].value), error));
    }
    return json_put_texts(view, texts, COUNT_OF(texts), error);
}

static enum status put_verdicts(const struct action *action, json_t *view, struct error *error)
{
    if (action->verdicts == NULL) {
        return STATUS_OK;
    }
    json_t *shown = json_deep_copy(action->verdicts);
    TRY(json_put(view, "verifiers", shown, error));
    for (size_t at = 0; at < json_array_size(shown); at++) {
        json_t *verdict = json_array_get(shown, at);
        json_t *finding = json_object_get(action->findings, json_get_slice(verdict, "name").data);
        TRY(json_put(verdict, "finding", finding == NULL ? json_null() : json_incref(finding),
                     error));
    }
    return STATUS_OK;
}

enum status render_action(const struct viewer *viewer, const struct action *action, json_t **view,
                          struct error *error)
{
    AUTO_JSON json_t *built = json_pack(
        "{ss so ss ss sO? ss? ss ss ss ss ss++ sO?}", "id", action->id.text, "created_at",
        time_to_json(id_time_ms(&action->id)), "agent",
        snapshot_name_of(viewer->snapshot, action->agent), "tool", action->tool, "args",
        action->args, "reason", action->reason, "status", ACTION_STATUS_NAMES[action->status],
        "gate", ACTION_GATE_NAMES[action->gate], "digest", action->gates[action->gate].digest,
        "enforcement", POLICY_ENFORCEMENT_NAMES[action->enforcement], "url", viewer->url,
        "/actions/", action->id.text, "decision", decision_of(viewer, action));
    TRY(put_approval(viewer, action, built, error));
    TRY(render_put_change_set(viewer, action, built, error));
    TRY(put_result(viewer, action, built, error));
    TRY(put_verdicts(action, built, error));
    TRY(put_error(viewer, action, built, error));
    TRY(put_outcome(viewer, action, built, error));
    TRY(put_extras(viewer, action, built, error));
    TRY(put_timeline(viewer, action, built, error));
    *view = TAKE(built);
    return STATUS_OK;
}
