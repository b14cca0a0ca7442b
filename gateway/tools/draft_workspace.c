#include "gateway/tools/draft_workspace.h"

#include <sys/stat.h>

#include "base/path.h"

static struct slice without_final_slashes(struct slice path)
{
    while (slice_ends_with(path, "/")) {
        path.length--;
    }
    return path;
}

/*
 * Whether `named` stands for an entry directly in the root, which `path` then has. That goes by
 * text, so that an agent learns nothing of any other folder.
 */
static bool is_in_root(const char *root, struct slice named, struct file_path *path)
{
    struct error ignored;
    struct file_path real;
    const char *parent = realpath(root, real.text) != NULL ? real.text : root;
    struct slice name = path_base_name(named);
    struct slice folder = without_final_slashes(slice_upto(named, named.length - name.length));
    struct slice real_folder = without_final_slashes(slice_of(parent));
    bool is_named = name.length == named.length || slice_equal(folder, real_folder) ||
                    slice_equal(folder, without_final_slashes(slice_of(root)));
    return is_named && name.length > 0 && !slice_is(name, ".") && !slice_is(name, "..") &&
           file_path_format(path, &ignored, "%.*s/%.*s", (int)real_folder.length, real_folder.data,
                            (int)name.length, name.data) == STATUS_OK;
}

/* A draft is a copy of its workspace, and must never be one of the gateway's own files. */
static bool is_apart_from_state(const struct state *state, const char *path)
{
    const char *folder = state->config->folder;
    return !file_path_within(path, folder) && !file_path_within(folder, path);
}

static enum status choose_in_roots(const struct state *state, const struct string_list *roots,
                                   struct slice named, struct file_path *path, struct error *error)
{
    path->text[0] = '\0';
    for (size_t at = 0; at < roots->count; at++) {
        struct file_path found;
        struct stat about;
        if (!is_in_root(roots->items[at], named, &found) || lstat(found.text, &about) != 0 ||
            !S_ISDIR(about.st_mode) || !is_apart_from_state(state, found.text)) {
            continue;
        }
        if (path->text[0] != '\0' && strcmp(path->text, found.text) != 0) {
            return fail(error, STATUS_INVALID,
                        "\"workspace\" could be %s or %s; give its whole path", path->text,
                        found.text);
        }
        *path = found;
    }
    if (path->text[0] != '\0') {
        return STATUS_OK;
    }
    return fail(error, STATUS_INVALID, "%s",
                roots->count == 0
                    ? "\"workspace\" is not the profile's own, and it has no workspace_roots"
                    : "\"workspace\" must be a folder directly in one of the profile's "
                      "workspace_roots, and neither a link nor the gateway's state");
}

enum status draft_workspace_choose(const struct state *state, const struct policy_action *asked,
                                   const char *named, struct file_path *path, struct error *error)
{
    TRY(state_workspace(state, asked->agent, asked->profile, path, error));
    struct slice wanted = without_final_slashes(slice_of(named));
    const char *written = asked->profile->workspace;
    bool is_own = named == NULL || slice_is(wanted, path->text) ||
                  (written != NULL && slice_is(wanted, written));
    return is_own ? STATUS_OK
                  : choose_in_roots(state, &asked->profile->workspace_roots, wanted, path, error);
}

enum status draft_workspace_check(const struct state *state, const struct policy_action *asked,
                                  struct error *error)
{
    const char *workspace = asked->draft.workspace;
    const struct string_list *roots = &asked->profile->workspace_roots;
    struct file_path path;
    for (size_t at = 0; at < roots->count; at++) {
        struct stat about;
        if (is_in_root(roots->items[at], slice_of(workspace), &path) &&
            strcmp(path.text, workspace) == 0 &&
            (lstat(workspace, &about) != 0 || !S_ISLNK(about.st_mode))) {
            return STATUS_OK;
        }
    }
    TRY(state_workspace(state, asked->agent, asked->profile, &path, error));
    return strcmp(path.text, workspace) == 0
               ? STATUS_OK
               : fail(error, STATUS_INVALID,
                      "draft \"%s\" is on %s, which is no longer a workspace of its profile; work "
                      "in another draft, or call discard_draft",
                      asked->draft.name, workspace);
}
