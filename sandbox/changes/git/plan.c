#include "sandbox/changes/git/plan.h"

#define SYMBOLIC_DEPTH 5

enum status plan_path(const struct plan *plan, const char *prefix, struct slice name,
                      struct file_path *path, struct error *error)
{
    TRY(file_path_format(path, error, "%s%s%s%.*s", plan->folder,
                         plan->folder[0] == '\0' ? "" : "/", prefix, SLICE_PRINT(name)));
    return change_check_path(path->text, error);
}

enum status plan_show(struct plan *plan, const char *list, json_t *item, struct error *error)
{
    TRY(json_push(json_object_get(plan->shown, list), item, error));
    return plan->folder[0] == '\0' ? STATUS_OK
                                   : json_put(item, "repository", json_string(plan->folder), error);
}

enum status plan_leave_out(struct plan *plan, const char *name, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s%s.git/%s", plan->folder,
                         plan->folder[0] == '\0' ? "" : "/", name));
    return json_push(json_object_get(plan->shown, "left_out"), json_from_bytes(slice_of(path.text)),
                     error);
}

enum status plan_conflict(struct plan *plan, const char *name, struct error *error)
{
    TRY(json_put(plan->shown, "conflict", json_from_bytes(slice_of(name)), error));
    return STATUS_CONFLICT;
}

const char *plan_resolve(const struct plan *plan, const char *name)
{
    for (int depth = 0; name != NULL && depth <= SYMBOLIC_DEPTH; depth++) {
        if (git_is_id(slice_of(name))) {
            return name;
        }
        const json_t *move = json_object_get(plan->moves, name);
        name = move != NULL ? json_get_text(move, "new") : git_refs_value(&plan->real.refs, name);
    }
    return NULL;
}
