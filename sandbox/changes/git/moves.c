/* Which refs move, and whether they may. */
#include "base/text.h"
#include "sandbox/changes/git/plan.h"
#include "sandbox/changes/git/worktrees.h"

#define KEPT_BY_UPDATE "refs/before-update/"

static bool lands(const struct plan *plan, const char *name)
{
    return plan_is_for_run(plan) || strcmp(name, GIT_HEAD) == 0 ||
           slice_starts_with(slice_of(name), GIT_BRANCHES) ||
           slice_starts_with(slice_of(name), GIT_TAGS);
}

static enum status consider(struct plan *plan, const char *name, struct error *error)
{
    const char *old = git_refs_value(&plan->before.refs, name);
    const char *new = git_refs_value(&plan->after.refs, name);
    if (git_same(old, new)) {
        return STATUS_OK;
    }
    if (!lands(plan, name)) {
        return slice_starts_with(slice_of(name), KEPT_BY_UPDATE) || strchr(name, '{') != NULL
                   ? STATUS_OK
                   : plan_leave_out(plan, name, error);
    }
    struct file_path path;
    TRY(plan_path(plan, ".git/", slice_of(name), &path, error));
    if (hidden_covers(plan->hidden, path.text)) {
        return fail(error, STATUS_FORBIDDEN, "%s is hidden by the profile", path.text);
    }
    if (!text_is_valid(slice_of(old)) || !text_is_valid(slice_of(new)) ||
        (git_is_id(slice_of(new)) && (strlen(new) == 64) != plan->is_sha256)) {
        return fail(error, STATUS_FORBIDDEN, "%s names nothing that this repository can hold",
                    name);
    }
    if (json_object_size(plan->moves) == GIT_REF_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "more than %d refs have moved", GIT_REF_LIMIT);
    }
    if (plan_is_for_run(plan) && !git_same(old, git_refs_value(&plan->real.refs, name))) {
        return fail(error, STATUS_CONFLICT, "%s was moved during the run", name);
    }
    return json_put(plan->moves, name,
                    json_pack("{ss ss? ss?}", "name", name, "old", old, "new", new), error);
}

enum status moves_find(struct plan *plan, struct error *error)
{
    struct plan_side *const sides[] = {&plan->before, &plan->after, &plan->real};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        TRY(git_refs_read(sides[i]->fds, &sides[i]->refs, error));
    }
    for (size_t i = 0; i < plan->after.refs.count; i++) {
        TRY(consider(plan, plan->after.refs.items[i].name, error));
    }
    for (size_t i = 0; i < plan->before.refs.count; i++) {
        const char *name = plan->before.refs.items[i].name;
        TRY(git_refs_value(&plan->after.refs, name) == NULL ? consider(plan, name, error)
                                                            : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status pin(struct plan *plan, const char *name, struct error *error)
{
    if (name == NULL || git_is_id(slice_of(name)) || json_object_get(plan->moves, name) != NULL) {
        return STATUS_OK;
    }
    const char *value = git_refs_value(&plan->real.refs, name);
    if (plan_is_for_run(plan) && !git_same(value, git_refs_value(&plan->before.refs, name))) {
        return fail(error, STATUS_CONFLICT, "%s was moved during the run", name);
    }
    if (!text_is_valid(slice_of(name)) || !text_is_valid(slice_of(value))) {
        return fail(error, STATUS_FORBIDDEN, "the name of the current branch is not UTF-8");
    }
    return json_put(json_object_get(plan->stored, "pins"), name,
                    value == NULL ? json_null() : json_string(value), error);
}

enum status moves_finish(struct plan *plan, struct error *error)
{
    const char *name = NULL;
    json_t *move = NULL;
    AUTO_STRINGS struct string_list elsewhere = {0};
    TRY(git_branches_elsewhere(plan->real.fds, &elsewhere, error));
    json_object_foreach (plan->moves, name, move) {
        if (git_check_move(&plan->real.refs, &elsewhere, plan->moves, name, error) != STATUS_OK) {
            const bool is_codes_doing =
                plan_is_for_run(plan) && git_check_move(&plan->before.refs, &elsewhere, plan->moves,
                                                        name, error) != STATUS_OK;
            return is_codes_doing ? STATUS_FORBIDDEN : plan_conflict(plan, name, error);
        }
    }
    if (!plan_is_for_run(plan) && plan_resolve(plan, GIT_HEAD) == NULL &&
        git_refs_resolve(&plan->real.refs, GIT_HEAD) != NULL) {
        return fail(error, STATUS_FORBIDDEN,
                    "the branch that is checked out has no commit, or is damaged");
    }
    /* The index means something only against the commit that is checked out. */
    const json_t *head = json_object_get(plan->moves, GIT_HEAD);
    const bool moves_checkout = head != NULL || json_array_size(plan->index) > 0;
    if (moves_checkout) {
        TRY(pin(plan, git_refs_value(&plan->real.refs, GIT_HEAD), error));
        TRY(pin(plan, json_get_text(head, "new"), error));
    }
    return moves_checkout || json_object_size(plan->moves) > 0 ? pin(plan, GIT_HEAD, error)
                                                               : STATUS_OK;
}
