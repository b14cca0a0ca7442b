#include "sandbox/changes/access.h"

#include <sys/xattr.h>

#include "sandbox/paths/acl.h"

#define GROUP_SHIFT 3

static enum status refuse(const char *path, const char *what, struct error *error)
{
    return fail(
        error, STATUS_FORBIDDEN,
        "%s was left with another %s than it would get, and a change set cannot show or "
        "carry one. Set no %s, and move a file that has its own only unchanged, to a new name",
        path, what, what);
}

static bool is_copied_up(int upper_fd, const char *path)
{
    AUTO_CLOSE int fd = beneath_open(upper_fd, path, O_PATH);
    return getxattr(beneath_fd_path(fd).text, "user.overlay.origin", NULL, 0) >= 0;
}

/* A layer's copy of a folder may have the reduced form of its default ACL, and pass that on. */
static bool is_default_from(const struct acl *found, struct acl *model)
{
    for (int form = 0; form < 2; form++) {
        if (acl_same_but_for_mode(found, model) &&
            acl_mode_of_new(found, ACCESSPERMS) == acl_mode_of_new(model, ACCESSPERMS)) {
            return true;
        }
        acl_reduce(model);
    }
    return false;
}

static enum status check_default(struct access_layers layers, const char *path, struct error *error)
{
    struct acl found;
    struct acl own;
    struct acl inherited;
    TRY(acl_read(layers.upper_fd, path, ACL_BY_DEFAULT, &found, error));
    TRY(acl_read(layers.workspace_fd, path, ACL_BY_DEFAULT, &own, error));
    TRY(acl_read_inherited(layers.workspace_fd, path, &inherited, error));
    /* A folder that was made afresh in the place of one has inherited, and may have got nothing. */
    return is_default_from(&found, &own) || is_default_from(&found, &inherited) ||
                   (found.count == 0 && own.count == 0)
               ? STATUS_OK
               : refuse(path, "default ACL", error);
}

/* A folder is moved by copying it, and the copy's mode would give the group all of the ACL's mask.
 */
static enum status check_folders_left(struct access_layers layers, const struct change *change,
                                      struct error *error)
{
    struct acl inherited;
    struct file_path folder;
    TRY(acl_read_inherited(layers.workspace_fd, change->path, &inherited, error));
    TRY(file_path_format(&folder, error, "%s", change->source->path));
    for (char *slash = NULL; (slash = strrchr(folder.text, '/')) != NULL;) {
        *slash = '\0';
        struct acl acl;
        struct stat upper;
        TRY(acl_read(layers.workspace_fd, folder.text, ACL_OF_ACCESS, &acl, error));
        TRY(beneath_stat(layers.upper_fd, folder.text, &upper, error));
        if (acl.count > 0 && !S_ISDIR(upper.st_mode) && !acl_same_but_for_mode(&acl, &inherited)) {
            return fail(error, STATUS_FORBIDDEN,
                        "the folder %s has an ACL of its own, which a change set cannot move",
                        folder.text);
        }
    }
    return STATUS_OK;
}

enum status access_check_acl(struct access_layers layers, const struct change *change,
                             struct error *error)
{
    const char *path = change->path;
    if (S_ISDIR(change->new.mode)) {
        TRY(check_default(layers, path, error));
    } else if (!S_ISREG(change->new.mode)) {
        return STATUS_OK;
    } else if (change->source != NULL && change->source != change) {
        TRY(check_folders_left(layers, change, error));
    }
    struct acl found;
    struct acl kept;
    TRY(acl_read(layers.upper_fd, path, ACL_OF_ACCESS, &found, error));
    TRY(acl_read(layers.workspace_fd, change->source == NULL ? path : change->source->path,
                 ACL_OF_ACCESS, &kept, error));
    if (found.count == 0) {
        /* A file that was saved under another name first has none either, and gets the old one. */
        bool was_removed = kept.count > 0 && S_ISREG(change->old.mode) &&
                           hash_equal(&change->old.hash, &change->new.hash) &&
                           is_copied_up(layers.upper_fd, path);
        return was_removed ? refuse(path, "ACL", error) : STATUS_OK;
    }
    if (acl_same_but_for_mode(&found, &kept)) {
        return STATUS_OK;
    }
    TRY(acl_read_inherited(layers.workspace_fd, path, &kept, error));
    return acl_same_but_for_mode(&found, &kept) ? STATUS_OK : refuse(path, "ACL", error);
}

static enum status check_group(struct access_layers layers, const struct change *change,
                               struct owner owner, struct error *error)
{
    mode_t mode = change->new.mode;
    if ((mode & S_IRWXG) >> GROUP_SHIFT == (mode & S_IRWXO)) {
        return STATUS_OK;
    }
    struct stat found;
    struct stat model;
    struct file_path folder;
    TRY(beneath_stat(layers.upper_fd, change->path, &found, error));
    if (found.st_gid == owner.gid || (S_ISDIR(mode) && S_ISDIR(change->old.mode))) {
        return STATUS_OK;
    }
    if (change->source != NULL) {
        TRY(beneath_stat(layers.workspace_fd, change->source->path, &model, error));
        if (found.st_gid == model.st_gid) {
            return STATUS_OK;
        }
    }
    TRY(beneath_nearest_folder(layers.workspace_fd, change->path, &folder, error));
    TRY(beneath_stat(layers.workspace_fd, folder.text, &model, error));
    return (model.st_mode & S_ISGID) != 0 && found.st_gid == model.st_gid
               ? STATUS_OK
               : refuse(change->path, "group", error);
}

enum status access_check_groups(struct access_layers layers, const json_t *entries,
                                struct owner owner, struct error *error)
{
    AUTO_CHANGE_SET struct change_set set = {0};
    TRY(change_set_from_json(entries, &set, error));
    for (size_t i = 0; i < set.count; i++) {
        TRY(check_group(layers, &set.items[i], owner, error));
    }
    return STATUS_OK;
}

/* The default ACL of the nearest folder above the path that has one. */
static enum status find_default(int workspace_fd, const char *path, struct acl *acl,
                                struct error *error)
{
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%s", path));
    do {
        folder.text[beneath_folder(folder.text).length] = '\0';
        TRY(acl_read(workspace_fd, folder.text, ACL_BY_DEFAULT, acl, error));
    } while (acl->count == 0 && folder.text[0] != '\0');
    return STATUS_OK;
}

enum status access_narrow_mode(struct access_layers layers, struct change *change,
                               struct error *error)
{
    const char *path = change->path;
    bool replaces = (change->old.mode & S_IFMT) == (change->new.mode &S_IFMT);
    mode_t gained = change->new.mode & ~(replaces ? change->old.mode : 0) & S_IRWXG;
    if (gained == 0 || S_ISLNK(change->new.mode)) {
        return STATUS_OK;
    }
    struct acl acl;
    TRY(acl_read_inherited(layers.upper_fd, path, &acl, error));
    if (acl.count == 0 || is_copied_up(layers.upper_fd, path)) {
        return STATUS_OK;
    }
    TRY(replaces ? acl_read(layers.workspace_fd, path, ACL_OF_ACCESS, &acl, error)
                 : acl_read_inherited(layers.workspace_fd, path, &acl, error));
    if (acl.count > 0) {
        return STATUS_OK;
    }
    TRY(find_default(layers.workspace_fd, path, &acl, error));
    if (acl_has_mask(&acl)) {
        change->new.mode &= ~(gained & ~acl_group_bits(&acl));
    }
    return STATUS_OK;
}
