#include "sandbox/confine/root.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "sandbox/confine/namespace.h"

enum status root_enter(const char *folder, struct error *error)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    if (chdir(folder) != 0 || mount_setattr(AT_FDCWD, ".", 0, &read_only, sizeof read_only) != 0 ||
        syscall(SYS_pivot_root, ".", ".") != 0 || umount2(".", MNT_DETACH) != 0 ||
        chdir("/") != 0) {
        return fail_errno(error, "cannot leave the host's root");
    }
    return STATUS_OK;
}

enum status root_show_only(const char *const *paths, size_t count, struct error *error)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("root", NAMESPACE_ROOT, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=755") != 0) {
        return fail_errno(error, "cannot mount in a new namespace");
    }
    for (size_t index = 0; index < count; index++) {
        struct file_path target;
        TRY(file_path_format(&target, error, NAMESPACE_ROOT "%s", paths[index]));
        if (faccessat(AT_FDCWD, paths[index], F_OK, AT_EACCESS) == 0) {
            TRY(namespace_bind(paths[index], target.text, NAMESPACE_READ_ONLY, error));
        }
    }
    return root_enter(NAMESPACE_ROOT, error);
}
