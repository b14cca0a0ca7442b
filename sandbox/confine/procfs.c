#include "sandbox/confine/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

bool procfs_read(int folder_fd, const char *name, struct procfs_text *contents)
{
    AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? -1 : read(fd, contents->text, sizeof contents->text - 1);
    contents->text[count < 0 ? 0 : count] = '\0';
    return count >= 0;
}

bool procfs_write(int folder_fd, const char *name, const char *format, ...)
{
    char text[256];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (length < 0 || (size_t)length >= sizeof text) {
        errno = E2BIG;
        return false;
    }
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, (size_t)length) == length;
}

int64_t procfs_number(int folder_fd, const char *name, const char *key)
{
    struct procfs_text contents;
    procfs_read(folder_fd, name, &contents);
    size_t key_length = strlen(key);
    char *rest = contents.text;
    for (char *line = strsep(&rest, "\n"); line != NULL; line = strsep(&rest, "\n")) {
        if (strncmp(line, key, key_length) == 0) {
            char *end = NULL;
            int64_t number = strtoll(line + key_length, &end, 10);
            return end == line + key_length ? -1 : number;
        }
    }
    return -1;
}

DIR *procfs_list(int folder_fd, const char *name)
{
    AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing != NULL) {
        fd_take(&fd);
    }
    return listing;
}
