/* What may be edited, by whom, and how old an edit is. The edit itself is a submission. */
#include "approvals/ledger/action_header.h"
#include "approvals/model/quorum.h"
#include "approvals/queue/queue.h"

enum status queue_check_editable(const struct action *action, struct error *error)
{
    if (action_changes_policy(action)) {
        return fail(error, STATUS_INVALID, "a change of policy is edited in the policy file");
    }
    if (plan_is_tool(action->tool)) {
        return fail(error, STATUS_INVALID,
                    "a plan is not edited; reject it, and say what to change");
    }
    if (action->parent != NULL) {
        return fail(
            error, STATUS_INVALID,
            "a request that code has made is not edited; reject it, and say what to change");
    }
    /* Its arguments are the agent's own summary, and no part of the work. */
    if (action_submits_draft(action)) {
        return fail(error, STATUS_INVALID,
                    "a draft's submission is not edited; reject it, and say what to change");
    }
    return STATUS_OK;
}

enum status queue_check_editor(const struct snapshot *snapshot, const struct action *action,
                               const struct principal *editor, struct error *error)
{
    TRY(quorum_check_voter(snapshot, action, editor, error));
    if (!principal_has_role(snapshot_find(snapshot, action->agent), ROLE_AGENT)) {
        return fail(error, STATUS_FORBIDDEN, "the agent is disabled");
    }
    if (snapshot_is_frozen(snapshot, action->agent)) {
        return fail(error, STATUS_CONFLICT,
                    "its agent is frozen, so the edit would only be denied");
    }
    return STATUS_OK;
}

enum status queue_first_asked(const struct transaction *transaction, const struct action *action,
                              int64_t *record, struct error *error)
{
    *record = action_first_record(action);
    for (struct id earlier = id_from(action->supersedes); earlier.text[0] != '\0';) {
        AUTO_ACTION_HEADER struct action_header edited = {0};
        TRY(action_header_find(transaction->store, earlier.text, &edited, error));
        *record = action_first_record(&edited.action);
        earlier = id_from(edited.action.supersedes);
    }
    return STATUS_OK;
}
