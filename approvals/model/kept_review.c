#include "approvals/model/kept_review.h"

int64_t kept_review_limit(bool was_asked, bool is_cut)
{
    if (was_asked) {
        return KEPT_REVIEW_ASKED_BYTES;
    }
    return is_cut ? KEPT_REVIEW_CUT_BYTES : KEPT_REVIEW_UNASKED_BYTES;
}

bool kept_review_holds(const struct action *action)
{
    const int64_t body_bytes =
        action->parent == NULL ? 0 : json_get_integer(action->args, "body_bytes");
    if (body_bytes > 0) {
        return action->gates[GATE_RUN].was_held &&
               (!action_status_is_final(action->status) || body_bytes <= KEPT_REVIEW_ASKED_BYTES);
    }
    if (action->changes == NULL && action->outline == NULL && action->previews == NULL) {
        return false;
    }
    int64_t limit = kept_review_limit(action->gates[action->gate].was_held,
                                      json_get_boolean(action->outline, "cut"));
    return !action_status_is_final(action->status) ||
           json_get_integer(action->outline, "review_bytes") <= limit;
}
