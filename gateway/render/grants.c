#include "gateway/render/grants.h"

#include "approvals/model/grant_coverage.h"
#include "approvals/model/grant_terms.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/recheck.h"

/* Of the words that could name a script, those that did name a file. */
static enum status list_scripts(const struct snapshot *snapshot, const struct action *origin,
                                struct string_list *scripts, struct error *error)
{
    const struct policy_action asked = recheck_policy_input(snapshot, origin);
    AUTO_STRINGS struct string_list paths = {0};
    if (asked.profile != NULL && json_object_size(origin->context.pins) > 0) {
        TRY(grant_coverage_scripts(origin, &asked, &paths, error));
    }
    for (size_t at = 0; at < paths.count; at++) {
        if (json_object_get(origin->context.pins, paths.items[at]) != NULL) {
            TRY(string_list_add(scripts, slice_of(paths.items[at]), error));
        }
    }
    return STATUS_OK;
}

/* Refuses if the grant covers nothing for now. It holds again if that is undone before it ends. */
static enum status check_standing(const struct transaction *transaction,
                                  const struct action *origin, struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    const struct policy_action asked = recheck_policy_input(snapshot, origin);
    const char *cause = NULL;
    if (!principal_has_role(snapshot_find(snapshot, origin->agent), ROLE_AGENT)) {
        cause = "its agent is disabled";
    } else if (asked.profile == NULL) {
        cause = "its agent has no profile that the policy defines";
    } else if (origin->args == NULL) {
        cause = "the action that it was given on has been erased";
    } else if (!grant_coverage_voters_stand(snapshot, origin, NULL)) {
        cause = "somebody who gave it is disabled, or may no longer approve it";
    }
    return cause != NULL ? fail(error, STATUS_CONFLICT, "%s", cause)
                         : recheck_context(transaction, origin, &asked, error);
}

struct grant_health {
    bool is_suspended;
    struct error reason; /* empty if nothing is amiss */
};

/* A pattern may cover calls that other rules decide, so a stricter rule need not suspend it. */
static enum status find_health(const struct transaction *transaction, const struct action *origin,
                               struct grant_health *health, struct error *error)
{
    *health = (struct grant_health){0};
    enum status status = check_standing(transaction, origin, error);
    if (status != STATUS_OK) {
        *health = (struct grant_health){true, *error};
        return status_is_fault(status) ? status : STATUS_OK;
    }
    const struct policy_action asked = recheck_policy_input(transaction->snapshot, origin);
    AUTO_DECISION struct policy_decision now = {0};
    TRY(action_decide_again(origin, transaction->snapshot->policy, &asked, &now, error));
    if (now.effect == POLICY_DENY ||
        (now.effect == POLICY_ASK &&
         !requirements_cover(&origin->gates[GATE_RUN].requirements, &now))) {
        health->is_suspended = json_object_get(grant_terms_of(origin), "match") == NULL;
        error_set(&health->reason, "the policy now %s the call that it was given for%s",
                  now.effect == POLICY_DENY ? "denies" : "asks for a stricter approval of",
                  health->is_suspended ? ""
                                       : ", so it covers only matches that other rules decide");
    }
    return STATUS_OK;
}

static enum status push_grant(const struct transaction *transaction,
                              const struct store_grant *grant, json_t *live, json_t *suspended,
                              struct error *error)
{
    AUTO_ACTION struct action origin = {0};
    TRY(queue_load(transaction, grant->action.text, &origin, error));
    struct grant_health health;
    TRY(find_health(transaction, &origin, &health, error));
    if (health.is_suspended && suspended == NULL) {
        return STATUS_OK;
    }
    const json_t *terms = grant_terms_of(&origin);
    AUTO_STRINGS struct string_list givers = {0};
    for (size_t at = 0; at < origin.vote_count; at++) {
        const char *name = snapshot_name_of(transaction->snapshot, origin.votes[at].user);
        if (json_same(origin.votes[at].grant, terms)) {
            TRY(string_list_include(&givers, slice_of(name), error));
        }
    }
    AUTO_STRINGS struct string_list scripts = {0};
    TRY(list_scripts(transaction->snapshot, &origin, &scripts, error));
    json_t *match = json_object_get(terms, "match");
    return json_push(
        health.is_suspended ? suspended : live,
        json_pack("{ss ss ss sO* sO* ss so sI ss so so ss*}", "id", grant->id.text, "agent",
                  snapshot_name_of(transaction->snapshot, grant->agent.text), "tool", origin.tool,
                  "match", match, "args", match == NULL ? origin.args : NULL, "expires_at",
                  clock_format(grant->expires_ms).text, "uses_left",
                  grant->uses == 0 ? json_null() : json_integer(grant->uses - grant->used), "used",
                  (json_int_t)grant->used, "action", grant->action.text, "granted_by",
                  json_from_strings(&givers), "scripts", json_from_strings(&scripts), "reason",
                  health.reason.message[0] == '\0' ? NULL : health.reason.message),
        error);
}

enum status render_grants(const struct transaction *transaction, const struct principal *agent,
                          json_t *live, json_t *suspended, struct error *error)
{
    AUTO_GRANTS struct store_grants usable = {0};
    TRY(store_grants_usable(transaction->store, agent->id.text, NULL, transaction->now_ms, &usable,
                            error));
    for (size_t at = 0; at < usable.count; at++) {
        TRY(push_grant(transaction, &usable.items[at], live, suspended, error));
    }
    return STATUS_OK;
}
