#include "approvals/model/quorum.h"

#include "approvals/audit/assertion.h"
#include "approvals/model/person_names.h"

/* What all the questions below are asked about. */
struct electorate {
    const struct snapshot *snapshot;
    const struct action *action;
    const struct gate *gate;
    const struct principal *owner;
};

static struct electorate electorate_of(const struct snapshot *snapshot, const struct action *action,
                                       enum action_gate gate)
{
    const struct principal *agent = snapshot_find(snapshot, action->agent);
    return (struct electorate){snapshot, action, &action->gates[gate],
                               person_find_owner(snapshot, agent)};
}

bool quorum_has_escalated(const struct gate *gate, const struct policy_requirement *requirement)
{
    return requirement->escalate_after_ms != 0 &&
           requirement->escalate_after_ms <= gate->escalated_ms;
}

static bool is_approver(const struct standing *standing)
{
    return standing != NULL && !standing->disabled && (standing->roles & ROLE_APPROVER) != 0;
}

static bool is_in_any(const struct standing *standing, const struct string_list *groups)
{
    for (size_t at = 0; at < groups->count; at++) {
        if (string_list_has(&standing->groups, slice_of(groups->items[at]))) {
            return true;
        }
    }
    return false;
}

static bool fits(const struct standing *standing, const struct policy_requirement *requirement,
                 bool escalated)
{
    return is_approver(standing) &&
           (requirement->groups.count == 0 || is_in_any(standing, &requirement->groups) ||
            (escalated && is_in_any(standing, &requirement->escalate_groups)));
}

static const struct standing *standing_at_submission(const struct electorate *electorate,
                                                     const struct principal *person)
{
    return principal_standing_at(person, action_first_record(electorate->action));
}

static bool is_barred(const struct electorate *electorate, const struct principal *person)
{
    return person == electorate->owner ||
           string_list_has(&electorate->action->barred, slice_of(person->id.text));
}

static bool admits_when(const struct electorate *electorate,
                        const struct policy_requirement *requirement,
                        const struct principal *person, bool escalated)
{
    return person != NULL && fits(principal_standing(person), requirement, escalated) &&
           fits(standing_at_submission(electorate, person), requirement, escalated) &&
           !is_barred(electorate, person);
}

static bool admits(const struct electorate *electorate,
                   const struct policy_requirement *requirement, const struct principal *person)
{
    return admits_when(electorate, requirement, person,
                       quorum_has_escalated(electorate->gate, requirement));
}

static bool vote_counts(const struct electorate *electorate,
                        const struct policy_requirement *requirement,
                        const struct quorum_question *question, const struct vote *vote)
{
    return vote->approves && vote->gate == question->gate &&
           requirement_accepts(requirement, vote->via) &&
           (question->grant == NULL || json_same(question->grant, vote->grant)) &&
           (question->barred == NULL || !string_list_has(question->barred, slice_of(vote->user))) &&
           admits(electorate, requirement, snapshot_find(electorate->snapshot, vote->user));
}

/* Whether one of the action's first `count` votes is this person's, and counts. */
static bool has_counted(const struct electorate *electorate,
                        const struct policy_requirement *requirement,
                        const struct quorum_question *question, const char *user, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        const struct vote *vote = &electorate->action->votes[at];
        if (strcmp(vote->user, user) == 0 && vote_counts(electorate, requirement, question, vote)) {
            return true;
        }
    }
    return false;
}

static int64_t count_approvers(const struct electorate *electorate,
                               const struct policy_requirement *requirement,
                               const struct quorum_question *question)
{
    int64_t approvers = 0;
    size_t count = electorate->action->vote_count;
    for (size_t at = 0; at <= count; at++) {
        const struct vote *vote = at < count ? &electorate->action->votes[at] : question->new_vote;
        if (vote != NULL && vote_counts(electorate, requirement, question, vote) &&
            !has_counted(electorate, requirement, question, vote->user, at)) {
            approvers++;
        }
    }
    return approvers;
}

bool quorum_is_met(const struct snapshot *snapshot, const struct action *action,
                   const struct quorum_question *question)
{
    struct electorate electorate = electorate_of(snapshot, action, question->gate);
    const struct requirements *requirements = &electorate.gate->requirements;
    for (size_t at = 0; at < requirements->count; at++) {
        if (count_approvers(&electorate, &requirements->items[at], question) <
            requirements->items[at].quorum) {
            return false;
        }
    }
    return requirements->count > 0;
}

bool quorum_could_grant(const struct snapshot *snapshot, const struct action *action,
                        const struct vote *vote)
{
    struct quorum_question question = {.gate = action->gate, .new_vote = vote};
    if (quorum_is_met(snapshot, action, &question)) {
        question.grant = vote->grant;
        return quorum_is_met(snapshot, action, &question);
    }
    /* Else the votes to come would release the action before enough of them had these terms. */
    struct electorate electorate = electorate_of(snapshot, action, action->gate);
    const struct quorum_question agreeing = {action->gate, vote, vote->grant, NULL};
    for (size_t at = 0; at < electorate.gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &electorate.gate->requirements.items[at];
        int64_t agreed = count_approvers(&electorate, requirement, &agreeing);
        if (agreed < requirement->quorum &&
            agreed < count_approvers(&electorate, requirement, &question)) {
            return false;
        }
    }
    return true;
}

size_t quorum_gain(const struct snapshot *snapshot, const struct action *action,
                   const struct principal *voter, enum policy_via via)
{
    struct electorate electorate = electorate_of(snapshot, action, action->gate);
    const struct quorum_question question = {.gate = action->gate};
    size_t gain = 0;
    for (size_t at = 0; at < electorate.gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &electorate.gate->requirements.items[at];
        gain +=
            admits(&electorate, requirement, voter) && requirement_accepts(requirement, via) &&
            !has_counted(&electorate, requirement, &question, voter->id.text, action->vote_count);
    }
    return gain;
}

bool quorum_has_passkey(const struct principal *person, int64_t submitted_record)
{
    const json_t *oldest = json_array_get(json_object_get(person->identity, "passkeys"), 0);
    const struct signed_vote vote = {.submitted_record = submitted_record};
    return assertion_passkey_counts(oldest, &vote);
}

/* Where only a passkey will do, somebody without one that is old enough is no help. */
static bool has_means(const struct action *action, const struct policy_requirement *requirement,
                      const struct principal *person)
{
    return requirement->vias != 1U << POLICY_VIA_PASSKEY ||
           quorum_has_passkey(person, action_first_record(action));
}

struct quorum_tally quorum_tally(const struct snapshot *snapshot, const struct action *action,
                                 const struct policy_requirement *requirement)
{
    struct electorate electorate = electorate_of(snapshot, action, action->gate);
    bool escalates =
        requirement->escalate_after_ms < requirements_expiry_ms(&electorate.gate->requirements);
    struct quorum_tally tally = {
        .approvals = count_approvers(&electorate, requirement,
                                     &(struct quorum_question){.gate = action->gate}),
    };
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct principal *person = snapshot->principals[at];
        if (has_means(action, requirement, person)) {
            tally.eligible += admits(&electorate, requirement, person);
            tally.eligible_later += admits_when(&electorate, requirement, person, escalates);
        }
    }
    return tally;
}

static const char *why_barred(const struct electorate *electorate, const struct principal *person)
{
    const char *agent = snapshot_name_of(electorate->snapshot, electorate->action->agent);
    if (id_is(&person->id, electorate->action->editor)) {
        return "edited this action";
    }
    if (person_may_be(person, slice_of(electorate->action->on_behalf_of))) {
        return "is the person on whose behalf this was asked";
    }
    if (person_may_be(person, slice_of(policy_owner_of(electorate->snapshot->policy, agent)))) {
        return "owns this agent";
    }
    if (electorate->action->parent != NULL) {
        return "owned this agent, or asked for or edited some of the code that made this request";
    }
    return action_submits_draft(electorate->action)
               ? "owned this agent, or asked for or edited some of the work in this draft"
               : "owned this agent, or edited an earlier form of this action";
}

static enum status refuse_outsider(const struct electorate *electorate,
                                   const struct principal *voter, struct error *error)
{
    AUTO_BUFFER struct buffer groups = buffer_make(ERROR_MESSAGE_SIZE);
    for (size_t at = 0; at < electorate->gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &electorate->gate->requirements.items[at];
        if (fits(principal_standing(voter), requirement,
                 quorum_has_escalated(electorate->gate, requirement))) {
            return fail(error, STATUS_FORBIDDEN,
                        "%s was not eligible when this action was submitted; it must be sent again",
                        voter->name);
        }
        for (size_t place = 0; place < requirement->groups.count; place++) {
            buffer_printf(&groups, "%s%s", groups.length == 0 ? "" : ", ",
                          requirement->groups.items[place]);
        }
    }
    return fail(error, STATUS_FORBIDDEN, "%s is in none of the groups that this action needs: %s",
                voter->name, buffer_text(&groups));
}

enum status quorum_check_voter(const struct snapshot *snapshot, const struct action *action,
                               const struct principal *voter, struct error *error)
{
    struct electorate electorate = electorate_of(snapshot, action, action->gate);
    if (!principal_has_role(voter, ROLE_APPROVER)) {
        return fail(error, STATUS_FORBIDDEN, "only an enabled person with the approver role votes");
    }
    if (is_barred(&electorate, voter)) {
        return fail(error, STATUS_FORBIDDEN, "%s %s, and so cannot vote on it", voter->name,
                    why_barred(&electorate, voter));
    }
    for (size_t at = 0; at < electorate.gate->requirements.count; at++) {
        if (admits(&electorate, &electorate.gate->requirements.items[at], voter)) {
            return STATUS_OK;
        }
    }
    return refuse_outsider(&electorate, voter, error);
}

enum status quorum_check_approval(const struct snapshot *snapshot, const struct action *action,
                                  const struct principal *voter, enum policy_via via,
                                  struct error *error)
{
    TRY(quorum_check_voter(snapshot, action, voter, error));
    struct electorate electorate = electorate_of(snapshot, action, action->gate);
    const struct quorum_question question = {.gate = action->gate};
    bool has_voted = false;
    unsigned other_vias = 0;
    for (size_t at = 0; at < electorate.gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &electorate.gate->requirements.items[at];
        if (!admits(&electorate, requirement, voter)) {
            continue;
        }
        if (has_counted(&electorate, requirement, &question, voter->id.text, action->vote_count)) {
            has_voted = true;
        } else if (requirement_accepts(requirement, via)) {
            return STATUS_OK;
        } else {
            other_vias |= requirement->vias;
        }
    }
    /* An escalation, or a voter let back in, can complete a quorum. A voter then confirms it. */
    if (has_voted && quorum_is_met(snapshot, action, &question)) {
        return STATUS_OK;
    }
    if (has_voted) {
        return fail(error, STATUS_CONFLICT, "%s has already voted on this action", voter->name);
    }
    AUTO_BUFFER struct buffer ways = buffer_make(ERROR_MESSAGE_SIZE);
    for (unsigned way = 0; way < COUNT_OF(POLICY_VIA_NAMES); way++) {
        if ((other_vias >> way & 1) != 0) {
            buffer_printf(&ways, "%s%s", ways.length == 0 ? "" : " or ", POLICY_VIA_NAMES[way]);
        }
    }
    return fail(error, STATUS_FORBIDDEN, "this action must be approved via %s, not %s",
                buffer_text(&ways), POLICY_VIA_NAMES[via]);
}
