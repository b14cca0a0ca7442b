#include "approvals/audit/verify/check_outline.h"

#include "approvals/audit/verify/check_chain.h"
#include "approvals/model/change_fate.h"

/* `runs_later` is left out: it goes by a list of names, which each release may lengthen. */
static bool totals_agree(const json_t *outlined, const json_t *entries)
{
    uint64_t files = 0;
    uint64_t added = 0;
    uint64_t removed = 0;
    int64_t hiding = 0;
    bool is_counted = true;
    for (size_t at = 0; at < json_array_size(entries); at++) {
        const json_t *entry = json_array_get(entries, at);
        is_counted &= json_object_get(entry, "added_lines") != NULL;
        if (json_object_get(entry, "renamed_to") == NULL) {
            files++;
            added += (uint64_t)json_get_integer(entry, "added_lines");
            removed += (uint64_t)json_get_integer(entry, "removed_lines");
            hiding += json_get_boolean(entry, "hidden_characters");
        }
    }
    const json_t *totals = json_object_get(outlined, "change_totals");
    return totals != NULL && json_get_integer(totals, "hidden_characters") >= hiding &&
           (!is_counted || ((uint64_t)json_get_integer(totals, "files") == files &&
                            (uint64_t)json_get_integer(totals, "added_lines") == added &&
                            (uint64_t)json_get_integer(totals, "removed_lines") == removed));
}

/* Whether an outline's item says all that the item says, but for its entries. */
static bool item_agrees(const json_t *outlined, json_t *item)
{
    bool agrees = json_object_size(outlined) ==
                  json_object_size(item) + (json_object_get(item, "changes") != NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (item, key, value) {
        agrees &= strcmp(key, "changes") == 0 ? totals_agree(outlined, value)
                                              : json_same(value, json_object_get(outlined, key));
    }
    return agrees;
}

enum status check_outline(const struct action *action, struct error *error)
{
    if (action->outline == NULL || action->changes == NULL) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *brief = NULL;
    TRY(json_yield(&brief, change_fate_brief(action->changes), error));
    bool agrees = json_same(json_object_get(action->outline, "brief"), brief) &&
                  totals_agree(action->outline, action->changes);
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        const json_t *items = json_object_get(action->git, ACTION_GIT_PARTS[part]);
        const json_t *outlined = json_object_get(action->outline, ACTION_GIT_PARTS[part]);
        agrees = agrees && json_array_size(items) == json_array_size(outlined);
        for (size_t at = 0; agrees && at < json_array_size(items); at++) {
            agrees = item_agrees(json_array_get(outlined, at), json_array_get(items, at));
        }
    }
    return agrees ? STATUS_OK : disagree(error, "its outline is not that of its changes");
}
