#include "sandbox/confine/namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/confine/confine.h"
#include "sandbox/confine/procfs.h"

#define EMPTY_LAYER NAMESPACE_ROOT "/empty"
#define NO_SUID_OR_DEVICES (MS_NOSUID | MS_NODEV)

static int open_process(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

enum status namespace_map_owner(pid_t pid, struct owner owner, struct error *error)
{
    AUTO_CLOSE int process = open_process(pid);
    if (process < 0 || !procfs_write(process, "setgroups", "deny") ||
        !procfs_write(process, "uid_map", "%u %u 1", owner.uid, owner.uid) ||
        !procfs_write(process, "gid_map", "%u %u 1", owner.gid, owner.gid)) {
        return fail_errno(error, "cannot map user %u into a user namespace", owner.uid);
    }
    return STATUS_OK;
}

static enum status unshare_mounts(struct error *error)
{
    const struct owner self = {geteuid(), getegid()};
    if (self.uid == 0) {
        /* Root's groups would follow it into the sandbox, where they can no longer be dropped. */
        if (getgroups(0, NULL) != 0 && setgroups(0, NULL) != 0) {
            return fail_errno(error, "cannot leave root's groups");
        }
        return unshare(CLONE_NEWNS) == 0 ? STATUS_OK
                                         : fail_errno(error, "cannot make a mount namespace");
    }
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) {
        return fail_errno(error, "cannot make a user namespace");
    }
    return namespace_map_owner(getpid(), self, error);
}

enum status namespace_enter(struct error *error)
{
    static bool is_entered = false;
    if (is_entered) {
        return STATUS_OK;
    }
    TRY(unshare_mounts(error));
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("sandbox", NAMESPACE_ROOT, "tmpfs", NO_SUID_OR_DEVICES, "mode=755") != 0 ||
        mount(NULL, NAMESPACE_ROOT, NULL, MS_SHARED, NULL) != 0 || mkdir(EMPTY_LAYER, 0755) != 0) {
        return fail_errno(error, "cannot mount in a new namespace");
    }
    is_entered = true;
    return STATUS_OK;
}

static enum status make_mount_point(const char *target, bool is_folder, struct error *error)
{
    if ((is_folder ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0)) == 0 ||
        errno == EEXIST) {
        return STATUS_OK;
    }
    struct file_path parent;
    TRY(file_path_format(&parent, error, "%.*s", (int)(strrchr(target, '/') - target), target));
    TRY(file_make_folders(parent.text, 0755, error));
    if ((is_folder ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0)) != 0) {
        return fail_errno(error, "cannot make a mount point");
    }
    return STATUS_OK;
}

/* The attributes are set before the mount is attached: a later change would not propagate. */
static enum status bind_with(const char *source, const char *target, struct mount_attr attributes,
                             struct error *error)
{
    struct stat about;
    AUTO_CLOSE int tree =
        open_tree(AT_FDCWD, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    if (tree < 0 || fstat(tree, &about) != 0 ||
        mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof attributes) !=
            0) {
        return fail_errno(error, "cannot bind %s", source);
    }
    TRY(make_mount_point(target, S_ISDIR(about.st_mode), error));
    if (move_mount(tree, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH) != 0) {
        return fail_errno(error, "cannot bind %s", source);
    }
    return STATUS_OK;
}

enum status namespace_bind(const char *source, const char *target, enum namespace_access access,
                           struct error *error)
{
    static const uint64_t attributes[] = {
        [NAMESPACE_READ_ONLY] = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_RDONLY,
        [NAMESPACE_WRITABLE] = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
        [NAMESPACE_DEVICE] = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY,
    };
    return bind_with(source, target, (struct mount_attr){.attr_set = attributes[access]}, error);
}

/* Every other id stays itself, so that the overlay can still copy up any file. */
static bool write_swap(int process, const char *map, unsigned id)
{
    return procfs_write(process, map, "0 %u 1\n%u 0 1\n1 1 %u\n", id, id, id - 1);
}

/* A mapping of ids exists only as a user namespace, and that only once a process has been in it. */
static int open_swap(struct owner owner)
{
    pid_t parent = getpid();
    pid_t holder = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, NULL, NULL, NULL, NULL);
    if (holder == 0) {
        if (confine_die_with(parent)) {
            pause();
        }
        _exit(EXIT_SUCCESS);
    }
    if (holder < 0) {
        return -1;
    }
    AUTO_CLOSE int process = open_process(holder);
    bool is_mapped = process >= 0 && write_swap(process, "uid_map", owner.uid) &&
                     write_swap(process, "gid_map", owner.gid);
    int namespace = is_mapped ? openat(process, "ns/user", O_RDONLY | O_CLOEXEC) : -1;
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    return namespace;
}

enum status namespace_bind_as(const char *source, const char *target, struct owner owner,
                              struct error *error)
{
    AUTO_CLOSE int swap = open_swap(owner);
    if (swap < 0) {
        return fail_errno(error, "cannot map root to user %u", owner.uid);
    }
    struct mount_attr attributes = {
        .attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_IDMAP,
        .userns_fd = (uint64_t)swap,
    };
    return bind_with(source, target, attributes, error);
}

enum status namespace_mask(const char *target, struct error *error)
{
    if (mount("hidden", target, "tmpfs", NO_SUID_OR_DEVICES | MS_RDONLY, "mode=555") != 0 &&
        errno != ENOENT) {
        return fail_errno(error, "cannot cover a folder that must stay unseen");
    }
    return STATUS_OK;
}

enum status namespace_overlay(const struct namespace_overlay *overlay, const char *target,
                              struct error *error)
{
    /* By descriptor, so that no comma or colon in a name is read as syntax. */
    AUTO_CLOSE int folder = open(overlay->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return fail_errno(error, "cannot open the folder");
    }
    AUTO_BUFFER struct buffer options = buffer_make(KIB);
    buffer_append_text(&options, "userxattr,lowerdir=");
    if (overlay->whiteouts != NULL) {
        buffer_printf(&options, "%s:", overlay->whiteouts);
    }
    buffer_printf(&options, "/proc/self/fd/%d", folder);
    if (overlay->writes != NULL) {
        buffer_printf(&options, ",volatile,upperdir=%s/upper,workdir=%s/work", overlay->writes,
                      overlay->writes);
    } else if (overlay->whiteouts == NULL) {
        buffer_append_text(&options, ":" EMPTY_LAYER); /* an overlay needs two layers */
    }
    TRY(buffer_check(&options, error));
    TRY(make_mount_point(target, true, error));
    unsigned long flags =
        overlay->writes == NULL ? NO_SUID_OR_DEVICES | MS_RDONLY : NO_SUID_OR_DEVICES;
    if (mount("overlay", target, "overlay", flags, options.data) == 0) {
        return STATUS_OK;
    }
    if (errno == EINVAL) {
        return fail(error, STATUS_SYSTEM,
                    "the kernel will not lay an overlay on it: either another file system is "
                    "mounted within it, or its own is unsuitable; choose another folder");
    }
    return fail_errno(error, "cannot mount an overlay");
}

enum status namespace_detach(const char *target, struct error *error)
{
    return umount2(target, MNT_DETACH | UMOUNT_NOFOLLOW) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot detach %s", target);
}

enum status namespace_make_folder(const char *path, mode_t mode, struct owner owner,
                                  struct error *error)
{
    if (mkdir(path, 0700) != 0 || chown(path, owner.uid, owner.gid) != 0 ||
        chmod(path, mode) != 0) {
        return fail_errno(error, "cannot make a folder for user %u", owner.uid);
    }
    return STATUS_OK;
}

enum status namespace_write(const char *path, struct slice contents, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd < 0 ? fail_errno(error, "cannot make %s", path) : file_write_fd(fd, contents, error);
}
