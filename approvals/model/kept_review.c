#include "approvals/model/kept_review.h"

bool kept_review_holds(const struct action *action)
{
    if (action->changes == NULL && action->outline == NULL && action->previews == NULL) {
        return false;
    }
    int64_t limit =
        action->gates[action->gate].was_held ? KEPT_REVIEW_ASKED_BYTES : KEPT_REVIEW_UNASKED_BYTES;
    return !action_status_is_final(action->status) ||
           json_get_integer(action->outline, "review_bytes") <= limit;
}
