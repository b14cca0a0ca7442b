#include "sandbox/draft/live/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "sandbox/confine/procfs.h"

#define CUT_MARK "[earlier output was dropped]\n"

/* No limit of the draft counts our work, so a flood is held to 25 MB a second. */
#define REST_AFTER_CUT_US 20000

static long newest_number(DIR *listing)
{
    long newest = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;) {
        long number = strtol(entry->d_name, NULL, 10);
        newest = number > newest ? number : newest;
    }
    return newest;
}

/* A worker holds a lock on its file, which stays for as long as its processes can print. */
static void remove_up_to(DIR *listing, long last)
{
    rewinddir(listing);
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;) {
        long number = strtol(entry->d_name, NULL, 10);
        AUTO_CLOSE int fd = number > 0 && number <= last
                                ? openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC)
                                : -1;
        if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0) {
            unlinkat(dirfd(listing), entry->d_name, 0);
        }
    }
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
    flock(output->fd, LOCK_EX | LOCK_NB);
    remove_up_to(listing, number - DRAFT_OUTPUT_FILES);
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

void draft_output_read(struct draft_output *output, int *pipe_fd, struct scrub_stream *stream)
{
    static char chunk[64 * KIB];
    ssize_t count = TEMP_FAILURE_RETRY(read(*pipe_fd, chunk, sizeof chunk));
    struct error ignored;
    AUTO_BUFFER struct buffer clean = buffer_make(DRAFT_OUTPUT_BYTES / 4);
    const enum status status =
        count <= 0 ? scrub_stream_end(stream, &clean, &ignored)
                   : scrub_stream_write(stream, slice_make(chunk, (size_t)count), &clean, &ignored);
    if (count <= 0) {
        fd_close(pipe_fd);
    }
    if (status == STATUS_OK && clean.length > 0 && draft_output_open(output)) {
        if (output->length + clean.length > DRAFT_OUTPUT_BYTES) {
            drop_first_half(output);
            usleep(REST_AFTER_CUT_US);
        }
        append(output, buffer_slice(&clean));
    }
}
