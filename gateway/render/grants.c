#include "gateway/render/grants.h"

#include "approvals/model/grant_coverage.h"
#include "approvals/model/grant_terms.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/grants.h"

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

/* Why it covers nothing for now; or NULL. It holds again if that is undone before it ends. */
static const char *suspension_of(const struct snapshot *snapshot, const struct action *origin)
{
    if (!principal_has_role(snapshot_find(snapshot, origin->agent), ROLE_AGENT)) {
        return "its agent is disabled";
    }
    if (snapshot_profile_of(snapshot, snapshot_find(snapshot, origin->agent)) == NULL) {
        return "its agent has no profile that the policy defines";
    }
    return grant_coverage_voters_stand(snapshot, origin, NULL)
               ? NULL
               : "somebody who gave it is disabled, or may no longer approve it";
}

static enum status push_grant(const struct transaction *transaction,
                              const struct store_grant *grant, json_t *live, json_t *suspended,
                              struct error *error)
{
    AUTO_ACTION struct action origin = {0};
    TRY(queue_load(transaction, grant->action.text, &origin, error));
    const char *suspension = suspension_of(transaction->snapshot, &origin);
    if (suspension != NULL && suspended == NULL) {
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
        suspension == NULL ? live : suspended,
        json_pack("{ss ss ss sO* sO* ss so sI ss so so ss*}", "id", grant->id.text, "agent",
                  snapshot_name_of(transaction->snapshot, grant->agent.text), "tool", origin.tool,
                  "match", match, "args", match == NULL ? origin.args : NULL, "expires_at",
                  clock_format(grant->expires_ms).text, "uses_left",
                  grant->uses == 0 ? json_null() : json_integer(grant->uses - grant->used), "used",
                  (json_int_t)grant->used, "action", grant->action.text, "granted_by",
                  json_from_strings(&givers), "scripts", json_from_strings(&scripts), "reason",
                  suspension),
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
