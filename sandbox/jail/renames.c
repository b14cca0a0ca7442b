#include "sandbox/jail/renames.h"

#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "sandbox/jail/copy_up.h"
#include "sandbox/paths/beneath.h"
#include "sandbox/sandbox.h"

/* From Linux 6.6: the two sides hand over on one core, without a wait for the scheduler. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, uint64_t)
#define WAKE_AT_ONCE 1UL

/* A path as a system call gives it. */
struct argument {
    int folder_fd; /* the caller's */
    uint64_t address;
};

struct rename_call {
    struct argument from;
    struct argument to;
    unsigned flags;
};

/* A name in a folder of the workspace. */
struct entry {
    int parent_fd;
    char name[NAME_MAX + 1];
    mode_t mode; /* 0: nothing is there */
};

static void entry_release(struct entry *entry)
{
    fd_close(&entry->parent_fd);
}

enum status renames_watch(const struct seccomp_filters *filters, int *listener_fd,
                          struct error *error)
{
    copy_up_recover();
    TRY(seccomp_filter_listen(&filters->renames, listener_fd, error));
    ioctl(*listener_fd, SET_LISTENER_FLAGS, WAKE_AT_ONCE);
    return STATUS_OK;
}

static struct rename_call call_of(const struct seccomp_data *data)
{
#ifdef SYS_rename
    if (data->nr == SYS_rename) {
        return (struct rename_call){{AT_FDCWD, data->args[0]}, {AT_FDCWD, data->args[1]}, 0};
    }
#endif
    return (struct rename_call){{(int)data->args[0], data->args[1]},
                                {(int)data->args[2], data->args[3]},
                                data->nr == SYS_renameat2 ? (unsigned)data->args[4] : 0};
}

static bool read_path(unsigned pid, uint64_t address, struct file_path *path)
{
    char name[32];
    snprintf(name, sizeof name, "/proc/%u/mem", pid);
    AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC);
    ssize_t length = pread(fd, path->text, sizeof path->text, (off_t)address);
    return length > 0 && memchr(path->text, '\0', (size_t)length) != NULL;
}

static int open_start(unsigned pid, int folder_fd)
{
    char name[48];
    if (folder_fd == AT_FDCWD) {
        snprintf(name, sizeof name, "/proc/%u/cwd", pid);
    } else {
        snprintf(name, sizeof name, "/proc/%u/fd/%d", pid, folder_fd);
    }
    return open(name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool is_in_workspace(int fd)
{
    struct stat about;
    struct stat workspace;
    return fstat(fd, &about) == 0 && stat(SANDBOX_WORKSPACE, &workspace) == 0 &&
           about.st_dev == workspace.st_dev;
}

/* The caller can change its path meanwhile, and so have some other folder copied up. No harm. */
static bool find_entry(unsigned pid, struct argument argument, struct entry *entry)
{
    struct file_path path;
    if (!read_path(pid, argument.address, &path)) {
        return false;
    }
    for (size_t length = strlen(path.text); length > 0 && path.text[length - 1] == '/';) {
        path.text[--length] = '\0';
    }
    const struct slice name = slice_of(beneath_name(path.text));
    if (!beneath_is_plain(name) || !slice_copy_into(name, entry->name, sizeof entry->name)) {
        return false;
    }
    memcpy(path.text + (name.data - path.text), ".", sizeof ".");
    AUTO_CLOSE int start_fd = path.text[0] == '/' ? -1 : open_start(pid, argument.folder_fd);
    entry->parent_fd = openat(start_fd, path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat about;
    bool is_there = fstatat(entry->parent_fd, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0;
    entry->mode = is_there ? about.st_mode : 0;
    return is_in_workspace(entry->parent_fd);
}

static bool has_room(const struct entry *entry)
{
    return !S_ISDIR(entry->mode) || copy_up_folder(entry->parent_fd, entry->name) ||
           (errno != ENOSPC && errno != EDQUOT);
}

/* False if the disk is too full. Any other failure is left to the rename, which gives EXDEV. */
static bool prepare(unsigned pid, struct rename_call call)
{
    CLEANUP(entry_release) struct entry from = {.parent_fd = -1};
    CLEANUP(entry_release) struct entry to = {.parent_fd = -1};
    bool exchanges = (call.flags & RENAME_EXCHANGE) != 0;
    if (!find_entry(pid, call.from, &from) || (!S_ISDIR(from.mode) && !exchanges) ||
        !find_entry(pid, call.to, &to)) {
        return true;
    }
    if (exchanges) {
        return from.mode == 0 || to.mode == 0 || (has_room(&from) && has_room(&to));
    }
    bool is_refused = to.mode != 0 && (!S_ISDIR(to.mode) || (call.flags & RENAME_NOREPLACE) != 0);
    return is_refused || has_room(&from);
}

void renames_serve(int listener_fd)
{
    struct seccomp_notif request = {0};
    if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
        return; /* a signal has reached the caller */
    }
    struct seccomp_notif_resp response = {.id = request.id};
    if (prepare(request.pid, call_of(&request.data))) {
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    } else {
        response.error = -ENOSPC;
    }
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
