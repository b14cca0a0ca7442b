#include "sandbox/files/replace.h"

#include <stdio.h>

#include "base/clock.h"
#include "sandbox/paths/attributes.h"

struct replacement {
    int folder_fd;
    const char *name;
    const struct stat *old;
    struct slice content;
    int attributes_fd;
};

static enum status fill(const struct replacement *replacement, int fd, struct error *error)
{
    TRY(file_write_fd(fd, replacement->content, error));
    if (replacement->old->st_mode != 0) {
        TRY(attributes_take_over(replacement->attributes_fd, fd, replacement->folder_fd,
                                 replacement->name, replacement->old->st_mode & ACCESSPERMS, false,
                                 error));
        struct stat about;
        if (fstat(fd, &about) == 0 && about.st_uid != replacement->old->st_uid) {
            return fail(error, STATUS_FORBIDDEN, "it has another owner than the workspace");
        }
    }
    return fsync(fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync it");
}

/* Through a temporary file, so that a crash or a full disk costs nothing of what the file held. */
static enum status write_anew(const struct replacement *replacement, struct error *error)
{
    int folder_fd = replacement->folder_fd;
    char temp_file[64];
    snprintf(temp_file, sizeof temp_file, ".assent-write-%d-%jd", getpid(),
             (intmax_t)clock_wall_ms());
    AUTO_CLOSE int fd =
        openat(folder_fd, temp_file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
               replacement->old->st_mode == 0 ? BENEATH_FILE_MODE : S_IRUSR | S_IWUSR);
    if (fd < 0) {
        return fail_errno(error, "cannot create it");
    }
    enum status status = fill(replacement, fd, error);
    if (status == STATUS_OK && renameat(folder_fd, temp_file, folder_fd, replacement->name) != 0) {
        status = fail_errno(error, "cannot put it in place");
    }
    if (status != STATUS_OK) {
        unlinkat(folder_fd, temp_file, 0);
        return status;
    }
    AUTO_CLOSE int listing_fd = beneath_open(folder_fd, "", BENEATH_FOLDER);
    return listing_fd < 0 || fsync(listing_fd) == 0 ? STATUS_OK
                                                    : fail_errno(error, "cannot sync its folder");
}

/* The space is claimed first, so that a full disk still changes nothing. */
static enum status write_in_place(const struct replacement *replacement, struct error *error)
{
    off_t size = (off_t)replacement->content.length;
    AUTO_CLOSE int fd =
        beneath_open(replacement->folder_fd, replacement->name, O_WRONLY | O_NONBLOCK);
    if (fd < 0 ||
        (size > 0 && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)) {
        return fail_errno(error, "cannot write it in place");
    }
    TRY(file_write_fd(fd, replacement->content, error));
    return ftruncate(fd, size) == 0 && fsync(fd) == 0 ? STATUS_OK
                                                      : fail_errno(error, "cannot finish it");
}

enum status replace_file(struct place place, const struct stat *old, struct slice content,
                         int attributes_fd, struct error *error)
{
    AUTO_CLOSE int folder_fd = -1;
    TRY(beneath_open_parent(place.root_fd, place.path, BENEATH_MAKE_PARENTS, &folder_fd, error));
    const struct replacement replacement = {folder_fd, beneath_name(place.path), old, content,
                                            attributes_fd};
    enum status status = write_anew(&replacement, error);

    /* What a new file cannot take over, the old one keeps. But a hard link would change with it. */
    return status == STATUS_FORBIDDEN && old->st_nlink == 1 ? write_in_place(&replacement, error)
                                                            : status;
}
