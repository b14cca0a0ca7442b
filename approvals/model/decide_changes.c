/* Puts to the policy every path that a change set touches, in the files or in git's history. */
#include "approvals/model/action.h"
#include "base/list.h"
#include "policy/tool.h"

#define KEY_LIMIT (16 * KIB)

/* Many commits change the same path, which is decided once for each way of changing it. */
struct touched {
    json_t *commits; /* the ids of the set's own, by repository */
    json_t *seen;    /* its keys are a letter for that way, and then the path */
    struct policy_change *items;
    size_t count;
};

static void touched_release(struct touched *touched)
{
    json_decref(touched->commits);
    json_decref(touched->seen);
    free(touched->items);
}

static enum status add(struct touched *touched, struct policy_change change, struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(KEY_LIMIT);
    buffer_printf(&key, "%c%s", 'a' + change.deleted + 2 * change.is_link, change.path);
    TRY(buffer_check(&key, error));
    if (json_object_get(touched->seen, key.data) != NULL) {
        return STATUS_OK;
    }
    TRY(json_put(touched->seen, key.data, json_true(), error));
    struct policy_change *added = LIST_PUSH(touched->items, touched->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = change;
    added->path = json_object_iter_key(json_object_iter_at(touched->seen, key.data)) + 1;
    return STATUS_OK;
}

/* "100644" and "040755": what stands before the last four digits is the file's type. */
static struct slice type_of(const json_t *change, const char *field)
{
    struct slice mode = json_get_slice(change, field);
    return slice_upto(mode, mode.length < 4 ? 0 : mode.length - 4);
}

/* What becomes a link or a folder is gone as a file. */
static bool deletes(const json_t *change)
{
    struct slice old_type = type_of(change, "old_mode");
    return old_type.length > 0 && !slice_equal(old_type, type_of(change, "new_mode"));
}

/* A submodule brings files beneath its path as a link does, unless its commit is shown too. */
static bool stands_for_folder(const struct touched *touched, const json_t *change)
{
    const json_t *shown = json_object_get(touched->commits, json_get_slice(change, "path").data);
    return slice_is(type_of(change, "new_mode"), "12") ||
           (slice_is(type_of(change, "new_mode"), "16") &&
            json_object_get(shown, json_get_slice(change, "new_hash").data) == NULL);
}

static enum status note_commits(struct touched *touched, const json_t *commits, struct error *error)
{
    for (size_t at = 0; at < json_array_size(commits); at++) {
        const json_t *commit = json_array_get(commits, at);
        const char *repository = json_get_slice(commit, "repository").data;
        if (json_object_get(touched->commits, repository) == NULL) {
            TRY(json_put(touched->commits, repository, json_object(), error));
        }
        TRY(json_put(json_object_get(touched->commits, repository),
                     json_get_slice(commit, "id").data, json_true(), error));
    }
    return STATUS_OK;
}

static enum status add_files(struct touched *touched, const json_t *changes, struct error *error)
{
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *entry = json_array_get(changes, at);
        const struct policy_change change = {
            .path = json_get_slice(entry, "path").data,
            .deleted = deletes(entry) || slice_is(json_get_slice(entry, "kind"), "deleted"),
            .is_link = stands_for_folder(touched, entry),
        };
        TRY(add(touched, change, error));
    }
    return STATUS_OK;
}

/* A ref, or the index, counts as the file that git would keep it in. */
static enum status add_git_file(struct touched *touched, const json_t *item, const char *name,
                                bool is_deleted, struct error *error)
{
    struct slice repository = json_get_slice(item, "repository");
    AUTO_BUFFER struct buffer path = buffer_make(KEY_LIMIT);
    buffer_printf(&path, "%.*s%s.git/%s", SLICE_PRINT(repository),
                  repository.length == 0 ? "" : "/", name);
    TRY(buffer_check(&path, error));
    return add(touched, (struct policy_change){.path = path.data, .deleted = is_deleted}, error);
}

static enum status add_git(struct touched *touched, const json_t *git, struct error *error)
{
    size_t index = 0;
    const json_t *item = NULL;
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        json_array_foreach (json_object_get(git, ACTION_GIT_PARTS[part]), index, item) {
            TRY(add_files(touched, json_object_get(item, "changes"), error));
        }
    }
    json_array_foreach (json_object_get(git, "refs"), index, item) {
        TRY(add_git_file(touched, item, json_get_slice(item, "name").data,
                         json_get_text(item, "new") == NULL, error));
    }
    json_array_foreach (json_object_get(git, "staged"), index, item) {
        TRY(add_git_file(touched, item, "index", false, error));
    }
    return STATUS_OK;
}

enum status action_decide_changes(const struct policy *policy, const struct policy_profile *profile,
                                  const struct action *action, const json_t *changes,
                                  const json_t *git, struct policy_decision *decision,
                                  struct error *error)
{
    CLEANUP(touched_release)
    struct touched touched = {.commits = json_object(), .seen = json_object()};
    TRY(note_commits(&touched, json_object_get(git, "commits"), error));
    TRY(add_files(&touched, changes, error));
    TRY(add_git(&touched, git, error));
    const struct tool *tool = tool_of(action->tool);
    if (touched.count == 1 && tool->is_change_set) {
        touched.items[0].args = action->args;
    }
    return policy_decide_changes(policy, profile, touched.items, touched.count,
                                 tool->kind == TOOL_SUBMIT_DRAFT ? action->args : NULL, decision,
                                 error);
}
