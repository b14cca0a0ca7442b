/* The part of the rootfs that a profile names: the workspace and the mounts. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "sandbox/changes/changes.h"
#include "sandbox/confine/confine.h"
#include "sandbox/jail/mount/rootfs_git.h"

/* The layers that lie on the workspace. */
#define LAYERS NAMESPACE_ROOT "/workspace-layers"
#define GIT_VIEWS LAYERS "/git"
#define WHITEOUTS LAYERS "/whiteouts"

#define BEFORE NAMESPACE_ROOT "/before"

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

static enum status make_whiteouts(const struct job_paths *paths, struct error *error)
{
    AUTO_CLOSE int workspace = -1;
    AUTO_CLOSE int layer = -1;
    TRY(path_map_open_root(paths->job.workspace, &workspace, error));
    TRY(path_map_open_root(WHITEOUTS, &layer, error));
    AUTO_STRINGS struct string_list unseen = {0};
    TRY(string_list_merge(&unseen, &paths->job.hide, error));
    TRY(string_list_merge(&unseen, &paths->git.covered, error));
    struct sandbox_job hiding = paths->job;
    hiding.hide = unseen;
    confine_act_on_files_as(paths->owner);
    enum status status = changes_make_hide_layer(workspace, &hiding, layer, error);
    confine_act_on_files_as((struct owner){geteuid(), getegid()});
    return status;
}

/* The topmost layer lends the overlay's root its mode. */
static enum status make_layers(struct job_paths *paths, mode_t mode, struct error *error)
{
    TRY(file_make_folders(LAYERS, 0755, error));
    /* On a file system of their own, they last exactly as long as the overlay that uses them. */
    if (paths->job.task == SANDBOX_CALL &&
        mount("tmpfs", LAYERS, "tmpfs", MS_NOSUID, "mode=755") != 0) {
        return fail_errno(error, "cannot hide paths");
    }
    TRY(namespace_make_folder(GIT_VIEWS, 0700, paths->owner, error));
    TRY(namespace_make_folder(WHITEOUTS, 0700, paths->owner, error));
    TRY(paths->git.count == 0 ? STATUS_OK : rootfs_make_git_views(paths, GIT_VIEWS, error));
    TRY(paths->job.writes == SANDBOX_DIRECT ? STATUS_OK : make_whiteouts(paths, error));
    return chmod(GIT_VIEWS, mode) == 0 ? STATUS_OK : fail_errno(error, "cannot hide paths");
}

/* Where the workspace is bound, it has git's views alone. */
static struct namespace_overlay read_only_overlay(const struct job_paths *paths)
{
    if (paths->job.writes == SANDBOX_DIRECT) {
        return (struct namespace_overlay){.folder = GIT_VIEWS};
    }
    return (struct namespace_overlay){
        .folder = paths->job.workspace,
        .whiteouts = paths->has_layers ? GIT_VIEWS ":" WHITEOUTS : NULL,
    };
}

static const char *overlay_target(const struct job_paths *paths)
{
    return paths->job.writes == SANDBOX_DIRECT ? ROOTFS ROOTFS_GIT_FOLDERS
                                               : ROOTFS SANDBOX_WORKSPACE;
}

static enum status attach_overlay(struct job_paths *paths, struct upper_layer *upper,
                                  struct error *error)
{
    paths->has_layers =
        paths->job.draft == NULL && (paths->job.hide.count > 0 || paths->git.count > 0);
    if (paths->job.writes == SANDBOX_DIRECT && !paths->has_layers) {
        return STATUS_OK;
    }
    struct stat about;
    if (stat(paths->job.workspace, &about) != 0) {
        return fail_errno(error, "cannot open it");
    }
    const mode_t mode = about.st_mode & ALLPERMS;
    TRY(paths->has_layers ? make_layers(paths, mode, error) : STATUS_OK);
    struct namespace_overlay overlay = read_only_overlay(paths);
    if (job_paths_has_upper_layer(paths)) {
        TRY(upper_layer_make(upper, paths, mode, error));
        overlay.writes = upper->folder;
    }
    return namespace_overlay(&overlay, overlay_target(paths), error);
}

static enum status attach_workspace(struct job_paths *paths, struct upper_layer *upper,
                                    struct error *error)
{
    TRY(attach_overlay(paths, upper, error));
    if (paths->job.writes != SANDBOX_DIRECT) {
        return STATUS_OK;
    }
    TRY(namespace_bind(paths->job.workspace, ROOTFS SANDBOX_WORKSPACE, NAMESPACE_WRITABLE, error));
    return paths->git.count == 0 ? STATUS_OK : rootfs_redirect_git(paths, error);
}

enum status rootfs_open_trees(const struct job_paths *paths, int *before_fd, int *after_fd,
                              struct error *error)
{
    const struct namespace_overlay overlay = read_only_overlay(paths);
    TRY(namespace_overlay(&overlay, BEFORE, error));
    TRY(path_map_open_root(BEFORE, before_fd, error));
    return path_map_open_root(overlay_target(paths), after_fd, error);
}

static enum status attach_mounts(const struct job_paths *paths, struct error *error)
{
    for (size_t index = 0; index < paths->job.mount_count; index++) {
        TRY(attach_mount(&paths->job.mounts[index], &paths->masked, error));
    }
    return STATUS_OK;
}

/* Whether a folder that is shown under its own name, such as /usr, has the workspace in it. */
static bool is_shown_within_system(const struct sandbox_job *job, const char *target)
{
    for (size_t index = 0; index < job->mount_count; index++) {
        if (file_path_within(job->host_workspace, job->mounts[index].key) ||
            file_path_within(job->mounts[index].key, job->host_workspace)) {
            return false;
        }
    }
    struct error ignored;
    struct stat about;
    struct stat root;
    return check_mount_point(job->host_workspace, &ignored) == STATUS_OK &&
           rootfs_check_no_link(target, &ignored) == STATUS_OK && stat(target, &about) == 0 &&
           S_ISDIR(about.st_mode) && stat(ROOTFS, &root) == 0 && about.st_dev != root.st_dev;
}

/*
 * What was built on the host, such as a .venv, has the host's path written into it. A link is best,
 * since no rename crosses mounts. But /usr/src/app is there already, without the staged writes.
 */
static enum status add_host_name(const struct job_paths *paths, struct error *error)
{
    const struct sandbox_job *job = &paths->job;
    if (file_path_within(job->host_workspace, NAMESPACE_ROOT)) {
        return STATUS_OK;
    }
    rootfs_link(job->host_workspace, SANDBOX_WORKSPACE, paths->owner);
    struct file_path target;
    TRY(file_path_format(&target, error, ROOTFS "%s", job->host_workspace));
    /* A persistent sandbox stages nothing, and must be rid of its overlay between calls. */
    return job->task != SANDBOX_CALL && is_shown_within_system(job, target.text)
               ? namespace_bind(ROOTFS SANDBOX_WORKSPACE, target.text, NAMESPACE_WRITABLE, error)
               : STATUS_OK;
}

enum status rootfs_attach(struct job_paths *paths, struct upper_layer *upper, struct error *error)
{
    TRY(rootfs_configure_git(&paths->job, error));
    TRY(attach_mounts(paths, error));
    enum status status = attach_workspace(paths, upper, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "cannot show the workspace %s",
                           paths->job.host_workspace);
    }
    return add_host_name(paths, error);
}

enum status rootfs_attach_overlays(struct job_paths *paths, struct error *error)
{
    struct upper_layer none = {.fd = -1};
    TRY(attach_mounts(paths, error));
    TRY(job_paths_find_git(paths, error));
    enum status status = attach_overlay(paths, &none, error);
    return status == STATUS_OK ? STATUS_OK
                               : fail_within(error, status, "cannot show the workspace %s",
                                             paths->job.host_workspace);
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
    if (job->writes != SANDBOX_DIRECT || paths->has_layers) {
        TRY(namespace_detach(overlay_target(paths), error));
    }
    if (!paths->has_layers) {
        return STATUS_OK;
    }
    TRY(git_view_detach(ROOTFS_GIT_OBJECTS, error));
    return namespace_detach(LAYERS, error);
}
