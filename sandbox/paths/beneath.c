#include "sandbox/paths/beneath.h"

#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

DEFINE_CLEANUP(cleanup_listing, DIR, closedir)

int beneath_open(int folder_fd, const char *path, int flags)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
    };
    return (int)syscall(SYS_openat2, folder_fd, path[0] == '\0' ? "." : path, &how, sizeof how);
}

int beneath_open_file(int folder_fd, const char *path, struct stat *about)
{
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, about) != 0) {
        return -1;
    }
    if (!S_ISREG(about->st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return fd_take(&fd);
}

enum status beneath_stat(int folder_fd, const char *path, struct stat *about, struct error *error)
{
    *about = (struct stat){0};
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, O_PATH | O_NOFOLLOW);
    if (fd < 0 && beneath_is_absent(errno)) {
        return STATUS_OK;
    }
    if (fd < 0 && errno == EXDEV) {
        return fail(error, STATUS_FORBIDDEN, "%s lies on another mounted file system", path);
    }
    if (fd < 0 && errno == EACCES) {
        return fail_errno(
            error, "%s lies in a folder that is closed or has another owner (see `assent doctor`)",
            path);
    }
    if (fd < 0 || fstat(fd, about) != 0) {
        return fail_errno(error, "%s", path);
    }
    return STATUS_OK;
}

/* A file system hands out the inode of what was just deleted, so the time of birth counts too. */
uint64_t beneath_identity_of(int fd)
{
    struct statx about;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &about) != 0) {
        return 0;
    }
    bool has_birth = (about.stx_mask & STATX_BTIME) != 0;
    const uint64_t facts[] = {about.stx_ino, has_birth ? (uint64_t)about.stx_btime.tv_sec : 0,
                              has_birth ? about.stx_btime.tv_nsec : 0};
    uint64_t identity = 0;
    memcpy(&identity, hash_of(slice_make(facts, sizeof facts)).bytes, sizeof identity);
    return identity;
}

uint64_t beneath_identity(int folder_fd, const char *path)
{
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, O_PATH | O_NOFOLLOW);
    return beneath_identity_of(fd);
}

struct fd_path beneath_fd_path(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

enum status beneath_nearest_folder(int folder_fd, const char *path, struct file_path *nearest,
                                   struct error *error)
{
    TRY(file_path_format(nearest, error, "%s", path));
    for (struct stat about = {0}; !S_ISDIR(about.st_mode) && nearest->text[0] != '\0';) {
        nearest->text[beneath_folder(nearest->text).length] = '\0';
        TRY(beneath_stat(folder_fd, nearest->text, &about, error));
    }
    return STATUS_OK;
}

enum status beneath_read_link(int folder_fd, const char *path, struct file_path *target,
                              struct error *error)
{
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, O_PATH | O_NOFOLLOW);
    ssize_t length = fd < 0 ? -1 : readlinkat(fd, "", target->text, sizeof target->text - 1);
    if (length < 0) {
        return fail_errno(error, "cannot read the link %s", path);
    }
    target->text[length] = '\0';
    return STATUS_OK;
}

enum status beneath_open_parent(int folder_fd, const char *path, enum beneath_parents parents,
                                int *parent_fd, struct error *error)
{
    AUTO_CLOSE int fd = beneath_open(folder_fd, "", O_PATH | O_DIRECTORY);
    struct slice rest = slice_of(path);
    struct slice part;
    while (fd >= 0 && slice_cut(&rest, '/', &part)) {
        char name[NAME_MAX + 1];
        if (!slice_copy_into(part, name, sizeof name)) {
            return fail(error, STATUS_TOO_LARGE, "a name in %s is too long", path);
        }
        AUTO_CLOSE int outer = fd_take(&fd);
        fd = beneath_open(outer, name, O_PATH | O_DIRECTORY);
        if (fd < 0 && errno == ENOENT && parents == BENEATH_MAKE_PARENTS &&
            mkdirat(outer, name, BENEATH_FOLDER_MODE) == 0) {
            fd = beneath_open(outer, name, O_PATH | O_DIRECTORY);
        }
    }
    if (fd < 0) {
        return fail_errno(error, "cannot reach the folder of %s", path);
    }
    *parent_fd = fd_take(&fd);
    return STATUS_OK;
}

enum status beneath_blame_owner(int folder_fd, const char *path, mode_t wanted, struct error *error)
{
    struct stat about;
    struct error ignored;
    if (errno != EACCES || beneath_stat(folder_fd, path, &about, &ignored) != STATUS_OK ||
        about.st_mode == 0) {
        return STATUS_SYSTEM;
    }
    /* In a user namespace all others appear as nobody, whom we may be too. Then the mode tells. */
    if (about.st_uid == geteuid() && (about.st_mode & wanted) != wanted) {
        return STATUS_SYSTEM;
    }
    const struct error cause = *error;
    return fail(error, STATUS_SYSTEM,
                "%s, because %s. An operator can run `assent doctor` for the fix", cause.message,
                path[0] == '\0' ? "the workspace has another owner than the user that code runs as"
                : S_ISDIR(about.st_mode) ? "its folder has another owner than the workspace"
                                         : "it has another owner than the workspace");
}

const char *beneath_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}

struct slice beneath_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slice_make(path, slash == NULL ? 0 : (size_t)(slash - path));
}

enum status beneath_join(const char *folder, struct slice name, struct file_path *path,
                         struct error *error)
{
    return file_path_format(path, error, "%s%s%.*s", folder, folder[0] == '\0' ? "" : "/",
                            SLICE_PRINT(name));
}

bool beneath_is_plain(struct slice path)
{
    if (memchr(path.data, '\0', path.length) != NULL) {
        return false;
    }
    for (bool more = true; more;) {
        struct slice part;
        more = slice_cut(&path, '/', &part);
        if (part.length == 0 || slice_is(part, ".") || slice_is(part, "..")) {
            return false;
        }
    }
    return true;
}

static enum status read_names(DIR *listing, size_t limit, struct string_list *names,
                              struct error *error)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (entry == NULL) {
            return errno == 0 ? STATUS_OK : fail_errno(error, "cannot list a folder");
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) {
            continue;
        }
        if (names->count == limit) {
            return fail(error, STATUS_TOO_LARGE, "a folder holds more than %zu entries", limit);
        }
        TRY(string_list_add(names, slice_of(entry->d_name), error));
    }
}

DIR *beneath_open_listing(int folder_fd, const char *path)
{
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, BENEATH_FOLDER);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing != NULL) {
        fd_take(&fd);
    }
    return listing;
}

enum status beneath_list(int folder_fd, const char *path, size_t limit, struct string_list *names,
                         struct error *error)
{
    CLEANUP(cleanup_listing) DIR *listing = beneath_open_listing(folder_fd, path);
    if (listing == NULL) {
        return fail_errno(error, "cannot list %s", path[0] == '\0' ? "." : path);
    }
    enum status status = read_names(listing, limit, names, error);
    string_list_sort(names);
    return status;
}

/* Fills `bytes` from the start of the extent, and moves the extent on. */
static enum status extent_take(struct extent *from, char *bytes, size_t length, struct error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(from->fd, bytes + done, length - done, from->offset);
        if (count == 0) {
            return fail(error, STATUS_CONFLICT, "it got shorter while it was read");
        }
        if (count < 0 && errno != EINTR) {
            return fail_errno(error, "cannot read");
        }
        if (count > 0) {
            done += (size_t)count;
            from->offset += count;
            from->length -= count;
        }
    }
    return STATUS_OK;
}

enum status extent_copy(struct extent from, int to_fd, struct hash *hash, struct error *error)
{
    const size_t chunk_size = 256 * KIB;
    AUTO_FREE char *chunk = malloc(chunk_size);
    if (chunk == NULL) {
        return fail_memory(error);
    }
    struct hasher hasher;
    hasher_start(&hasher);
    while (from.length > 0) {
        size_t length = (size_t)from.length < chunk_size ? (size_t)from.length : chunk_size;
        TRY(extent_take(&from, chunk, length, error));
        if (hash != NULL) {
            hasher_add(&hasher, slice_make(chunk, length));
        }
        if (to_fd >= 0) {
            TRY(file_write_fd(to_fd, slice_make(chunk, length), error));
        }
    }
    if (hash != NULL) {
        *hash = hasher_finish(&hasher);
    }
    return STATUS_OK;
}

enum status extent_read(struct extent from, struct buffer *out, struct error *error)
{
    char *bytes = buffer_extend(out, (size_t)from.length);
    if (bytes == NULL) {
        return buffer_check(out, error);
    }
    return extent_take(&from, bytes, (size_t)from.length, error);
}

const char *beneath_type_name(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFREG:
        return "file";
    case S_IFDIR:
        return "folder";
    case S_IFLNK:
        return "link";
    case S_IFIFO:
        return "FIFO";
    case S_IFSOCK:
        return "socket";
    default:
        return "device";
    }
}
