#include "sandbox/jail/limits/deleted_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/json.h"
#include "sandbox/confine/procfs.h"

/* `seen` has those that are counted already, since children inherit descriptors. */
static int64_t bytes_behind(int listing_fd, const char *name, json_t *seen)
{
    struct stat about;
    struct statfs file_system;
    AUTO_CLOSE int fd = openat(listing_fd, name, O_PATH | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &about) != 0 || !S_ISREG(about.st_mode) || about.st_nlink != 0 ||
        fstatfs(fd, &file_system) != 0 || file_system.f_type == TMPFS_MAGIC) {
        return 0;
    }
    char key[48];
    snprintf(key, sizeof key, "%ju:%ju", (uintmax_t)about.st_dev, (uintmax_t)about.st_ino);
    if (json_object_get(seen, key) != NULL) {
        return 0;
    }
    json_object_set(seen, key, json_true());
    return about.st_blocks * S_BLKSIZE;
}

int64_t deleted_files_bytes(int proc_fd)
{
    int64_t bytes = 0;
    AUTO_JSON json_t *seen = json_object();
    AUTO_LISTING DIR *processes = procfs_list(proc_fd, ".");
    for (struct dirent *entry = NULL; processes != NULL && (entry = readdir(processes)) != NULL;) {
        char name[NAME_MAX + sizeof "/fd"];
        snprintf(name, sizeof name, "%s/fd", entry->d_name);
        AUTO_LISTING DIR *fds = strtol(name, NULL, 10) > 1 ? procfs_list(proc_fd, name) : NULL;
        for (struct dirent *fd = NULL; fds != NULL && (fd = readdir(fds)) != NULL;) {
            bytes += bytes_behind(dirfd(fds), fd->d_name, seen);
        }
    }
    return bytes;
}
