#include "approvals/model/requirements.h"

#include "base/text.h"

void needs_release(struct needs *needs)
{
    for (size_t at = 0; at < needs->count; at++) {
        string_list_release(&needs->items[at].groups);
        string_list_release(&needs->items[at].escalate_groups);
    }
    free(needs->items);
    *needs = (struct needs){0};
}

static enum status add_need(json_t *array, const struct policy_need *need, struct error *error)
{
    json_t *object =
        json_pack("{so sI sI}", "groups", json_from_strings(&need->groups), "quorum",
                  (json_int_t)need->quorum, "expires_ms", (json_int_t)need->expires_ms);
    TRY(json_push(array, object, error));
    if (need->vias != 0) {
        TRY(json_put(object, "via",
                     json_from_flags(need->vias, POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES)),
                     error));
    }
    if (need->escalate_after_ms == 0) {
        return STATUS_OK;
    }
    return json_put(object, "escalate",
                    json_pack("{sI so}", "after_ms", (json_int_t)need->escalate_after_ms, "groups",
                              json_from_strings(&need->escalate_groups)),
                    error);
}

json_t *needs_to_json(const struct policy_need *const *needs, size_t count)
{
    struct error ignored;
    AUTO_JSON json_t *array = json_array();
    for (size_t at = 0; at < count; at++) {
        if (add_need(array, needs[at], &ignored) != STATUS_OK) {
            return NULL;
        }
    }
    return TAKE(array);
}

static enum status read_need(const json_t *object, struct policy_need *need, struct error *error)
{
    const json_t *escalate = json_object_get(object, "escalate");
    need->quorum = json_get_integer(object, "quorum");
    need->expires_ms = json_get_integer(object, "expires_ms");
    need->escalate_after_ms = json_get_integer(escalate, "after_ms");
    if (need->quorum < 1 || need->expires_ms < 1) {
        return fail(error, STATUS_CORRUPT, "a need has no quorum or no expiry");
    }
    size_t index = 0;
    json_t *name = NULL;
    json_array_foreach (json_object_get(object, "via"), index, name) {
        int via = text_index_of(json_slice(name), POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES));
        if (via < 0) {
            return fail(error, STATUS_CORRUPT, "a need names an unknown way to vote");
        }
        need->vias |= 1U << via;
    }
    TRY(json_to_strings(json_object_get(object, "groups"), &need->groups, error));
    return json_to_strings(json_object_get(escalate, "groups"), &need->escalate_groups, error);
}

enum status needs_from_json(const json_t *array, struct needs *needs, struct error *error)
{
    size_t index = 0;
    json_t *object = NULL;
    json_array_foreach (array, index, object) {
        struct policy_need *need = LIST_PUSH(needs->items, needs->count);
        if (need == NULL) {
            return fail_memory(error);
        }
        TRY(read_need(object, need, error));
    }
    return STATUS_OK;
}

/* Whether the held need admits nobody, at any time, whom the wanted one would not admit then. */
static bool admits_no_others(const struct policy_need *held, const struct policy_need *wanted)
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

static bool need_covers(const struct policy_need *held, const struct policy_need *wanted)
{
    for (unsigned via = 0; via < COUNT_OF(POLICY_VIA_NAMES); via++) {
        if (need_accepts(held, via) && !need_accepts(wanted, via)) {
            return false;
        }
    }
    return held->quorum >= wanted->quorum && admits_no_others(held, wanted);
}

bool needs_cover(const struct needs *held, const struct policy_decision *decision)
{
    for (size_t wanted = 0; wanted < decision->need_count; wanted++) {
        bool is_covered = false;
        for (size_t at = 0; at < held->count && !is_covered; at++) {
            is_covered = need_covers(&held->items[at], decision->needs[wanted]);
        }
        if (!is_covered || needs_expiry_ms(held) > decision->needs[wanted]->expires_ms) {
            return false;
        }
    }
    return true;
}

bool needs_are_those_of(const struct needs *held, const struct policy_decision *decision)
{
    for (size_t at = 0; at < held->count; at++) {
        bool is_asked = false;
        for (size_t wanted = 0; wanted < decision->need_count && !is_asked; wanted++) {
            is_asked = need_covers(decision->needs[wanted], &held->items[at]);
        }
        if (!is_asked) {
            return false;
        }
    }
    return needs_cover(held, decision);
}

int64_t needs_expiry_ms(const struct needs *needs)
{
    int64_t shortest = 0;
    for (size_t at = 0; at < needs->count; at++) {
        if (shortest == 0 || needs->items[at].expires_ms < shortest) {
            shortest = needs->items[at].expires_ms;
        }
    }
    return shortest;
}

int64_t needs_next_escalation_ms(const struct needs *needs, int64_t after_ms)
{
    int64_t next = 0;
    for (size_t at = 0; at < needs->count; at++) {
        int64_t due = needs->items[at].escalate_after_ms;
        if (due > after_ms && (next == 0 || due < next)) {
            next = due;
        }
    }
    return next;
}

bool need_accepts(const struct policy_need *need, enum policy_via via)
{
    /* A passkey vote is a dashboard vote with a signature on top. */
    unsigned ways = 1U << via | (via == POLICY_VIA_PASSKEY ? 1U << POLICY_VIA_DASHBOARD : 0);
    return need->vias == 0 || (need->vias & ways) != 0;
}
