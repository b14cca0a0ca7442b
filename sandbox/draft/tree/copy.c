#include "sandbox/draft/tree/copy.h"

#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/log.h"
#include "sandbox/paths/acl.h"

#define KEPT_FREE_BYTES ((int64_t)(64 * MIB))
#define BLOCK_BYTES ((int64_t)(4 * KIB))
#define PROGRESS_MS (5 * SECOND_MS)

/* Every draft pays for its own layer, so past these a new shared copy is made. */
#define MOST_OWN_PATHS 2000
#define MOST_OWN_BYTES ((int64_t)(128 * MIB))

struct copying {
    const struct copy *copy;
    struct timespec start;
    size_t count;
    int64_t bytes;
    int64_t new_bytes; /* that the disk must have room for */

    struct stamps stamps;
    size_t done;
    int64_t logged_ms;

    struct string_list differing;
};

static void copying_release(struct copying *copying)
{
    stamps_release(&copying->stamps);
    string_list_release(&copying->differing);
}

static struct walk walk_of(struct copying *copying, int base_fd)
{
    return (struct walk){
        .tree_fd = copying->copy->workspace_fd,
        .base_fd = base_fd,
        .layer_fds = {-1, -1},
        .stamps = copying->copy->earlier_stamps,
        .passed_over = copying->copy->passed_over,
        .context = copying,
        .start = copying->start,
    };
}

int64_t copy_bytes_of(const struct stat *about)
{
    const int64_t bytes = S_ISREG(about->st_mode) ? about->st_size : 0;
    return bytes > INT64_MAX - BLOCK_BYTES ? INT64_MAX : bytes + BLOCK_BYTES;
}

static enum status measure(void *context, const struct walk_entry *entry, struct error *error)
{
    struct copying *copying = context;
    const struct copy *copy = copying->copy;
    int64_t bytes = S_ISREG(entry->found.st_mode) ? entry->found.st_size : 0;
    if (++copying->count > WALK_NAME_LIMIT || bytes > COPY_BYTES_LIMIT - copying->bytes) {
        return fail(
            error, STATUS_TOO_LARGE,
            "a draft copies at most %d files and %jd GB, and the workspace passes that at %s; put "
            "large folders under `hide`, or move them to `mounts`",
            WALK_NAME_LIMIT, (intmax_t)(COPY_BYTES_LIMIT / (int64_t)(1024 * MIB)), entry->path);
    }
    copying->bytes += bytes;
    if (!stamps_have(copy->earlier_stamps, entry->path, &entry->found)) {
        copying->new_bytes += copy_bytes_of(&entry->found);
    }
    return STATUS_OK;
}

enum status copy_check_room(int fd, int64_t bytes, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0) {
        return fail_errno(error, "cannot tell how much of the disk is free");
    }
    int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    int64_t needed = bytes + KEPT_FREE_BYTES;
    return disk.f_blocks == 0 || needed <= free_bytes
               ? STATUS_OK
               : fail(
                     error, STATUS_UNAVAILABLE,
                     "the state folder's disk is too full: the copy needs %jd MB, and %jd are free",
                     (intmax_t)(needed / (int64_t)MIB), (intmax_t)(free_bytes / (int64_t)MIB));
}

static enum status copy_folder(const struct copy *copy, const char *path, mode_t mode,
                               struct error *error)
{
    if ((mkdirat(copy->target_fd, path, S_IRWXU) != 0 && errno != EEXIST) ||
        fchmodat(copy->target_fd, path, walk_copied_mode(mode) & ALLPERMS, 0) != 0) {
        return fail_errno(error, "cannot copy %s", path);
    }
    enum status status = acl_lend_default(copy->workspace_fd, copy->target_fd, path, error);
    return walk_is_out_of_reach(errno) ? STATUS_OK : status;
}

/* Times are kept, so that `make` finds what is built already. */
static bool fill(int fd, int from_fd, const struct stat *about)
{
    for (off_t offset = 0; offset < about->st_size;) {
        ssize_t count = sendfile(fd, from_fd, &offset, (size_t)(about->st_size - offset));
        if (count < 0) {
            return false;
        }
        if (count == 0) {
            break; /* it got shorter, and so has another stamp by now */
        }
    }
    const struct timespec times[] = {about->st_atim, about->st_mtim};
    return fchmod(fd, walk_copied_mode(about->st_mode) & ALLPERMS) == 0 && futimens(fd, times) == 0;
}

/* Copies a file or link. STATUS_NOT_FOUND if it has just gone. */
static enum status copy_content(const struct copy *copy, const char *path, mode_t mode,
                                struct error *error)
{
    if (S_ISLNK(mode)) {
        struct file_path target;
        if (beneath_read_link(copy->workspace_fd, path, &target, error) != STATUS_OK) {
            return STATUS_NOT_FOUND;
        }
        return symlinkat(target.text, copy->target_fd, path) == 0
                   ? STATUS_OK
                   : fail_errno(error, "cannot copy %s", path);
    }
    struct stat about;
    AUTO_CLOSE int from_fd = beneath_open_file(copy->workspace_fd, path, &about);
    if (from_fd < 0) {
        error_set_errno(error, "cannot read %s", path);
        return walk_is_out_of_reach(errno) || errno == EINVAL ? STATUS_NOT_FOUND : STATUS_SYSTEM;
    }
    AUTO_CLOSE int fd =
        openat(copy->target_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    return fd >= 0 && fill(fd, from_fd, &about) ? STATUS_OK
                                                : fail_errno(error, "cannot copy %s", path);
}

static enum status copy_or_link(void *context, const struct walk_entry *entry, struct error *error)
{
    struct copying *copying = context;
    const struct copy *copy = copying->copy;
    const char *path = entry->path;
    copying->done++;
    if (clock_steady_ms() - copying->logged_ms >= PROGRESS_MS) {
        copying->logged_ms = clock_steady_ms();
        log_info("copying %s for drafts: %zu of %zu files", copy->workspace, copying->done,
                 copying->count);
    }
    if (S_ISDIR(entry->found.st_mode)) {
        return copy_folder(copy, path, entry->found.st_mode, error);
    }
    if (!stamps_have(copy->earlier_stamps, path, &entry->found) ||
        linkat(copy->earlier_fd, path, copy->target_fd, path, 0) != 0) {
        enum status status = copy_content(copy, path, entry->found.st_mode, error);
        if (status != STATUS_OK) {
            return status == STATUS_NOT_FOUND ? STATUS_OK : status;
        }
    }
    return stamps_is_older(&entry->found, copying->start)
               ? stamps_add(&copying->stamps, path, &entry->found, error)
               : STATUS_OK;
}

enum status copy_whole(const struct copy *copy, int stamps_fd, struct error *error)
{
    CLEANUP(copying_release) struct copying copying = {.copy = copy};
    struct walk walk = walk_of(&copying, -1);
    walk.visit = measure;
    TRY(walk_all(&walk, error));
    TRY(copy_check_room(copy->target_fd, copying.new_bytes, error));

    copying.start = stamps_now();
    copying.logged_ms = clock_steady_ms();
    walk.visit = copy_or_link;
    TRY(walk_all(&walk, error));
    return stamps_write(&copying.stamps, stamps_fd, error);
}

static enum status note_difference(void *context, const struct walk_entry *entry,
                                   struct error *error)
{
    struct copying *copying = context;
    if (S_ISDIR(entry->base.st_mode) &&
        entry->base.st_mode == walk_copied_mode(entry->found.st_mode)) {
        return STATUS_OK;
    }
    TRY(measure(copying, entry, error));
    return string_list_add(&copying->differing, slice_of(entry->path), error);
}

/* Mirrors the folders above a path. It is not `needed` if the layer has covered one of them. */
static enum status make_way(const struct copy *copy, const char *path, bool *is_needed,
                            struct error *error)
{
    struct file_path way;
    TRY(file_path_format(&way, error, "%s", path));
    *is_needed = false;
    for (char *slash = strchr(way.text, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat about;
        TRY(beneath_stat(copy->target_fd, way.text, &about, error));
        if (about.st_mode == 0) {
            TRY(beneath_stat(copy->earlier_fd, way.text, &about, error));
            TRY(S_ISDIR(about.st_mode) ? copy_folder(copy, way.text, about.st_mode, error)
                                       : STATUS_OK);
        }
        if (!S_ISDIR(about.st_mode)) {
            return STATUS_OK;
        }
        *slash = '/';
    }
    *is_needed = true;
    return STATUS_OK;
}

static enum status copy_difference(const struct copy *copy, const char *path, struct error *error)
{
    bool is_needed = false;
    TRY(make_way(copy, path, &is_needed, error));
    if (!is_needed) {
        return STATUS_OK;
    }
    struct stat about;
    if (fstatat(copy->workspace_fd, path, &about, AT_SYMLINK_NOFOLLOW) == 0) {
        if (S_ISDIR(about.st_mode)) {
            return copy_folder(copy, path, about.st_mode, error);
        }
        enum status status = S_ISREG(about.st_mode) || S_ISLNK(about.st_mode)
                                 ? copy_content(copy, path, about.st_mode, error)
                                 : STATUS_NOT_FOUND;
        if (status != STATUS_NOT_FOUND) {
            return status;
        }
    }
    TRY(beneath_stat(copy->earlier_fd, path, &about, error));
    return about.st_mode == 0 || mknodat(copy->target_fd, path, S_IFCHR, makedev(0, 0)) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot note that %s is gone", path);
}

enum status copy_differences(const struct copy *copy, bool may_decline, enum copy_end *end,
                             struct error *error)
{
    CLEANUP(copying_release) struct copying copying = {.copy = copy, .start = copy->since};
    struct walk walk = walk_of(&copying, copy->earlier_fd);
    walk.visit = note_difference;
    TRY(walk_all(&walk, error));
    if (may_decline && (copying.count > MOST_OWN_PATHS || copying.bytes > MOST_OWN_BYTES)) {
        *end = COPY_DECLINED;
        return STATUS_OK;
    }
    TRY(copy_check_room(copy->target_fd, copying.new_bytes, error));
    for (size_t i = 0; i < copying.differing.count; i++) {
        TRY(copy_difference(copy, copying.differing.items[i], error));
    }
    *end = walk.saw_change ? COPY_DISTURBED : COPY_DONE;
    return STATUS_OK;
}
