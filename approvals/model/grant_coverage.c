#include "approvals/model/grant_coverage.h"

#include "approvals/model/grant_terms.h"
#include "approvals/model/quorum.h"

bool grant_coverage_is_change_set(const char *tool, enum policy_enforcement enforcement)
{
    return enforcement == POLICY_ENFORCED_BY_SANDBOX && tool_of(tool)->is_change_set;
}

bool grant_coverage_voters_stand(const struct snapshot *snapshot, const struct action *origin,
                                 const struct string_list *barred)
{
    const struct quorum_question question = {
        .gate = GATE_RUN, .grant = grant_terms_of(origin), .barred = barred};
    return question.grant != NULL && quorum_is_met(snapshot, origin, &question);
}

enum status grant_coverage_holds(const struct snapshot *snapshot, const struct action *origin,
                                 const struct coverage_query *query, bool *covers,
                                 struct error *error)
{
    const struct policy_action *asked = query->asked;
    const struct policy_decision *decision = query->decision;
    *covers = false;
    if (decision->unknowable || grant_coverage_is_change_set(asked->tool, decision->enforcement) ||
        origin->args == NULL || strcmp(origin->tool, asked->tool) != 0 ||
        origin->enforcement != decision->enforcement ||
        run_context_difference(&origin->context, query->context) != NULL ||
        !requirements_cover(&origin->gates[GATE_RUN].requirements, decision) ||
        !grant_coverage_voters_stand(snapshot, origin, query->barred)) {
        return STATUS_OK;
    }
    return grant_terms_cover(grant_terms_of(origin), origin, asked->args, covers, error);
}
