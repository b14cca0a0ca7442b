/* The part of the rootfs that a profile names: the workspace and the mounts. */
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "sandbox/changes/changes.h"
#include "sandbox/confine/confine.h"
#include "sandbox/jail/mount/rootfs.h"

#define WHITEOUTS NAMESPACE_ROOT "/whiteouts"

/* A mount there would be covered, would cover something of ours, or would write to the host. */
static const char *const RESERVED[] = {SANDBOX_WORKSPACE, "/proc",     "/dev",
                                       ROOTFS_OURS,       ROOTFS_HOME, "/tmp/artifacts"};

static enum status check_mount_point(const char *key, struct error *error)
{
    bool is_free =
        key[0] == '/' && strstr(key, "/../") == NULL && !slice_ends_with(slice_of(key), "/..");
    for (size_t index = 0; is_free && index < COUNT_OF(RESERVED); index++) {
        is_free =
            !file_path_within(key, RESERVED[index]) && !file_path_within(RESERVED[index], key);
    }
    return is_free ? STATUS_OK
                   : fail(error, STATUS_INVALID, "the sandbox needs that path; choose another");
}

enum status rootfs_check_no_link(const char *target, struct error *error)
{
    struct file_path partial;
    TRY(file_path_format(&partial, error, "%s/", target));
    for (char *end = strchr(partial.text + 1, '/'); end != NULL; end = strchr(end + 1, '/')) {
        struct stat about;
        *end = '\0';
        if (lstat(partial.text, &about) == 0 && S_ISLNK(about.st_mode)) {
            return fail(error, STATUS_INVALID, "that path leads through a link; choose another");
        }
        *end = '/';
    }
    return STATUS_OK;
}

/* An overlay, since through a read-only bind code could still reach sockets and FIFOs. */
enum status rootfs_attach_folder(const struct sandbox_pair *mount, const char *whiteouts,
                                 const struct masked_paths *masked, struct error *error)
{
    struct file_path target;
    TRY(check_mount_point(mount->key, error));
    TRY(file_path_format(&target, error, ROOTFS "%s", mount->key));
    TRY(rootfs_check_no_link(target.text, error));
    const struct namespace_overlay overlay = {.folder = mount->value, .whiteouts = whiteouts};
    TRY(namespace_overlay(&overlay, target.text, error));
    return masked_paths_cover(masked, mount->value, target.text, error);
}

static enum status attach_mount(const struct sandbox_pair *mount, const struct masked_paths *masked,
                                struct error *error)
{
    enum status status = rootfs_attach_folder(mount, NULL, masked, error);
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(error, status, "cannot show %s as %s", mount->value, mount->key);
}

enum status rootfs_redirect_mounts(struct job_paths *paths, struct error *error)
{
    struct sandbox_job *job = &paths->job;
    paths->mounts = calloc(job->mount_count + 1, sizeof *paths->mounts);
    if (paths->mounts == NULL) {
        return fail_memory(error);
    }
    /* A job that writes stays in the host's user namespace, and has no use for such a mount. */
    bool writes = job->task == SANDBOX_WRITE_FILE || job->task == SANDBOX_APPLY_CHANGES;
    size_t count = 0;
    for (size_t index = 0; index < job->mount_count; index++) {
        const struct sandbox_pair *mount = &job->mounts[index];
        struct file_path folder;
        TRY(file_path_format(&folder, error, "%s", mount->value));
        if (masked_paths_within(&paths->masked, mount->value)) {
            if (writes) {
                continue;
            }
            TRY(namespace_enter(error));
            TRY(attach_mount(mount, &paths->masked, error));
            TRY(file_path_format(&folder, error, ROOTFS "%s", mount->key));
        }
        paths->mounts[count] = (struct sandbox_pair){mount->key, strdup(folder.text)};
        if (paths->mounts[count++].value == NULL) {
            return fail_memory(error);
        }
    }
    job->mounts = paths->mounts;
    job->mount_count = count;
    return STATUS_OK;
}

/* Any change of ids makes the kernel forget that this process is to die with its parent. */
static void act_on_files_as(struct owner owner)
{
    pid_t parent = getppid();
    setfsgid(owner.gid);
    setfsuid(owner.uid);
    if (!confine_die_with(parent)) {
        _exit(EXIT_FAILURE);
    }
}

/*
 * It follows no link and enters no mount but /tmp, so it never writes to a folder of the host.
 * What it makes is the owner's, as all in /tmp is.
 */
void rootfs_link(const char *path, const char *target, struct owner owner)
{
    bool is_in_tmp = slice_starts_with(slice_of(path), "/tmp/");
    AUTO_CLOSE int fd = open(is_in_tmp ? ROOTFS "/tmp" : ROOTFS, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct slice rest = slice_of(path + strlen(is_in_tmp ? "/tmp/" : "/"));
    for (bool is_folder = true; is_folder && fd >= 0;) {
        struct slice part;
        char name[NAME_MAX + 1];
        is_folder = slice_cut(&rest, '/', &part);
        if (!slice_copy_into(part, name, sizeof name) ||
            ((is_folder ? mkdirat(fd, name, 0755) : symlinkat(target, fd, name)) == 0 &&
             fchownat(fd, name, owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) != 0)) {
            return;
        }
        AUTO_CLOSE int outer_fd = fd;
        fd = beneath_open(outer_fd, name, O_PATH | O_DIRECTORY);
    }
}

static enum status make_whiteouts(const struct job_paths *paths, mode_t mode, struct error *error)
{
    TRY(namespace_make_folder(WHITEOUTS, 0700, paths->owner, error));
    /* On a file system of their own, they last exactly as long as the overlay that uses them. */
    if (paths->job.task == SANDBOX_CALL &&
        (mount("tmpfs", WHITEOUTS, "tmpfs", MS_NOSUID, NULL) != 0 ||
         chown(WHITEOUTS, paths->owner.uid, paths->owner.gid) != 0)) {
        return fail_errno(error, "cannot hide paths");
    }
    AUTO_CLOSE int workspace = open(paths->job.workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int layer = open(WHITEOUTS, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (workspace < 0 || layer < 0) {
        return fail_errno(error, "cannot open it");
    }
    act_on_files_as(paths->owner);
    enum status status = changes_make_hide_layer(workspace, &paths->job, layer, error);
    act_on_files_as((struct owner){geteuid(), getegid()});
    TRY(status);
    return chmod(WHITEOUTS, mode) == 0 ? STATUS_OK : fail_errno(error, "cannot hide paths");
}

static enum status attach_workspace(const struct job_paths *paths, struct upper_layer *upper,
                                    struct error *error)
{
    const struct sandbox_job *job = &paths->job;
    if (job->writes == SANDBOX_DIRECT) {
        return namespace_bind(job->workspace, ROOTFS SANDBOX_WORKSPACE, NAMESPACE_WRITABLE, error);
    }
    /* The topmost layer lends the overlay's root its mode. */
    struct stat about;
    if (stat(job->workspace, &about) != 0) {
        return fail_errno(error, "cannot open it");
    }
    mode_t mode = about.st_mode & ALLPERMS;
    struct namespace_overlay overlay = {.folder = job->workspace};
    if (job->hide.count > 0) {
        TRY(make_whiteouts(paths, mode, error));
        overlay.whiteouts = WHITEOUTS;
    }
    if (job->writes == SANDBOX_STAGED) {
        TRY(upper_layer_make(upper, paths, mode, error));
        overlay.writes = upper->folder;
    }
    return namespace_overlay(&overlay, ROOTFS SANDBOX_WORKSPACE, error);
}

static enum status attach_mounts(const struct job_paths *paths, struct error *error)
{
    for (size_t index = 0; index < paths->job.mount_count; index++) {
        TRY(attach_mount(&paths->job.mounts[index], &paths->masked, error));
    }
    return STATUS_OK;
}

enum status rootfs_attach(const struct job_paths *paths, struct upper_layer *upper,
                          struct error *error)
{
    TRY(attach_mounts(paths, error));
    enum status status = attach_workspace(paths, upper, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "cannot show the workspace %s",
                           paths->job.host_workspace);
    }
    /* What was built on the host, such as a .venv, has the host's path written into it. */
    if (!file_path_within(paths->job.host_workspace, NAMESPACE_ROOT)) {
        rootfs_link(paths->job.host_workspace, SANDBOX_WORKSPACE, paths->owner);
    }
    return STATUS_OK;
}

enum status rootfs_attach_overlays(const struct job_paths *paths, struct error *error)
{
    struct upper_layer none = {.fd = -1};
    return paths->job.writes == SANDBOX_DIRECT ? attach_mounts(paths, error)
                                               : rootfs_attach(paths, &none, error);
}

enum status rootfs_detach_overlays(const struct job_paths *paths, struct error *error)
{
    const struct sandbox_job *job = &paths->job;
    for (size_t index = 0; index < job->mount_count; index++) {
        struct file_path target;
        TRY(file_path_format(&target, error, ROOTFS "%s", job->mounts[index].key));
        TRY(rootfs_check_no_link(target.text, error));
        TRY(namespace_detach(target.text, error));
    }
    if (job->writes == SANDBOX_DIRECT) {
        return STATUS_OK;
    }
    TRY(namespace_detach(ROOTFS SANDBOX_WORKSPACE, error));
    if (job->hide.count == 0) {
        return STATUS_OK;
    }
    TRY(namespace_detach(WHITEOUTS, error));
    return file_remove_tree(WHITEOUTS, error);
}
