#include "approvals/model/quorum.h"

#include "approvals/audit/assertion.h"

/* What all the questions below are asked about. */
struct hearing {
    const struct authority *authority;
    const struct action *action;
    const struct gate *gate;
    const struct principal *owner;
};

static struct hearing hearing_of(const struct authority *authority, const struct action *action,
                                 enum action_gate gate)
{
    const struct principal *agent = authority_find(authority, action->agent);
    return (struct hearing){authority, action, &action->gates[gate],
                            authority_owner_of(authority, agent)};
}

bool quorum_has_escalated(const struct gate *gate, const struct policy_need *need)
{
    return need->escalate_after_ms != 0 && need->escalate_after_ms <= gate->escalated_ms;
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

static bool fits(const struct standing *standing, const struct policy_need *need, bool escalated)
{
    return is_approver(standing) &&
           (need->groups.count == 0 || is_in_any(standing, &need->groups) ||
            (escalated && is_in_any(standing, &need->escalate_groups)));
}

static const struct standing *standing_at_submission(const struct hearing *hearing,
                                                     const struct principal *person)
{
    return principal_standing_at(person, action_first_record(hearing->action));
}

static bool is_barred(const struct hearing *hearing, const struct principal *person)
{
    return person == hearing->owner ||
           string_list_has(&hearing->action->barred, slice_of(person->id.text));
}

static bool admits_when(const struct hearing *hearing, const struct policy_need *need,
                        const struct principal *person, bool escalated)
{
    return person != NULL && fits(principal_standing(person), need, escalated) &&
           fits(standing_at_submission(hearing, person), need, escalated) &&
           !is_barred(hearing, person);
}

static bool admits(const struct hearing *hearing, const struct policy_need *need,
                   const struct principal *person)
{
    return admits_when(hearing, need, person, quorum_has_escalated(hearing->gate, need));
}

static bool vote_counts(const struct hearing *hearing, const struct policy_need *need,
                        const struct quorum_question *question, const struct vote *vote)
{
    return vote->approves && vote->gate == question->gate && need_accepts(need, vote->via) &&
           (question->grant == NULL || json_same(question->grant, vote->grant)) &&
           (question->barred == NULL || !string_list_has(question->barred, slice_of(vote->user))) &&
           admits(hearing, need, authority_find(hearing->authority, vote->user));
}

/* Whether one of the action's first `count` votes is this person's, and counts. */
static bool has_counted(const struct hearing *hearing, const struct policy_need *need,
                        const struct quorum_question *question, const char *user, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        const struct vote *vote = &hearing->action->votes[at];
        if (strcmp(vote->user, user) == 0 && vote_counts(hearing, need, question, vote)) {
            return true;
        }
    }
    return false;
}

static int64_t count_approvers(const struct hearing *hearing, const struct policy_need *need,
                               const struct quorum_question *question)
{
    int64_t approvers = 0;
    size_t count = hearing->action->vote_count;
    for (size_t at = 0; at <= count; at++) {
        const struct vote *vote = at < count ? &hearing->action->votes[at] : question->new_vote;
        if (vote != NULL && vote_counts(hearing, need, question, vote) &&
            !has_counted(hearing, need, question, vote->user, at)) {
            approvers++;
        }
    }
    return approvers;
}

bool quorum_is_met(const struct authority *authority, const struct action *action,
                   const struct quorum_question *question)
{
    struct hearing hearing = hearing_of(authority, action, question->gate);
    const struct needs *needs = &hearing.gate->needs;
    for (size_t at = 0; at < needs->count; at++) {
        if (count_approvers(&hearing, &needs->items[at], question) < needs->items[at].quorum) {
            return false;
        }
    }
    return needs->count > 0;
}

/* Where only a passkey will do, somebody without one that is old enough is no help. */
static bool has_means(const struct action *action, const struct policy_need *need,
                      const struct principal *person)
{
    const json_t *oldest = json_array_get(json_object_get(person->identity, "passkeys"), 0);
    const struct signed_vote vote = {.submitted_record = action_first_record(action)};
    return need->vias != 1U << POLICY_VIA_PASSKEY || assertion_passkey_counts(oldest, &vote);
}

struct quorum_tally quorum_tally(const struct authority *authority, const struct action *action,
                                 const struct policy_need *need)
{
    struct hearing hearing = hearing_of(authority, action, action->gate);
    bool escalates = need->escalate_after_ms < needs_expiry_ms(&hearing.gate->needs);
    struct quorum_tally tally = {
        .approvals =
            count_approvers(&hearing, need, &(struct quorum_question){.gate = action->gate}),
    };
    for (size_t at = 0; at < authority->principal_count; at++) {
        const struct principal *person = authority->principals[at];
        if (has_means(action, need, person)) {
            tally.eligible += admits(&hearing, need, person);
            tally.eligible_later += admits_when(&hearing, need, person, escalates);
        }
    }
    return tally;
}

static const char *why_barred(const struct hearing *hearing, const struct principal *person)
{
    struct slice asker = slice_trim(slice_of(hearing->action->on_behalf_of));
    if (id_is(&person->id, hearing->action->editor)) {
        return "edited this action";
    }
    if (authority_find_name(hearing->authority, PRINCIPAL_USER, asker) == person) {
        return "is the person on whose behalf this was asked";
    }
    return person == hearing->owner ? "owns this agent"
                                    : "owned this agent, or edited an earlier form of this action";
}

static enum status refuse_outsider(const struct hearing *hearing, const struct principal *voter,
                                   struct error *error)
{
    AUTO_BUFFER struct buffer groups = buffer_make(ERROR_MESSAGE_SIZE);
    for (size_t at = 0; at < hearing->gate->needs.count; at++) {
        const struct policy_need *need = &hearing->gate->needs.items[at];
        if (fits(principal_standing(voter), need, quorum_has_escalated(hearing->gate, need))) {
            return fail(error, STATUS_FORBIDDEN,
                        "%s was not eligible when this action was submitted; it must be sent again",
                        voter->name);
        }
        for (size_t place = 0; place < need->groups.count; place++) {
            buffer_printf(&groups, "%s%s", groups.length == 0 ? "" : ", ",
                          need->groups.items[place]);
        }
    }
    return fail(error, STATUS_FORBIDDEN, "%s is in none of the groups that this action needs: %s",
                voter->name, buffer_text(&groups));
}

enum status quorum_check_voter(const struct authority *authority, const struct action *action,
                               const struct principal *voter, struct error *error)
{
    struct hearing hearing = hearing_of(authority, action, action->gate);
    if (!principal_has_role(voter, ROLE_APPROVER)) {
        return fail(error, STATUS_FORBIDDEN, "only an enabled person with the approver role votes");
    }
    if (is_barred(&hearing, voter)) {
        return fail(error, STATUS_FORBIDDEN, "%s %s, and so cannot vote on it", voter->name,
                    why_barred(&hearing, voter));
    }
    for (size_t at = 0; at < hearing.gate->needs.count; at++) {
        if (admits(&hearing, &hearing.gate->needs.items[at], voter)) {
            return STATUS_OK;
        }
    }
    return refuse_outsider(&hearing, voter, error);
}

enum status quorum_check_approval(const struct authority *authority, const struct action *action,
                                  const struct principal *voter, enum policy_via via,
                                  struct error *error)
{
    TRY(quorum_check_voter(authority, action, voter, error));
    struct hearing hearing = hearing_of(authority, action, action->gate);
    const struct quorum_question question = {.gate = action->gate};
    bool has_voted = false;
    unsigned other_vias = 0;
    for (size_t at = 0; at < hearing.gate->needs.count; at++) {
        const struct policy_need *need = &hearing.gate->needs.items[at];
        if (!admits(&hearing, need, voter)) {
            continue;
        }
        if (has_counted(&hearing, need, &question, voter->id.text, action->vote_count)) {
            has_voted = true;
        } else if (need_accepts(need, via)) {
            return STATUS_OK;
        } else {
            other_vias |= need->vias;
        }
    }
    /* An escalation, or a voter let back in, can complete a quorum. A voter then confirms it. */
    if (has_voted && quorum_is_met(authority, action, &question)) {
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
