/*
 * First the files are copied up where they are. That is the slow part, and the one that may fail.
 * Then they are renamed into a twin beside the folder, and the twin takes the folder's place. No
 * file is ever removed or replaced, so at any moment each is in one of the two.
 */
#include "sandbox/jail/copy_up.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "sandbox/confine/procfs.h"
#include "sandbox/confine/seccomp.h"
#include "sandbox/paths/beneath.h"

#define TWIN COPY_UP_TWIN

/* While there is a twin, this links to its folder. */
#define NOTE "/tmp/" TWIN

#define DEPTH_LIMIT 128
#define ATTRIBUTE_LIMIT (4 * KIB)

/* Code may be adding files to a folder as it is emptied. */
#define MOST_ROUNDS 4

/* An open folder that its owner may change, whatever its mode was. */
struct folder {
    int fd;
    struct stat about; /* as it was found */
    bool is_widened;
    struct string_list names;
};

static void folder_release(struct folder *folder)
{
    int number = errno;
    if (folder->is_widened) {
        chmod(beneath_fd_path(folder->fd).text, folder->about.st_mode & ALLPERMS);
    }
    fd_close(&folder->fd);
    string_list_release(&folder->names);
    errno = number;
}

#define AUTO_FOLDER CLEANUP(folder_release)

static bool folder_open(int parent_fd, const char *name, struct folder *folder)
{
    folder->fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd < 0 || fstat(folder->fd, &folder->about) != 0) {
        return false;
    }
    if ((folder->about.st_mode & S_IRWXU) == S_IRWXU) {
        return true;
    }
    folder->is_widened =
        chmod(beneath_fd_path(folder->fd).text, (folder->about.st_mode & ALLPERMS) | S_IRWXU) == 0;
    return folder->is_widened;
}

/* Not beneath_list(): where code writes to the host's disk, the filter refuses openat2(). */
static bool folder_list(struct folder *folder)
{
    struct error ignored;
    string_list_release(&folder->names);
    AUTO_LISTING DIR *listing = procfs_list(folder->fd, ".");
    for (const struct dirent *entry = NULL;
         listing != NULL && (entry = readdir(listing)) != NULL;) {
        const struct slice name = slice_of(entry->d_name);
        if (beneath_is_plain(name) &&
            string_list_add(&folder->names, name, &ignored) != STATUS_OK) {
            return false;
        }
    }
    return listing != NULL;
}

static bool rename_unwatched(int from_fd, const char *from, int to_fd, const char *to,
                             unsigned flags)
{
    return syscall(SYS_renameat2, from_fd, from, to_fd, to, flags, SECCOMP_UNWATCHED_RENAME) == 0;
}

/*
 * Any change of attributes copies one file or folder up, even a change to what they were. A folder
 * that is then merged from several layers has a link count of one, as has any on Btrfs.
 */
static bool touch(int parent_fd, const char *name, bool *may_be_merged)
{
    struct stat about;
    if (fstatat(parent_fd, name, &about, AT_SYMLINK_NOFOLLOW) != 0) {
        return false;
    }
    const struct timespec times[] = {about.st_atim, {.tv_nsec = UTIME_OMIT}};
    if (utimensat(parent_fd, name, times, AT_SYMLINK_NOFOLLOW) != 0 ||
        fstatat(parent_fd, name, &about, AT_SYMLINK_NOFOLLOW) != 0) {
        return false;
    }
    *may_be_merged = S_ISDIR(about.st_mode) && about.st_nlink == 1;
    return true;
}

static bool touch_within(int parent_fd, const char *name, int depth)
{
    AUTO_FOLDER struct folder folder = {.fd = -1};
    errno = ELOOP;
    if (depth == DEPTH_LIMIT || !folder_open(parent_fd, name, &folder) || !folder_list(&folder)) {
        return false;
    }
    for (size_t i = 0; i < folder.names.count; i++) {
        const char *inner = folder.names.items[i];
        bool may_be_merged = false;
        bool is_done = touch(folder.fd, inner, &may_be_merged) &&
                       (!may_be_merged || touch_within(folder.fd, inner, depth + 1));
        if (!is_done && errno != ENOENT) {
            return false;
        }
    }
    return true;
}

/* What is equal is left alone: an ACL that names other users can be inherited, but not set. */
static bool copy_attribute(const char *from, const char *to, const char *name)
{
    char wanted[ATTRIBUTE_LIMIT];
    char present[ATTRIBUTE_LIMIT];
    ssize_t length = getxattr(from, name, wanted, sizeof wanted);
    if (length < 0) {
        return errno == ENODATA && removexattr(to, name) == 0;
    }
    return (getxattr(to, name, present, sizeof present) == length &&
            memcmp(wanted, present, (size_t)length) == 0) ||
           setxattr(to, name, wanted, (size_t)length, 0) == 0;
}

/* Makes `to` agree with `from` on each attribute that `listed` has. */
static bool copy_attributes(const char *from, const char *to, const char *listed)
{
    char names[ATTRIBUTE_LIMIT];
    ssize_t length = listxattr(listed, names, sizeof names);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        if (!slice_starts_with(slice_of(name), "security.") && !copy_attribute(from, to, name)) {
            return false;
        }
    }
    return length >= 0 || errno == ENOTSUP;
}

/* Before it holds anything, so that it is never more open than the folder. */
static bool make_twin(const struct folder *folder, int parent_fd, const char *name,
                      struct folder *twin)
{
    if (mkdirat(parent_fd, name, S_IRWXU) != 0 || !folder_open(parent_fd, name, twin)) {
        return false;
    }
    const struct fd_path from = beneath_fd_path(folder->fd);
    const struct fd_path to = beneath_fd_path(twin->fd);
    gid_t group = folder->about.st_gid;
    twin->about.st_mode = folder->about.st_mode;
    twin->is_widened = folder->is_widened;
    return (twin->about.st_gid == group || chown(to.text, (uid_t)-1, group) == 0) &&
           copy_attributes(from.text, to.text, from.text) &&
           copy_attributes(from.text, to.text, to.text) &&
           chmod(to.text, (folder->about.st_mode & ALLPERMS) | S_IRWXU) == 0;
}

static bool move(int from_fd, const char *name, int to_fd, int depth);

/* Goes on after a failure, since it also serves to put things back. */
static bool move_contents(struct folder *from, const struct folder *to, int depth)
{
    int failure = ENOTEMPTY;
    for (int round = 0; round < MOST_ROUNDS && folder_list(from); round++) {
        if (from->names.count == 0) {
            const struct timespec times[] = {from->about.st_atim, from->about.st_mtim};
            return utimensat(to->fd, ".", times, 0) == 0;
        }
        size_t moved = 0;
        for (size_t i = 0; i < from->names.count; i++) {
            if (move(from->fd, from->names.items[i], to->fd, depth)) {
                moved++;
            } else {
                failure = errno;
            }
        }
        if (moved == 0) {
            break;
        }
    }
    errno = failure;
    return false;
}

/* A folder that cannot be renamed is merged into one of its name, which is made if missing. */
static bool move(int from_fd, const char *name, int to_fd, int depth)
{
    if (rename_unwatched(from_fd, name, to_fd, name, RENAME_NOREPLACE) || errno == ENOENT) {
        return true;
    }
    int failure = errno;
    AUTO_FOLDER struct folder from = {.fd = -1};
    AUTO_FOLDER struct folder to = {.fd = -1};
    if (depth == DEPTH_LIMIT || !folder_open(from_fd, name, &from)) {
        errno = failure;
        return false;
    }
    bool is_open =
        failure == EEXIST ? folder_open(to_fd, name, &to) : make_twin(&from, to_fd, name, &to);
    return is_open && move_contents(&from, &to, depth + 1) &&
           unlinkat(from_fd, name, AT_REMOVEDIR) == 0;
}

static void put_back(int parent_fd, const char *name)
{
    int number = errno;
    AUTO_FOLDER struct folder twin = {.fd = -1};
    AUTO_FOLDER struct folder folder = {.fd = -1};
    if (!rename_unwatched(parent_fd, TWIN, parent_fd, name, RENAME_NOREPLACE) &&
        folder_open(parent_fd, TWIN, &twin) && folder_open(parent_fd, name, &folder) &&
        move_contents(&twin, &folder, 0)) {
        unlinkat(parent_fd, TWIN, AT_REMOVEDIR);
    }
    errno = number;
}

static bool replace_with_twin(int parent_fd, const char *name)
{
    if (rename_unwatched(parent_fd, name, parent_fd, TWIN, RENAME_NOREPLACE)) {
        put_back(parent_fd, name); /* it was not merged after all */
        return true;
    }
    AUTO_FOLDER struct folder folder = {.fd = -1};
    AUTO_FOLDER struct folder twin = {.fd = -1};
    if (!touch_within(parent_fd, name, 0) || !folder_open(parent_fd, name, &folder)) {
        return false;
    }
    if (make_twin(&folder, parent_fd, TWIN, &twin) && move_contents(&folder, &twin, 0) &&
        rename_unwatched(parent_fd, TWIN, parent_fd, name, 0)) {
        return true;
    }
    if (twin.fd >= 0) {
        put_back(parent_fd, name);
    }
    return false;
}

static bool leave_note(int folder_fd)
{
    struct file_path path = {""};
    unlink(NOTE);
    return readlink(beneath_fd_path(folder_fd).text, path.text, sizeof path.text - 1) > 0 &&
           symlink(path.text, NOTE) == 0;
}

bool copy_up_folder(int parent_fd, const char *name)
{
    bool may_be_merged = false;
    if (faccessat(parent_fd, ".", W_OK, 0) != 0 || !touch(parent_fd, name, &may_be_merged)) {
        return false;
    }
    if (!may_be_merged) {
        return true;
    }
    AUTO_CLOSE int fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (!leave_note(fd)) {
        return false;
    }
    bool is_done = replace_with_twin(parent_fd, name);
    int number = errno;
    unlink(NOTE);
    errno = number;
    return is_done;
}

void copy_up_recover(void)
{
    struct file_path path = {""};
    char *slash =
        readlink(NOTE, path.text, sizeof path.text - 1) > 0 ? strrchr(path.text, '/') : NULL;
    if (slash != NULL) {
        *slash = '\0';
        AUTO_CLOSE int parent_fd = open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
        put_back(parent_fd, slash + 1);
        unlink(NOTE);
    }
}
