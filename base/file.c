#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

enum status file_path_format(struct file_path *path, struct error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int length = vsnprintf(path->text, sizeof path->text, format, values);
    va_end(values);
    if (length < 0 || (size_t)length >= sizeof path->text) {
        path->text[0] = '\0';
        return fail(error, STATUS_TOO_LARGE, "a path is longer than %d bytes", PATH_MAX - 1);
    }
    return STATUS_OK;
}

enum status file_path_resolve(struct file_path *path, const char *folder, const char *name,
                              struct error *error)
{
    return name[0] == '/' ? file_path_format(path, error, "%s", name)
                          : file_path_format(path, error, "%s/%s", folder, name);
}

enum status file_read_fd(int fd, struct buffer *out, struct error *error)
{
    char chunk[16 * KIB];
    ssize_t count = 0;
    do {
        count = read(fd, chunk, sizeof chunk);
        if (count > 0) {
            buffer_append(out, slice_make(chunk, (size_t)count));
            explicit_bzero(chunk, (size_t)count);
        }
    } while ((count > 0 && out->fault == STATUS_OK) || (count < 0 && errno == EINTR));
    return count < 0 ? fail_errno(error, "cannot read") : buffer_check(out, error);
}

static enum status read_unless(const char *path, mode_t refused_bits, struct buffer *out,
                               struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat about = {0};
    if (fd < 0 || fstat(fd, &about) != 0) {
        error_set_errno(error, "%s", path);
        return errno == ENOENT ? STATUS_NOT_FOUND : STATUS_SYSTEM;
    }
    if ((about.st_mode & refused_bits) != 0) {
        return fail(error, STATUS_FORBIDDEN, "%s is open to other users; run: chmod 600 %s", path,
                    path);
    }
    enum status status = file_read_fd(fd, out, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", path);
}

enum status file_read(const char *path, struct buffer *out, struct error *error)
{
    return read_unless(path, 0, out, error);
}

enum status file_read_text(const char *path, struct buffer *out, struct error *error)
{
    AUTO_BUFFER struct buffer saved = buffer_make(out->limit);
    TRY(file_read(path, &saved, error));
    struct slice bytes = buffer_slice(&saved);
    if (!slice_starts_with(bytes, "\xFF\xFE") && !slice_starts_with(bytes, "\xFE\xFF")) {
        buffer_append(out, slice_from(bytes, slice_starts_with(bytes, "\xEF\xBB\xBF") ? 3 : 0));
        return buffer_check(out, error);
    }
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1) {
        return fail_errno(error, "%s is UTF-16", path);
    }
    char *next = saved.data;
    size_t left = saved.length;
    for (bool is_full = true; is_full;) {
        char piece[4 * KIB];
        char *end = piece;
        size_t room = sizeof piece;
        is_full = iconv(decoder, &next, &left, &end, &room) == (size_t)-1 && errno == E2BIG;
        buffer_append(out, slice_make(piece, sizeof piece - room));
    }
    iconv_close(decoder);
    return left > 0 ? fail(error, STATUS_MALFORMED, "%s is damaged UTF-16", path)
                    : buffer_check(out, error);
}

enum status file_read_private(const char *path, struct buffer *out, struct error *error)
{
    return read_unless(path, S_IRWXG | S_IRWXO, out, error);
}

enum status file_read_trusted(const char *path, struct buffer *out, struct error *error)
{
    return read_unless(path, S_IWOTH, out, error);
}

enum status file_write_fd(int fd, struct slice bytes, struct error *error)
{
    while (bytes.length > 0) {
        ssize_t count = write(fd, bytes.data, bytes.length);
        if (count < 0 && errno != EINTR) {
            return fail_errno(error, "cannot write");
        }
        bytes = slice_from(bytes, count < 0 ? 0 : (size_t)count);
    }
    return STATUS_OK;
}

static enum status fill_and_link(int fd, const char *draft, const char *path, struct slice bytes,
                                 struct error *error)
{
    TRY(file_write_fd(fd, bytes, error));
    if (fsync(fd) != 0) {
        return fail_errno(error, "cannot sync");
    }
    /* Unlike rename(), link() never replaces what is there. */
    if (link(draft, path) != 0) {
        error_set_errno(error, "cannot create");
        return errno == EEXIST ? STATUS_CONFLICT : STATUS_SYSTEM;
    }
    return STATUS_OK;
}

enum status file_create(const char *path, struct slice bytes, mode_t mode, struct error *error)
{
    struct file_path draft;
    TRY(file_path_format(&draft, error, "%s.XXXXXX", path));
    AUTO_CLOSE int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(error, "cannot create %s", path);
    }
    enum status status = fchmod(fd, mode) == 0 ? fill_and_link(fd, draft.text, path, bytes, error)
                                               : fail_errno(error, "cannot set its mode");
    unlink(draft.text);
    if (status != STATUS_OK) {
        return fail_within(error, status, "%s", path);
    }
    AUTO_CLOSE int folder = open(dirname(draft.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || fsync(folder) != 0) {
        return fail_errno(error, "cannot sync the folder of %s", path);
    }
    return STATUS_OK;
}

enum status file_make_folders(const char *path, mode_t mode, struct error *error)
{
    struct file_path partial;
    TRY(file_path_format(&partial, error, "%s/", path));
    for (char *end = strchr(partial.text + 1, '/'); end != NULL; end = strchr(end + 1, '/')) {
        *end = '\0';
        if (mkdir(partial.text, mode) != 0 && errno != EEXIST) {
            return fail_errno(error, "cannot make the folder %s", partial.text);
        }
        *end = '/';
    }
    return STATUS_OK;
}

/* A folder that lies deeper is first moved to the top, so no tree is too deep to remove. */
#define DEEPEST_REMOVAL 16

DEFINE_CLEANUP(cleanup_folder, DIR, closedir)

struct removal {
    int top_fd;
    uint64_t moved; /* how many names have been tried for folders moved to the top */
};

static bool move_to_top(struct removal *removal, int parent_fd, const char *name)
{
    for (;;) {
        char number[24];
        removal->moved++;
        snprintf(number, sizeof number, "%ju", (uintmax_t)removal->moved);
        if (renameat(parent_fd, name, removal->top_fd, number) == 0 || errno == ENOENT) {
            return true;
        }
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) {
            return false;
        }
    }
}

static bool remove_entry(struct removal *removal, int parent_fd, const char *name, int depth);

/* Reads the top again for as long as folders are moved there. */
static bool remove_entries(struct removal *removal, DIR *folder, int depth)
{
    uint64_t moved_before = 0;
    do {
        moved_before = removal->moved;
        rewinddir(folder);
        for (struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                !remove_entry(removal, dirfd(folder), entry->d_name, depth + 1)) {
                return false;
            }
        }
    } while (depth == 0 && removal->moved != moved_before);
    return true;
}

static bool remove_entry(struct removal *removal, int parent_fd, const char *name, int depth)
{
    /* A mount point stops here, with EBUSY. */
    if (unlinkat(parent_fd, name, 0) == 0 ||
        (errno == EISDIR && unlinkat(parent_fd, name, AT_REMOVEDIR) == 0) || errno == ENOENT) {
        return true;
    }
    if (errno != ENOTEMPTY && errno != EEXIST) {
        return false;
    }
    if (faccessat(parent_fd, name, R_OK | W_OK | X_OK, AT_EACCESS) != 0 &&
        fchmodat(parent_fd, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) != 0) {
        return errno == ENOENT;
    }
    if (depth == DEEPEST_REMOVAL) {
        return move_to_top(removal, parent_fd, name);
    }
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    CLEANUP(cleanup_folder) DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder == NULL) {
        return errno == ENOENT;
    }
    fd_take(&fd);
    if (depth == 0) {
        removal->top_fd = dirfd(folder);
    }
    return remove_entries(removal, folder, depth) &&
           (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno == ENOENT);
}

enum status file_remove_tree(const char *path, struct error *error)
{
    struct removal removal = {.top_fd = -1};
    return remove_entry(&removal, AT_FDCWD, path, 0) ? STATUS_OK
                                                     : fail_errno(error, "cannot remove %s", path);
}

bool file_path_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (length > 0 && folder[length - 1] == '/') {
        length--;
    }
    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

enum status file_list_folder(const char *path, struct string_list *names, struct error *error)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot read %s", path);
    }
    enum status status = STATUS_OK;
    for (const struct dirent *entry = NULL;
         status == STATUS_OK && (entry = readdir(folder)) != NULL;) {
        status = entry->d_name[0] == '.' ? STATUS_OK
                                         : string_list_add(names, slice_of(entry->d_name), error);
    }
    closedir(folder);
    return status;
}

enum status file_make_empty_folder(const char *path, struct error *error)
{
    TRY(file_make_folders(path, 0700, error));
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return fail_errno(error, "%s", path);
    }
    size_t count = 0;
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    const size_t dot_entries = 2;
    return count > dot_entries ? fail(error, STATUS_CONFLICT, "%s is not empty", path) : STATUS_OK;
}
