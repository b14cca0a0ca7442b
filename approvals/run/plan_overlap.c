#include "approvals/run/plan_overlap.h"

#include "policy/tool.h"

enum status plan_overlap_read_writes(const struct plan_step *step,
                                     const struct policy_action *asked, const char *workspace,
                                     struct step_writes *writes, struct error *error)
{
    const struct tool *tool = tool_of(step->tool);
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    policy_offers_tool(asked->profile, step->tool, &enforcement);
    if ((tool->reach & TOOL_WRITES) == 0 || enforcement != POLICY_ENFORCED_BY_SANDBOX ||
        asked->profile->writes == POLICY_WRITES_NONE) {
        return STATUS_OK;
    }
    bool is_one_file = tool->kind == TOOL_WRITE_FILE || tool->kind == TOOL_EDIT_FILE;
    const char *path = json_get_text(step->is_known ? asked->args : step->args, "path");
    if (is_one_file && path != NULL) {
        return json_yield(&writes->named, json_pack("{si}", path, 1), error);
    }
    writes->has_unnamed = true;
    if (step->is_known) {
        TRY(policy_written_paths(asked, workspace, &writes->named, error));
        TRY(policy_may_write_unnamed(asked, &writes->has_unnamed, error));
    }
    return STATUS_OK;
}

/* Whether an earlier step's change is recorded as its own, as plan_files_expected() needs. */
static bool is_followed(const struct plan_step *writer, const struct policy_profile *profile,
                        bool is_named)
{
    return tool_kind_of(writer->tool) == TOOL_WRITE_FILE ||
           profile->writes == POLICY_WRITES_STAGED ||
           (profile->writes == POLICY_WRITES_DIRECT && is_named);
}

struct plan_overlap plan_overlap_find(const struct plan *plan, size_t place,
                                      const struct policy_profile *profile,
                                      const struct string_list *paths,
                                      const struct step_writes *writes)
{
    const struct plan_step *step = &plan->steps[place];
    /* Its vote is on a diff from the file as it was, which no step may change. */
    bool is_write = tool_of(step->tool)->is_change_set;
    struct plan_overlap found = {0};
    for (size_t at = 0; at < plan->count; at++) {
        const struct plan_step *other = &plan->steps[at];
        if (at == place || plan_set_has(&other->ancestors, place)) {
            continue;
        }
        bool comes_first = plan_set_has(&step->ancestors, at);
        for (size_t each = 0; each < paths->count; each++) {
            bool is_named = json_object_get(writes[at].named, paths->items[each]) != NULL;
            if (comes_first && !is_write && is_followed(other, profile, is_named)) {
                continue;
            }
            if (is_named && comes_first) {
                return (struct plan_overlap){other->id, paths->items[each], true};
            }
            if (is_named || (writes[at].has_unnamed && found.step == NULL)) {
                found = (struct plan_overlap){other->id, paths->items[each], false};
            }
        }
    }
    return found;
}
