#include "sandbox/jail/mount/upper_layer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/paths/acl.h"

#define IN_SPOOL "layer"
#define MOUNTED_LAYER NAMESPACE_ROOT "/layer"

bool upper_layer_needs_disk(void)
{
    return getxattr(ROOTFS_SCRATCH, "user.overlay.opaque", NULL, 0) < 0 && errno == ENOTSUP;
}

static bool has_foreign_acl(const char *workspace, const char *within)
{
    /* Most files have no attribute, and one call tells. */
    struct file_path path;
    struct error ignored;
    if (file_path_resolve(&path, workspace, within, &ignored) != STATUS_OK ||
        llistxattr(path.text, NULL, 0) <= 0) {
        return false;
    }
    AUTO_CLOSE int fd = open(path.text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct acl acl;
    return (acl_read_fd(fd, ACL_OF_ACCESS, &acl, &ignored) == STATUS_OK &&
            acl_names_unmapped(&acl)) ||
           (acl_read_fd(fd, ACL_BY_DEFAULT, &acl, &ignored) == STATUS_OK &&
            acl_names_unmapped(&acl));
}

/* These file systems hold no upper layer. */
static bool can_move_to_disk(const struct job_paths *paths)
{
    struct statfs disk;
    return statfs(paths->masked.state_folder, &disk) == 0 && disk.f_type != OVERLAYFS_SUPER_MAGIC &&
           disk.f_type != NFS_SUPER_MAGIC && disk.f_type != FUSE_SUPER_MAGIC;
}

bool upper_layer_finds_foreign_acl(const struct job_paths *paths, const struct string_list *within)
{
    /* Root's tmpfs holds any ACL. */
    if (geteuid() == 0 || !can_move_to_disk(paths)) {
        return false;
    }
    bool is_found = has_foreign_acl(paths->job.workspace, ".");
    for (size_t i = 0; !is_found && i < within->count; i++) {
        is_found = has_foreign_acl(paths->job.workspace, within->items[i]);
    }
    return is_found;
}

static enum status move_to_disk(struct upper_layer *upper, const char *spool, struct error *error)
{
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%s/" IN_SPOOL, spool));
    TRY(file_make_folders(folder.text, 0700, error));
    upper->spool = spool;
    upper->folder = MOUNTED_LAYER;
    return namespace_bind(folder.text, MOUNTED_LAYER, NAMESPACE_WRITABLE, error);
}

enum status upper_layer_make(struct upper_layer *upper, const struct job_paths *paths, mode_t mode,
                             struct error *error)
{
    /* An overlay refuses an upper layer that lies within its lower one. */
    upper->folder = ROOTFS_SCRATCH;
    if ((upper->meets_foreign_acl || upper_layer_needs_disk()) && paths->job.spool != NULL &&
        paths->job.writes == SANDBOX_STAGED &&
        masked_paths_locate(paths->masked.state_folder, paths->job.host_workspace) == NULL) {
        TRY(move_to_disk(upper, paths->job.spool, error));
    }
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/work", upper->folder));
    TRY(namespace_make_folder(path.text, 0700, paths->owner, error));
    TRY(file_path_format(&path, error, "%s/upper", upper->folder));
    TRY(namespace_make_folder(path.text, mode, paths->owner, error));
    upper->fd = open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (upper->fd < 0) {
        return fail_errno(error, "cannot open the upper layer");
    }
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(paths->job.workspace, &workspace_fd, error));
    return acl_lend_default(workspace_fd, upper->fd, "", error);
}

static bool has_words(struct slice text, const char *words)
{
    return memmem(text.data, text.length, words, strlen(words)) != NULL;
}

/* Any will do, since a run that names one can change them all. */
static bool search_for_foreign_acl(const struct sandbox_job *job, struct baseline *baseline,
                                   struct file_path *found)
{
    struct error ignored;
    AUTO_HIDDEN struct hidden hidden = {0};
    AUTO_CLOSE int workspace_fd = open(job->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (hidden_find(workspace_fd, job, &hidden, &ignored) != STATUS_OK) {
        return false;
    }
    while (baseline_extend(baseline)) {
    }
    for (size_t i = 0; i < baseline->folders.count; i++) {
        const char *folder = baseline->folders.items[i];
        AUTO_STRINGS struct string_list names = {0};
        if (beneath_list(workspace_fd, folder, BASELINE_NAME_LIMIT, &names, &ignored) !=
            STATUS_OK) {
            continue;
        }
        for (size_t at = 0; at < names.count; at++) {
            if (beneath_join(folder, slice_of(names.items[at]), found, &ignored) == STATUS_OK &&
                !hidden_covers(&hidden, found->text) &&
                has_foreign_acl(job->workspace, found->text)) {
                return true;
            }
        }
    }
    return false;
}

void upper_layer_explain(const struct upper_layer *upper, const struct job_paths *paths,
                         struct baseline *baseline, struct slice last_words, struct error *cause)
{
    if (geteuid() == 0) {
        return;
    }
    if (has_words(last_words, strerror(EOVERFLOW))) {
        error_set(cause, "A staged run cannot change a file of another owner or group than the "
                         "gateway's, or anything in such a folder. An operator can run `assent "
                         "doctor` for the fix.");
        return;
    }
    struct file_path found;
    if (upper->spool == NULL && has_words(last_words, strerror(EINVAL)) &&
        can_move_to_disk(paths) && search_for_foreign_acl(&paths->job, baseline, &found)) {
        error_set(cause,
                  "This run could not change what has an ACL, such as %s. Name that path in the "
                  "command or code and run it again, or use write_file.",
                  found.text);
    }
}

void upper_layer_release(struct upper_layer *upper)
{
    fd_close(&upper->fd);
    struct file_path folder;
    struct error ignored;
    if (upper->spool != NULL &&
        file_path_format(&folder, &ignored, "%s/" IN_SPOOL, upper->spool) == STATUS_OK &&
        file_remove_tree(folder.text, &ignored) == STATUS_OK) {
        rmdir(TAKE(upper->spool)); /* stays if it holds changes or artifacts */
    }
}
