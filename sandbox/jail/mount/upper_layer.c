#include "sandbox/jail/mount/upper_layer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>

#include "sandbox/jail/mount/rootfs.h"

#define IN_SPOOL "layer"
#define MOUNTED_LAYER NAMESPACE_ROOT "/layer"

bool upper_layer_needs_disk(void)
{
    return getxattr(ROOTFS_SCRATCH, "user.overlay.opaque", NULL, 0) < 0 && errno == ENOTSUP;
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
    if (upper_layer_needs_disk() && paths->job.spool != NULL &&
        masked_paths_locate(paths->masked.state_folder, paths->host_workspace) == NULL) {
        TRY(move_to_disk(upper, paths->job.spool, error));
    }
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/work", upper->folder));
    TRY(namespace_make_folder(path.text, 0700, paths->owner, error));
    TRY(file_path_format(&path, error, "%s/upper", upper->folder));
    TRY(namespace_make_folder(path.text, mode, paths->owner, error));
    upper->fd = open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return upper->fd < 0 ? fail_errno(error, "cannot open the upper layer") : STATUS_OK;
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
