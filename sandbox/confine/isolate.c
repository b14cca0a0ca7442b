#include "sandbox/confine/isolate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sandbox/confine/namespace.h"

#define NO_SUID_OR_DEVICES (MS_NOSUID | MS_NODEV)

static const char *const SYSTEM_PATHS[] = {"/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache"};
static const char *const DEVICES[] = {"/dev/null", "/dev/urandom"};

pid_t isolate_fork(void)
{
    int flags = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC;
    flags |= geteuid() == 0 ? 0 : CLONE_NEWUSER;
    return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
}

/* The host's /proc does not know this process by the number that getpid() gives. */
static enum status map_self(struct owner self, struct error *error)
{
    char number[16] = {0};
    uint64_t pid = 0;
    if (readlink("/proc/self", number, sizeof number - 1) < 0 ||
        !slice_to_unsigned(slice_of(number), INT_MAX, &pid) || prctl(PR_SET_DUMPABLE, 1) != 0) {
        return fail_errno(error, "cannot enter a user namespace");
    }
    return namespace_map_owner((pid_t)pid, self, error);
}

/* Only a folder of this mount namespace can be bound, and `fd` was opened in the one before. */
static enum status reopen(int fd, int *again, struct error *error)
{
    char link[32];
    struct file_path path = {0};
    struct stat wanted;
    struct stat found;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path.text, sizeof path.text - 1) < 0 || fstat(fd, &wanted) != 0 ||
        (*again = open(path.text, O_PATH | O_CLOEXEC)) < 0 || fstat(*again, &found) != 0) {
        return fail_errno(error, "cannot find a folder again");
    }
    return found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT, "a folder has just been moved");
}

static enum status show(const char *source, const char *path, enum namespace_access access,
                        struct error *error)
{
    struct file_path target;
    TRY(file_path_format(&target, error, NAMESPACE_ROOT "%s", path));
    return namespace_bind(source, target.text, access, error);
}

static enum status add_system(int64_t tmp_bytes, struct error *error)
{
    char options[64];
    snprintf(options, sizeof options, "mode=1777,size=%" PRId64, tmp_bytes);
    if (mount("root", NAMESPACE_ROOT, "tmpfs", NO_SUID_OR_DEVICES, "mode=755") != 0 ||
        mkdir(NAMESPACE_ROOT "/tmp", 0755) != 0 || mkdir(NAMESPACE_ROOT "/proc", 0755) != 0 ||
        mount("tmp", NAMESPACE_ROOT "/tmp", "tmpfs", NO_SUID_OR_DEVICES, options) != 0 ||
        mount("proc", NAMESPACE_ROOT "/proc", "proc", NO_SUID_OR_DEVICES | MS_NOEXEC,
              "subset=pid") != 0) {
        return fail_errno(error, "cannot mount in a new namespace");
    }
    for (size_t i = 0; i < COUNT_OF(SYSTEM_PATHS); i++) {
        if (access(SYSTEM_PATHS[i], F_OK) == 0) {
            TRY(show(SYSTEM_PATHS[i], SYSTEM_PATHS[i], NAMESPACE_READ_ONLY, error));
        }
    }
    for (size_t i = 0; i < COUNT_OF(DEVICES); i++) {
        TRY(show(DEVICES[i], DEVICES[i], NAMESPACE_DEVICE, error));
    }
    return STATUS_OK;
}

enum status isolate_build_root(const struct isolation *isolation, struct owner self,
                               struct error *error)
{
    if (isolation->folder_count > ISOLATE_MOST_FOLDERS) {
        return fail(error, STATUS_TOO_LARGE, "at most %d folders can be shown",
                    ISOLATE_MOST_FOLDERS);
    }
    TRY(self.uid == 0 ? STATUS_OK : map_self(self, error));
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        return fail_errno(error, "cannot mount in a new namespace");
    }
    umask(S_IWGRP | S_IWOTH);

    /* Before NAMESPACE_ROOT is covered, where some lie. confine_self() closes them. */
    int fds[ISOLATE_MOST_FOLDERS] = {0};
    for (size_t i = 0; i < isolation->folder_count; i++) {
        int fd = isolation->folders[i].fd;
        TRY(fd < 0 ? STATUS_OK : reopen(fd, &fds[i], error));
    }
    TRY(add_system(isolation->memory_bytes, error));
    for (size_t i = 0; i < isolation->folder_count; i++) {
        const struct isolated_folder *folder = &isolation->folders[i];
        char source[32];
        snprintf(source, sizeof source, "/proc/self/fd/%d", fds[i]);
        if (folder->fd >= 0) {
            TRY(show(source, folder->path,
                     folder->is_writable ? NAMESPACE_WRITABLE : NAMESPACE_READ_ONLY, error));
        }
    }
    return STATUS_OK;
}
