#include "sandbox/draft/tree/stamps.h"

#include <time.h>

/* The coarsest clock that a file system has. */
#define COARSEST_SECONDS 2

void stamps_release(struct stamps *stamps)
{
    free(stamps->items);
    *stamps = (struct stamps){0};
}

struct timespec stamps_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

bool stamps_is_older(const struct stat *about, struct timespec since)
{
    struct timespec changed = about->st_ctim;
    if (changed.tv_nsec == 0) {
        return changed.tv_sec + COARSEST_SECONDS < since.tv_sec;
    }
    return changed.tv_sec != since.tv_sec ? changed.tv_sec < since.tv_sec
                                          : changed.tv_nsec < since.tv_nsec;
}

static uint64_t stamp_of(const char *path, const struct stat *about)
{
    const int64_t facts[] = {(int64_t)about->st_ino, about->st_size, about->st_ctim.tv_sec,
                             about->st_ctim.tv_nsec};
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(facts, sizeof facts));
    hasher_add(&hasher, slice_of(path));
    uint64_t stamp = 0;
    memcpy(&stamp, hasher_finish(&hasher).bytes, sizeof stamp);
    return stamp;
}

enum status stamps_add(struct stamps *stamps, const char *path, const struct stat *about,
                       struct error *error)
{
    uint64_t *added = LIST_PUSH(stamps->items, stamps->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = stamp_of(path, about);
    return STATUS_OK;
}

static int by_value(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left;
    uint64_t second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

enum status stamps_write(struct stamps *stamps, int fd, struct error *error)
{
    if (stamps->count > 0) {
        qsort(stamps->items, stamps->count, sizeof *stamps->items, by_value);
    }
    return file_write_fd(fd, slice_make(stamps->items, stamps->count * sizeof *stamps->items),
                         error);
}

enum status stamps_read(int folder_fd, struct stamps *stamps, struct error *error)
{
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(folder_fd, STAMPS_FILE, &about);
    if (fd < 0) {
        return fail_errno(error, "cannot open the list of copied files");
    }
    stamps_release(stamps);
    stamps->items = malloc((size_t)about.st_size + 1);
    if (stamps->items == NULL) {
        return fail_memory(error);
    }
    if (read(fd, stamps->items, (size_t)about.st_size) != about.st_size) {
        return fail_errno(error, "cannot read the list of copied files");
    }
    stamps->count = (size_t)about.st_size / sizeof *stamps->items;
    return STATUS_OK;
}

bool stamps_have(const struct stamps *stamps, const char *path, const struct stat *about)
{
    const uint64_t stamp = stamp_of(path, about);
    return stamps->count > 0 &&
           bsearch(&stamp, stamps->items, stamps->count, sizeof stamp, by_value) != NULL;
}
