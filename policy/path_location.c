/* Where a path lies: in the workspace, in a mount, or outside both. */
#include "policy/path_location.h"
#include "base/glob.h"
#include "policy/draft_home.h"
#include "policy/profile.h"

enum status path_location_resolve(const struct policy_profile *profile, bool is_caller,
                                  const char *folder, struct slice text, struct path *path,
                                  struct error *error)
{
    const char *root = is_caller && profile != NULL ? profile->workspace : POLICY_WORKSPACE;
    TRY(path_join(folder, text, path, error));
    if (path_beneath(path->text, ".") != NULL || (root == NULL && path->text[0] != '/')) {
        return STATUS_OK;
    }
    struct path absolute;
    TRY(path_join(root == NULL ? "/" : root, slice_of(path->text), &absolute, error));
    const char *inside = root == NULL ? NULL : path_beneath(absolute.text, root);
    if (inside == NULL) {
        inside = path_beneath(absolute.text, POLICY_WORKSPACE);
    }
    /* The sandbox's /var/tmp is a link to /tmp, and a draft's files there are ruled and pinned. */
    if (!is_caller && profile != NULL && profile->writes == POLICY_WRITES_DRAFT &&
        path_beneath(absolute.text, "/var/tmp") != NULL) {
        inside = absolute.text + strlen("/var");
    }
    return path_normalize(slice_of(inside == NULL ? absolute.text : inside), path, error);
}

enum path_area path_location_area(const struct policy_profile *profile, bool is_caller,
                                  const char *path)
{
    if (path_beneath(path, ".") != NULL) {
        return AREA_WORKSPACE;
    }

    /* A caller works outside the sandbox, where the mounts are not. */
    for (size_t at = 0; at < profile->mount_count && !is_caller; at++) {
        if (path_beneath(path, profile->mounts[at].key) != NULL) {
            return AREA_MOUNT;
        }
    }
    if (is_caller || profile->writes != POLICY_WRITES_DRAFT) {
        return AREA_OUTSIDE;
    }
    if (path_beneath(path, "/tmp") != NULL || path_beneath(path, DRAFT_HOME) != NULL) {
        return AREA_TEMPORARY;
    }
    /* What a draft's background processes have printed. */
    return path_beneath(path, "/run/assent/output") != NULL ? AREA_MOUNT : AREA_OUTSIDE;
}

bool path_location_matches(const char *pattern, const char *path, enum path_area area, bool permits)
{
    bool is_absolute = pattern[0] == '/';
    bool is_beside = area == AREA_MOUNT || area == AREA_TEMPORARY;
    bool reaches_mounts = !permits && is_beside && strncmp(pattern, "**", 2) == 0;
    if (!reaches_mounts && is_absolute != (area != AREA_WORKSPACE)) {
        return false;
    }
    return glob_matches(slice_of(pattern), slice_of(path), GLOB_PATH);
}
