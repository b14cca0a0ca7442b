#include "approvals/audit/redecide.h"

static enum status check_digest(const char *origin, const struct action *action,
                                struct error *error)
{
    const json_t *contents = action->entries.items[0].contents;
    const json_t *salted =
        json_object_get(contents, action->gate == GATE_RUN ? "request" : "changes");
    const struct digest_input input = {
        .origin = origin,
        .id = action->id.text,
        .agent = action->agent,
        .tool = action->tool,
        .args = action->args,
        .context = action->context,
        .changes = action->changes,
        .salt = json_get_text(salted, "salt"),
    };
    struct hash_text digest;
    enum status status = input.args == NULL || input.context == NULL
                             ? STATUS_CORRUPT
                             : action_digest(&input, &digest, error);
    if (status == STATUS_CORRUPT ||
        (status == STATUS_OK && strcmp(digest.text, action->gates[action->gate].digest) != 0)) {
        return fail(error, STATUS_CONFLICT, "its digest is not that of its content");
    }
    return status;
}

static enum status decide(const struct authority *authority, const struct action *action,
                          struct policy_decision *decision, struct error *error)
{
    const char *expected = json_get_text(action->entries.items[0].record, "expected");
    enum policy_enforcement enforcement = action->enforcement;
    for (unsigned at = 0; at < COUNT_OF(POLICY_ENFORCEMENT_NAMES); at++) {
        enforcement = slice_is(slice_of(expected), POLICY_ENFORCEMENT_NAMES[at]) ? at : enforcement;
    }
    struct policy_action asked = {
        .agent = authority_name_of(authority, action->agent),
        .profile = authority_profile_of(authority, authority_find(authority, action->agent)),
        .tool = action->tool,
        .enforcement = &enforcement,
    };
    AUTO_JSON json_t *args = NULL;
    enum status status = policy_normalize(asked.profile, asked.tool, action->args, &args, error);
    if (status != STATUS_OK) {
        return status_is_fault(status) ? status : STATUS_CONFLICT;
    }
    asked.args = args;
    return action_decide_again(action, authority->policy, &asked, decision, error);
}

enum status redecide_submission(const struct authority *authority, const char *origin,
                                const struct action *action, struct error *error)
{
    const struct gate *gate = &action->gates[action->gate];
    TRY(check_digest(origin, action, error));
    if (gate->policy_record != authority->policy_record ||
        gate->people_record != authority->people_record) {
        return fail(error, STATUS_CONFLICT, "it names a policy or people that were not in force");
    }
    AUTO_DECISION struct policy_decision decision = {0};
    if (action_changes_policy(action)) {
        decision.effect = POLICY_ASK;
    } else if (!authority_is_frozen(authority, action->agent)) {
        TRY(decide(authority, action, &decision, error));
    }
    if (decision.effect != gate->effect) {
        return fail(error, STATUS_CONFLICT, "the log says %s, and the policy says %s",
                    POLICY_EFFECT_NAMES[gate->effect], POLICY_EFFECT_NAMES[decision.effect]);
    }
    if (!needs_cover(&gate->needs, &decision)) {
        return fail(error, STATUS_CONFLICT, "it asked for less approval than the policy does");
    }
    bool is_released = action->status == ACTION_APPROVED || action->status == ACTION_AUTHORIZED;
    if ((decision.effect == POLICY_DENY && action->status != ACTION_DENIED) ||
        (decision.effect == POLICY_ASK && is_released && action->grant == NULL)) {
        return fail(error, STATUS_CONFLICT, "it was let through, and the policy says %s",
                    POLICY_EFFECT_NAMES[decision.effect]);
    }
    return STATUS_OK;
}
