#include "approvals/model/untrusted.h"

static bool has_met_outside_data(const struct action *action)
{
    return action->is_untrusted || json_array_size(json_object_get(action->hosts, "contacted")) > 0;
}

bool untrusted_state(const struct action *call)
{
    return call->interpreter != NULL && has_met_outside_data(call);
}

bool untrusted_result(const struct action *action)
{
    /* An interpreter may hold what an earlier call fetched. */
    return has_met_outside_data(action) || action->enforcement != POLICY_ENFORCED_BY_SANDBOX ||
           (action->interpreter != NULL && action->context.network != RUN_NETWORK_NONE);
}
