/* Files beneath a folder that an agent controls. Nothing follows a link or leaves the mount. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/list.h"

#define BENEATH_FOLDER (O_RDONLY | O_DIRECTORY)

/* What new ones are made with, as by any program: the umask or a default ACL takes from it. */
#define BENEATH_FOLDER_MODE 0777
#define BENEATH_FILE_MODE 0666

/*
 * Like openat(), for a relative path; "" is the folder itself. Fails with ELOOP at any link, except
 * that O_PATH | O_NOFOLLOW opens a last one itself.
 */
int beneath_open(int folder_fd, const char *path, int flags);

/* Whether its errno means that nothing is there, or that a file or link stands in the way. */
static inline bool beneath_is_absent(int number)
{
    return number == ENOENT || number == ENOTDIR || number == ELOOP;
}

/* Opens a regular file for reading, or fails with EINVAL. Never blocks, whatever is there. */
int beneath_open_file(int folder_fd, const char *path, struct stat *about);

/* Like lstat(). Where nothing is, or a file or link stands in the way, the mode is 0. */
MUST_CHECK enum status beneath_stat(int folder_fd, const char *path, struct stat *about,
                                    struct error *error);

/* Tells one file or folder from any other that has had its path. 0 where nothing is. */
uint64_t beneath_identity(int folder_fd, const char *path);
uint64_t beneath_identity_of(int fd);

struct fd_path {
    char text[32];
};

/* A name for what is open, for the calls that take no O_PATH descriptor. */
struct fd_path beneath_fd_path(int fd);

/* The longest path above this one at which there is a folder. */
MUST_CHECK enum status beneath_nearest_folder(int folder_fd, const char *path,
                                              struct file_path *nearest, struct error *error);

MUST_CHECK enum status beneath_read_link(int folder_fd, const char *path, struct file_path *target,
                                         struct error *error);

enum beneath_parents {
    BENEATH_EXISTING_PARENTS,
    BENEATH_MAKE_PARENTS,
};

/* Opens the folder that holds `path`. */
MUST_CHECK enum status beneath_open_parent(int folder_fd, const char *path,
                                           enum beneath_parents parents, int *parent_fd,
                                           struct error *error);

/*
 * For a failure that `error` describes and errno explains. If the reason is that `path` has another
 * owner, says so. `wanted` holds the owner's permission bits that were needed. Gives STATUS_SYSTEM.
 */
MUST_CHECK enum status beneath_blame_owner(int folder_fd, const char *path, mode_t wanted,
                                           struct error *error);

/* The last part of a path. */
const char *beneath_name(const char *path);

/* What comes before it, without the slash. */
struct slice beneath_folder(const char *path);

MUST_CHECK enum status beneath_join(const char *folder, struct slice name, struct file_path *path,
                                    struct error *error);

/* True for a relative path in which no part is empty, "." or "..". */
bool beneath_is_plain(struct slice path);

/* Like opendir(). */
DIR *beneath_open_listing(int folder_fd, const char *path);

/* The names in a folder, sorted. Past `limit`, gives that many and STATUS_TOO_LARGE. */
MUST_CHECK enum status beneath_list(int folder_fd, const char *path, size_t limit,
                                    struct string_list *names, struct error *error);

struct extent {
    int fd;
    int64_t offset;
    int64_t length;
};

/* Feeds the bytes to `to_fd` (or -1) and `hash` (or NULL). STATUS_CONFLICT if they end early. */
MUST_CHECK enum status extent_copy(struct extent from, int to_fd, struct hash *hash,
                                   struct error *error);

/* Appends the bytes. STATUS_CONFLICT if they end early. */
MUST_CHECK enum status extent_read(struct extent from, struct buffer *out, struct error *error);

/* "file", "folder", "link", "FIFO", "socket" or "device". */
const char *beneath_type_name(mode_t mode);
