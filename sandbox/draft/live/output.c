#include "sandbox/draft/live/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "sandbox/confine/procfs.h"

#define CUT_MARK "[earlier output was dropped]\n"

static long newest_number(DIR *listing)
{
    long newest = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;) {
        long number = strtol(entry->d_name, NULL, 10);
        newest = number > newest ? number : newest;
    }
    return newest;
}

bool draft_output_open(struct draft_output *output)
{
    AUTO_LISTING DIR *listing = output->fd < 0 ? procfs_list(AT_FDCWD, output->folder) : NULL;
    if (listing == NULL) {
        return output->fd >= 0;
    }
    long number = newest_number(listing);
    do {
        snprintf(output->name, sizeof output->name, "%ld.log", ++number);
        output->fd =
            openat(dirfd(listing), output->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    } while (output->fd < 0 && errno == EEXIST);
    char oldest[sizeof output->name];
    snprintf(oldest, sizeof oldest, "%ld.log", number - DRAFT_OUTPUT_FILES);
    unlinkat(dirfd(listing), oldest, 0);
    return output->fd >= 0;
}

static void append(struct draft_output *output, struct slice bytes)
{
    ssize_t count = pwrite(output->fd, bytes.data, bytes.length, (off_t)output->length);
    output->length += count > 0 ? (size_t)count : 0;
}

/* In place, so that a reader finds the file under its name at any time. */
static void drop_first_half(struct draft_output *output)
{
    static char half[DRAFT_OUTPUT_BYTES / 2];
    ssize_t count = pread(output->fd, half, sizeof half, (off_t)(output->length - sizeof half));
    struct slice kept = slice_make(half, count > 0 ? (size_t)count : 0);
    const char *line_end = memchr(half, '\n', kept.length < KIB ? kept.length : KIB);
    output->length = 0;
    append(output, slice_of(CUT_MARK));
    append(output, slice_from(kept, line_end == NULL ? 0 : (size_t)(line_end - half) + 1));
    TEMP_FAILURE_RETRY(ftruncate(output->fd, (off_t)output->length));
}

void draft_output_read(struct draft_output *output, int *pipe_fd)
{
    static char chunk[64 * KIB];
    ssize_t count = TEMP_FAILURE_RETRY(read(*pipe_fd, chunk, sizeof chunk));
    if (count <= 0) {
        fd_close(pipe_fd);
    } else if (draft_output_open(output)) {
        if (output->length + (size_t)count > DRAFT_OUTPUT_BYTES) {
            drop_first_half(output);
        }
        append(output, slice_make(chunk, (size_t)count));
    }
}
