#include "sandbox/service/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"

#define SEALED (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)

static const char *const DEVICES[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                      "/dev/urandom"};

static bool bind_to_itself(const char *path)
{
    return mount(path, path, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static bool change_mounts(const char *path, struct mount_attr change)
{
    return mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &change, sizeof change) == 0;
}

/* A mount point cannot be renamed, so nothing else can be put in the hidden path's place. */
static bool pin_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct statx found;
        bool is_pinned =
            statx(AT_FDCWD, path, 0, 0, &found) == 0 &&
            ((found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 || bind_to_itself(path));
        *slash = '/';
        if (!is_pinned) {
            return false;
        }
    }
    return true;
}

static enum status hide(const char *written, struct error *error)
{
    struct file_path path;
    struct stat found;
    if (realpath(written, path.text) == NULL || stat(path.text, &found) != 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot find %s", written);
    }
    if (!pin_parents(path.text) ||
        (S_ISDIR(found.st_mode) ? mount("hidden", path.text, "tmpfs", SEALED, "mode=0")
                                : mount("/dev/null", path.text, NULL, MS_BIND, NULL)) != 0) {
        return fail_errno(error, "cannot hide %s", written);
    }
    return STATUS_OK;
}

/* Even without capabilities, root could read the disk itself, or have the kernel run a program. */
static enum status close_kernel(struct error *error)
{
    if (!change_mounts("/", (struct mount_attr){.attr_set = MOUNT_ATTR_NODEV})) {
        return fail_errno(error, "cannot close the devices");
    }
    for (size_t at = 0; at < COUNT_OF(DEVICES); at++) {
        if (!bind_to_itself(DEVICES[at]) ||
            !change_mounts(DEVICES[at], (struct mount_attr){.attr_clr = MOUNT_ATTR_NODEV})) {
            return fail_errno(error, "cannot keep %s", DEVICES[at]);
        }
    }
    if (access("/sys/kernel", F_OK) == 0 &&
        !change_mounts("/sys", (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY})) {
        return fail_errno(error, "cannot make /sys read-only");
    }
    return mount("proc", "/proc", "proc", SEALED, NULL) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot mount /proc");
}

enum status mounts_restrict(const struct string_list *hidden, struct error *error)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        return fail_errno(error, "cannot mount in a new namespace");
    }
    for (size_t at = 0; at < hidden->count; at++) {
        TRY(hide(hidden->items[at], error));
    }
    return close_kernel(error);
}
