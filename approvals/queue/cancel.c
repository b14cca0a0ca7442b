#include "approvals/model/person_names.h"
#include "approvals/queue/observers.h"
#include "approvals/queue/transition.h"

static enum status check_canceller(const struct snapshot *snapshot, const struct action *action,
                                   const struct principal *actor, struct error *error)
{
    if (actor == NULL || principal_standing(actor)->disabled) {
        return fail(error, STATUS_UNAUTHENTICATED, "this token is disabled");
    }
    if (actor->kind == PRINCIPAL_AGENT) {
        return id_is(&actor->id, action->agent) ? STATUS_OK
                                                : queue_fail_missing(error, action->id.text);
    }
    if (!principal_has_role(actor, ROLE_ADMIN) &&
        actor != person_find_owner(snapshot, snapshot_find(snapshot, action->agent))) {
        return fail(error, STATUS_FORBIDDEN,
                    "only its agent, that agent's owner or an admin cancels an action;"
                    " an approver rejects it");
    }
    return STATUS_OK;
}

enum status queue_check_cancel(const struct snapshot *snapshot, const struct action *action,
                               const struct principal *actor, struct error *error)
{
    TRY(check_canceller(snapshot, action, actor, error));
    if (action_status_is_final(action->status)) {
        return fail(error, STATUS_CONFLICT, "the action is %s already",
                    ACTION_STATUS_NAMES[action->status]);
    }
    if (action->is_applying) {
        return fail(error, STATUS_CONFLICT,
                    "its changes are being applied, which cannot be undone");
    }
    return STATUS_OK;
}

enum status queue_cancel(struct transaction *transaction, const char *id, const char *actor,
                         const char *comment, struct action *action, struct error *error)
{
    const struct principal *canceller = snapshot_find(transaction->snapshot, actor);
    TRY(queue_load(transaction, id, action, error));
    TRY(check_canceller(transaction->snapshot, action, canceller, error));
    TRY(transition_catch_up(transaction, action, error));
    TRY(queue_check_cancel(transaction->snapshot, action, canceller, error));
    /* A name here would outlast its erasure, so it is put in when the action is shown. */
    const char *cause =
        id_is(&canceller->id, action->agent) ? "Its agent cancelled it." : "A person cancelled it.";
    TRY(transition_stop(transaction, action, actor, cause, comment, error));
    TRY_OBSERVERS(cancel, transaction, action, actor, error);
    return STATUS_OK;
}
