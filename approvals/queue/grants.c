#include "approvals/queue/grants.h"

#include "approvals/model/grant_coverage.h"
#include "approvals/model/grant_terms.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/queue/transition.h"

static enum status check_grantable(const struct snapshot *snapshot, const struct action *action,
                                   struct error *error)
{
    if (action_changes_policy(action)) {
        return fail(error, STATUS_INVALID, "a grant never covers a change of policy");
    }
    if (plan_is_tool(action->tool) || action->is_untrusted ||
        verifier_verdicts_ask(action->verdicts)) {
        return fail(error, STATUS_INVALID,
                    "a grant never covers a plan, untrusted data or what a verifier asks about");
    }
    if (action->gate == GATE_CHANGES ||
        grant_coverage_is_change_set(action->tool, action->enforcement, &action->context)) {
        return fail(error, STATUS_INVALID, "a grant never covers a change set");
    }
    const struct policy_action asked = {
        .agent = snapshot_name_of(snapshot, action->agent),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, action->agent)),
        .tool = action->tool,
        .args = action->args,
        .sender = action_sender(action),
    };
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(snapshot->policy, &asked, NULL, &decision, error));
    if (decision.unknowable) {
        return fail(error, STATUS_INVALID,
                    "a grant never covers a command that cannot be known without running it");
    }
    return STATUS_OK;
}

enum status grants_check_offer(const struct transaction *transaction, const struct action *action,
                               const json_t *terms, struct error *error)
{
    TRY(check_grantable(transaction->snapshot, action, error));
    bool covers = false;
    TRY(grant_terms_cover(terms, action, action->args, &covers, error));
    if (!covers) {
        return grant_terms_fail_missing(terms, action, error);
    }
    AUTO_GRANTS struct store_grants usable = {0};
    TRY(store_grants_usable(transaction->store, action->agent, NULL, transaction->now_ms, &usable,
                            error));
    if (usable.count >= GRANTS_MOST_PER_AGENT) {
        return fail(error, STATUS_CONFLICT, "this agent has %d grants already; revoke one first",
                    GRANTS_MOST_PER_AGENT);
    }
    return STATUS_OK;
}

enum status grants_make(struct transaction *transaction, const struct action *action,
                        const json_t *terms, json_t *record, struct error *error)
{
    struct store_grant grant = {
        .agent = id_from(action->agent),
        .action = action->id,
        .expires_ms = transaction->now_ms + json_get_integer(terms, "for_ms"),
        .uses = json_get_integer(terms, "uses"),
    };
    TRY(id_generate(ID_GRANT, &grant.id, error));
    TRY(json_put(record, "granted",
                 json_pack("{ss ss sI}", "id", grant.id.text, "expires_at",
                           clock_format(grant.expires_ms).text, "uses", (json_int_t)grant.uses),
                 error));
    return store_grant_add(transaction->store, &grant, action->tool, error);
}

void grant_search_release(struct grant_search *search)
{
    string_list_release(&search->scripts);
    string_list_release(&search->ended);
}

enum status grants_find(const struct transaction *transaction, const char *agent,
                        const struct coverage_query *query, struct grant_search *search,
                        struct error *error)
{
    AUTO_GRANTS struct store_grants usable = {0};
    TRY(store_grants_usable(transaction->store, agent, query->asked->tool, transaction->now_ms,
                            &usable, error));
    for (size_t at = 0; at < usable.count; at++) {
        AUTO_ACTION struct action origin = {0};
        TRY(queue_load(transaction, usable.items[at].action.text, &origin, error));
        struct coverage coverage;
        TRY(grant_coverage_holds(transaction->snapshot, &origin, query, &coverage, error));
        if (coverage.holds) {
            search->grant = usable.items[at];
            return query->files == COVERAGE_FILES_UNCHECKED
                       ? STATUS_OK
                       : grant_coverage_scripts(&origin, query->asked, &search->scripts, error);
        }
        if (coverage.lapse.message[0] != '\0') {
            search->lapse = coverage.lapse;
        }
        if (coverage.ends_grant) {
            TRY(string_list_add(&search->ended, slice_of(usable.items[at].id.text), error));
        }
    }
    return STATUS_OK;
}

enum status grants_end(struct transaction *transaction, const char *id, struct error *error)
{
    struct store_grant grant;
    TRY(store_grant_read(transaction->store, id, &grant, error));
    if (grant.revoked || grant.has_ended) {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss sb}", "grant", id, "script_changed", true), json_object()};
    TRY(transaction_append(transaction, RECORD_GRANT_REVOKED, ACTOR_GATEWAY, &entry, error));
    return store_grant_end(transaction->store, id, error);
}

enum status grants_recheck(const struct transaction *transaction, const struct action *action,
                           struct error *error)
{
    struct store_grant grant;
    TRY(store_grant_read(transaction->store, action->grant, &grant, error));
    if (grant.revoked) {
        return fail(error, STATUS_CONFLICT, "its grant has been revoked");
    }
    AUTO_ACTION struct action origin = {0};
    TRY(queue_load(transaction, grant.action.text, &origin, error));
    if (!grant_coverage_voters_stand(transaction->snapshot, &origin, &action->barred)) {
        return fail(error, STATUS_CONFLICT, "someone who gave its grant is no longer eligible");
    }
    return STATUS_OK;
}

enum status grants_revoke(struct transaction *transaction, const char *id, const char *actor,
                          struct error *error)
{
    if (!principal_has_role(snapshot_find(transaction->snapshot, actor),
                            ROLE_APPROVER | ROLE_ADMIN)) {
        return fail(error, STATUS_FORBIDDEN, "only an approver or an admin revokes a grant");
    }
    struct store_grant grant;
    TRY(store_grant_read(transaction->store, id, &grant, error));
    if (grant.revoked) {
        return fail(error, STATUS_CONFLICT, "the grant has been revoked already");
    }
    return grants_withdraw(transaction, grant.id.text, actor, error);
}

enum status grants_withdraw(struct transaction *transaction, const char *id, const char *actor,
                            struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {json_pack("{ss}", "grant", id), json_object()};
    TRY(transaction_append(transaction, RECORD_GRANT_REVOKED, actor, &entry, error));
    return store_grant_revoke(transaction->store, id, error);
}
