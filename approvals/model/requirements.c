#include "approvals/model/requirements.h"

#include "base/text.h"

void requirements_release(struct requirements *requirements)
{
    for (size_t at = 0; at < requirements->count; at++) {
        string_list_release(&requirements->items[at].groups);
        string_list_release(&requirements->items[at].escalate_groups);
    }
    free(requirements->items);
    *requirements = (struct requirements){0};
}

static enum status add_requirement(json_t *array, const struct policy_requirement *requirement,
                                   struct error *error)
{
    json_t *object = json_pack("{so sI sI}", "groups", json_from_strings(&requirement->groups),
                               "quorum", (json_int_t)requirement->quorum, "expires_ms",
                               (json_int_t)requirement->expires_ms);
    TRY(json_push(array, object, error));
    if (requirement->vias != 0) {
        TRY(json_put(
            object, "via",
            json_from_flags(requirement->vias, POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES)),
            error));
    }
    if (requirement->escalate_after_ms == 0) {
        return STATUS_OK;
    }
    return json_put(object, "escalate",
                    json_pack("{sI so}", "after_ms", (json_int_t)requirement->escalate_after_ms,
                              "groups", json_from_strings(&requirement->escalate_groups)),
                    error);
}

json_t *requirements_to_json(const struct policy_requirement *const *requirements, size_t count)
{
    struct error ignored;
    AUTO_JSON json_t *array = json_array();
    for (size_t at = 0; at < count; at++) {
        if (add_requirement(array, requirements[at], &ignored) != STATUS_OK) {
            return NULL;
        }
    }
    return TAKE(array);
}

static enum status read_requirement(const json_t *object, struct policy_requirement *requirement,
                                    struct error *error)
{
    const json_t *escalate = json_object_get(object, "escalate");
    requirement->quorum = json_get_integer(object, "quorum");
    requirement->expires_ms = json_get_integer(object, "expires_ms");
    requirement->escalate_after_ms = json_get_integer(escalate, "after_ms");
    if (requirement->quorum < 1 || requirement->expires_ms < 1) {
        return fail(error, STATUS_CORRUPT, "a requirement has no quorum or no expiry");
    }
    size_t index = 0;
    json_t *name = NULL;
    json_array_foreach (json_object_get(object, "via"), index, name) {
        int via = text_index_of(json_slice(name), POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES));
        if (via < 0) {
            return fail(error, STATUS_CORRUPT, "a requirement names an unknown way to vote");
        }
        requirement->vias |= 1U << via;
    }
    TRY(json_to_strings(json_object_get(object, "groups"), &requirement->groups, error));
    return json_to_strings(json_object_get(escalate, "groups"), &requirement->escalate_groups,
                           error);
}

enum status requirements_from_json(const json_t *array, struct requirements *requirements,
                                   struct error *error)
{
    size_t index = 0;
    json_t *object = NULL;
    json_array_foreach (array, index, object) {
        struct policy_requirement *requirement =
            LIST_PUSH(requirements->items, requirements->count);
        if (requirement == NULL) {
            return fail_memory(error);
        }
        TRY(read_requirement(object, requirement, error));
    }
    return STATUS_OK;
}

/* Whether the held requirement admits nobody, at any time, whom the wanted one would not admit
 * then. */
static bool admits_no_others(const struct policy_requirement *held,
                             const struct policy_requirement *wanted)
{
    if (wanted->groups.count == 0) {
        return true;
    }
    for (size_t at = 0; at < held->groups.count; at++) {
        if (!string_list_has(&wanted->groups, slice_of(held->groups.items[at]))) {
            return false;
        }
    }
    for (size_t at = 0; at < held->escalate_groups.count; at++) {
        struct slice group = slice_of(held->escalate_groups.items[at]);
        bool escalates_too = string_list_has(&wanted->escalate_groups, group) &&
                             wanted->escalate_after_ms <= held->escalate_after_ms;
        if (!escalates_too && !string_list_has(&wanted->groups, group)) {
            return false;
        }
    }
    return held->groups.count > 0;
}

static bool requirement_covers(const struct policy_requirement *held,
                               const struct policy_requirement *wanted)
{
    for (unsigned via = 0; via < COUNT_OF(POLICY_VIA_NAMES); via++) {
        if (requirement_accepts(held, via) && !requirement_accepts(wanted, via)) {
            return false;
        }
    }
    return held->quorum >= wanted->quorum && admits_no_others(held, wanted);
}

bool requirements_cover(const struct requirements *held, const struct policy_decision *decision)
{
    for (size_t wanted = 0; wanted < decision->requirement_count; wanted++) {
        bool is_covered = false;
        for (size_t at = 0; at < held->count && !is_covered; at++) {
            is_covered = requirement_covers(&held->items[at], decision->requirements[wanted]);
        }
        if (!is_covered ||
            requirements_expiry_ms(held) > decision->requirements[wanted]->expires_ms) {
            return false;
        }
    }
    return true;
}

bool requirements_are_those_of(const struct requirements *held,
                               const struct policy_decision *decision)
{
    for (size_t at = 0; at < held->count; at++) {
        bool is_asked = false;
        for (size_t wanted = 0; wanted < decision->requirement_count && !is_asked; wanted++) {
            is_asked = requirement_covers(decision->requirements[wanted], &held->items[at]);
        }
        if (!is_asked) {
            return false;
        }
    }
    return requirements_cover(held, decision);
}

int64_t requirements_expiry_ms(const struct requirements *requirements)
{
    int64_t shortest = 0;
    for (size_t at = 0; at < requirements->count; at++) {
        if (shortest == 0 || requirements->items[at].expires_ms < shortest) {
            shortest = requirements->items[at].expires_ms;
        }
    }
    return shortest;
}

int64_t requirements_next_escalation_ms(const struct requirements *requirements, int64_t after_ms)
{
    int64_t next = 0;
    for (size_t at = 0; at < requirements->count; at++) {
        int64_t due = requirements->items[at].escalate_after_ms;
        if (due > after_ms && (next == 0 || due < next)) {
            next = due;
        }
    }
    return next;
}

bool requirement_accepts(const struct policy_requirement *requirement, enum policy_via via)
{
    /* A passkey vote is a dashboard vote with a signature on top. */
    unsigned ways = 1U << via | (via == POLICY_VIA_PASSKEY ? 1U << POLICY_VIA_DASHBOARD : 0);
    return requirement->vias == 0 || (requirement->vias & ways) != 0;
}
