/* Who approved: eligibility, separation of duties, quorum, passkeys, grants and votes on plans. */
#include "approvals/audit/assertion.h"
#include "approvals/audit/verify/replay_state.h"
#include "approvals/model/grant_coverage.h"
#include "approvals/model/grant_terms.h"
#include "approvals/model/person_names.h"
#include "approvals/model/plan_coverage.h"
#include "approvals/model/quorum.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/model/verifier_verdicts.h"

/* An edit is submitted just after the record that ends its original. */
static enum status recall_original(struct replay *replay, const struct action *edit,
                                   struct action *original, struct error *error)
{
    TRY(replay_recall(replay, action_first_record(edit) - 1, original, error));
    return id_is(&original->id, edit->supersedes) && id_is(&edit->id, original->superseded_by) &&
                   strcmp(original->agent, edit->agent) == 0 &&
                   original->is_untrusted == edit->is_untrusted
               ? STATUS_OK
               : disagree(error, "it is not an edit of the action that it names");
}

static enum status check_is_barred(const struct action *action, const char *person, const char *who,
                                   struct error *error)
{
    return string_list_has(&action->barred, slice_of(person))
               ? STATUS_OK
               : disagree(error, "it is open to self-approval: %s, %s, is not barred from voting",
                          who, person);
}

enum status replay_barred(struct replay *replay, const struct action *action, struct error *error)
{
    const struct snapshot *snapshot = replay->snapshot;
    const struct principal *owner =
        person_find_owner(snapshot, snapshot_find(snapshot, action->agent));
    const struct principal *asker =
        person_find(snapshot, slice_trim(slice_of(action->on_behalf_of)));
    TRY(owner == NULL ? STATUS_OK
                      : check_is_barred(action, owner->id.text, "its agent's owner", error));
    /* Somebody who has been erased goes by their id, which nobody knew them by then. */
    TRY(asker == NULL || asker->identity == NULL
            ? STATUS_OK
            : check_is_barred(action, asker->id.text, "who asked for it", error));
    if (action->supersedes == NULL) {
        return slice_is(json_get_slice(chain_newest(action)->record, "actor"), action->agent)
                   ? STATUS_OK
                   : disagree(error,
                              "somebody other than its agent submitted it, and not as an edit");
    }
    AUTO_ACTION struct action original = {0};
    TRY(recall_original(replay, action, &original, error));
    TRY(quorum_check_voter(snapshot, &original, snapshot_find(snapshot, action->editor), error));
    for (size_t at = 0; at < original.barred.count; at++) {
        TRY(check_is_barred(action, original.barred.items[at], "who was barred from the original",
                            error));
    }
    return check_is_barred(action, action->editor, "its editor", error);
}

/* The action whose votes answer for this one: its plan, or the origin of its grant. */
static enum status recall_answer(struct replay *replay, const struct action *action,
                                 struct action *answer, struct error *error)
{
    const json_t *known = action->is_covered
                              ? json_object_get(replay->totals.plans, slice_of(action->plan).data)
                              : json_object_get(replay->totals.grants, action->grant);
    bool has_ended = action->is_covered && !totals_plan_runs(known) && !action->is_claimed;
    if (known == NULL || has_ended || json_get_boolean(known, "revoked")) {
        return disagree(error, "it had no approval: its %s",
                        action->is_covered ? "plan was not running"
                                           : "grant was never given, or was revoked");
    }
    TRY(replay_recall(replay, json_get_integer(known, "record"), answer, error));
    bool has_terms = audit_entry_is_whole(chain_newest(answer)) && replay->class == REPLAY_AGREED;
    bool stands = action->is_covered || !has_terms
                      ? plan_coverage_voters_stand(replay->snapshot, answer, &action->barred)
                      : grant_coverage_voters_stand(replay->snapshot, answer, &action->barred);
    return stands && strcmp(answer->agent, action->agent) == 0
               ? STATUS_OK
               : disagree(error, "those who approved %s were not eligible for this action",
                          answer->id.text);
}

static enum status check_grant_is_left(const struct replay *replay, const struct action *action,
                                       struct error *error)
{
    const json_t *grant = json_object_get(replay->totals.grants, action->grant);
    if (json_get_boolean(grant, "ended")) {
        return disagree(error, "its grant had ended, as a script had changed");
    }
    int64_t uses = json_get_integer(grant, "uses");
    int64_t expires_ms = json_get_integer(grant, "expires");
    if (action->gates[GATE_RUN].since_ms >= expires_ms ||
        totals_reached_ms(&replay->totals, json_get_integer(grant, "record")) >= expires_ms) {
        return disagree(error, "its grant had expired");
    }
    return uses != 0 && json_get_integer(grant, "used") >= uses
               ? disagree(error, "its grant was used up")
               : STATUS_OK;
}

/* `decision` is NULL if it could not be made again. */
enum status replay_earlier_votes(struct replay *replay, const struct action *action,
                                 const struct policy_decision *decision, struct error *error)
{
    if (action->grant == NULL && !action->is_covered) {
        return STATUS_OK;
    }
    if (verifier_verdicts_ask(action->verdicts) || action->is_untrusted ||
        plan_is_tool(action->tool) || (action->is_covered && action->supersedes != NULL)) {
        return disagree(error, "no earlier vote can answer for it");
    }
    AUTO_ACTION struct action answer = {0};
    TRY(recall_answer(replay, action, &answer, error));
    TRY(action->is_covered ? STATUS_OK : check_grant_is_left(replay, action, error));
    AUTO_JSON json_t *expected = NULL;
    if (action->is_covered && action->has_files_checked && replay->class == REPLAY_AGREED) {
        TRY(replay_expected_files(replay, &answer, action, &expected, error));
    }
    if (decision == NULL || replay->class != REPLAY_AGREED) {
        return STATUS_OK;
    }
    const struct policy_action asked = recheck_policy_input(replay->snapshot, action);
    const struct coverage_query question = {
        .place = action->place,
        .asked = &asked,
        .decision = decision,
        .context = &action->context,
        .barred = &action->barred,
        .files = action->has_files_checked ? COVERAGE_FILES_PINNED : COVERAGE_FILES_UNCHECKED,
        .pins = action->context.pins,
        .expected = expected,
    };
    struct coverage coverage;
    TRY(action->is_covered
            ? plan_coverage_holds(replay->snapshot, &answer, &question, &coverage, error)
            : grant_coverage_holds(replay->snapshot, &answer, &question, &coverage, error));
    return coverage.holds
               ? STATUS_OK
               : disagree(error, "it had no approval: the votes on %s do not cover it%s%s",
                          answer.id.text, coverage.lapse.message[0] == '\0' ? "" : ". ",
                          coverage.lapse.message);
}

static enum status find_first_record(struct replay *replay, const struct action *action,
                                     int64_t *record, struct error *error)
{
    AUTO_ACTION struct action oldest = {0};
    for (const struct action *edit = action; edit->supersedes != NULL; edit = &oldest) {
        AUTO_ACTION struct action original = {0};
        TRY(recall_original(replay, edit, &original, error));
        const struct action replaced = oldest;
        oldest = original;
        original = replaced;
    }
    *record = action_first_record(action->supersedes == NULL ? action : &oldest);
    return STATUS_OK;
}

static enum status check_signature(struct replay *replay, const struct action *action,
                                   const struct principal *voter, struct error *error)
{
    const struct audit_entry *entry = chain_newest(action);
    const struct vote *vote = &action->votes[action->vote_count - 1];
    if (json_object_get(json_object_get(entry->record, "payloads"), "assertion") == NULL) {
        return disagree(error, "a vote by passkey has no signature");
    }
    if (!audit_entry_is_whole(entry) || voter->identity == NULL) {
        return STATUS_OK;
    }
    struct signed_vote signed_vote = {
        .voter = vote->user,
        .action = action->id.text,
        .digest = action->gates[action->gate].digest,
        .approves = vote->approves,
        .grant = vote->grant,
    };
    struct assertion_facts facts;
    TRY(find_first_record(replay, action, &signed_vote.submitted_record, error));
    enum status status =
        assertion_check(voter->identity, &signed_vote,
                        json_object_get(entry->contents, "assertion"), &facts, error);
    return status == STATUS_OK ? STATUS_OK
                               : fail_within(error, status, "its passkey signature does not hold");
}

static enum status check_grant_given(const struct replay *replay, const struct action *action,
                                     const json_t *granted, struct error *error)
{
    const struct vote *vote = &action->votes[action->vote_count - 1];
    if (!chain_is_released(action->status) || action->gate != GATE_RUN ||
        json_object_get(replay->totals.grants, json_get_slice(granted, "id").data) != NULL) {
        return disagree(error, "this vote could give no such grant");
    }
    if (replay->class != REPLAY_AGREED) {
        return STATUS_OK;
    }
    int64_t for_ms = json_get_integer(vote->grant, "for_ms");
    return for_ms <= GRANT_LONGEST_MS &&
                   grant_coverage_voters_stand(replay->snapshot, action, NULL) &&
                   audit_time_of(granted, "expires_at") - vote->time_ms <= for_ms &&
                   json_get_integer(granted, "uses") == json_get_integer(vote->grant, "uses")
               ? STATUS_OK
               : disagree(error, "its grant goes beyond what a quorum offered");
}

static enum status check_quorum(const struct replay *replay, const struct action *action,
                                struct error *error)
{
    return quorum_is_met(replay->snapshot, action, &(struct quorum_question){.gate = action->gate})
               ? STATUS_OK
               : disagree(error, "short quorum: too few of those who approved it were eligible");
}

enum status replay_vote(struct replay *replay, const struct action *action, struct error *error)
{
    const struct vote *vote = &action->votes[action->vote_count - 1];
    const struct principal *voter = snapshot_find(replay->snapshot, vote->user);
    enum status status = quorum_check_voter(replay->snapshot, action, voter, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "the voter was not eligible");
    }
    /* Without their name it cannot be told whether they owned the agent, or asked for the action.
     */
    replay_skip(replay, voter->identity == NULL ? REPLAY_ERASED : replay->policy_lack);
    TRY(vote->via == POLICY_VIA_PASSKEY ? check_signature(replay, action, voter, error)
                                        : STATUS_OK);
    const json_t *granted = json_object_get(chain_newest(action)->record, "granted");
    TRY(granted == NULL ? STATUS_OK : check_grant_given(replay, action, granted, error));
    if (action->status == ACTION_AUTHORIZED) {
        return replay_release(replay, action, error);
    }
    return action->status == ACTION_APPROVED || action->status == ACTION_SUCCEEDED
               ? check_quorum(replay, action, error)
               : STATUS_OK;
}

enum status replay_release(struct replay *replay, const struct action *action, struct error *error)
{
    const struct snapshot *snapshot = replay->snapshot;
    if (snapshot_is_frozen(snapshot, action->agent) ||
        !principal_has_role(snapshot_find(snapshot, action->agent), ROLE_AGENT)) {
        return disagree(error, "it was let run while its agent was frozen or disabled");
    }
    if (action_first_record(action) < replay->restore_record) {
        return disagree(error, "it was let run after a restore, and so may have run twice");
    }
    if (replay_can_decide(replay, action)) {
        const struct policy_action asked = recheck_policy_input(snapshot, action);
        enum status status = asked.profile == NULL
                                 ? disagree(error, "its agent had no profile")
                                 : recheck_policy(snapshot, action, &asked, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "it was let run although it was stale");
        }
    }
    const struct gate *gate = &action->gates[action->gate];
    if (gate->effect != POLICY_ASK) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action answer = {0};
    return gate->was_held ? check_quorum(replay, action, error)
                          : recall_answer(replay, action, &answer, error);
}
