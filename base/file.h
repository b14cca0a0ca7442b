/* Whole files and folders, by paths that Assent or its operator chose. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/list.h"

struct file_path {
    char text[PATH_MAX];
};

/* STATUS_TOO_LARGE rather than a shortened path. */
MUST_CHECK enum status file_path_format(struct file_path *path, struct error *error,
                                        const char *format, ...) PRINTF_LIKE(3, 4);

/* `name` itself if it is absolute, else `name` within `folder`. */
MUST_CHECK enum status file_path_resolve(struct file_path *path, const char *folder,
                                         const char *name, struct error *error);

/* Appends all that is left to read. Past the buffer's limit, stops with STATUS_TOO_LARGE. */
MUST_CHECK enum status file_read_fd(int fd, struct buffer *out, struct error *error);

/* The same by path; messages name it. STATUS_NOT_FOUND if there is no such file. */
MUST_CHECK enum status file_read(const char *path, struct buffer *out, struct error *error);

/* The same for a file that a person saved: as UTF-8 without a byte order mark, also from UTF-16. */
MUST_CHECK enum status file_read_text(const char *path, struct buffer *out, struct error *error);

/* As file_read(), refusing a file that its group or others can read or write. */
MUST_CHECK enum status file_read_private(const char *path, struct buffer *out, struct error *error);

/* Or refusing a file that every user can write. */
MUST_CHECK enum status file_read_trusted(const char *path, struct buffer *out, struct error *error);

MUST_CHECK enum status file_write_fd(int fd, struct slice bytes, struct error *error);

/* Makes a file that appears whole and synced, or not at all. STATUS_CONFLICT if it exists. */
MUST_CHECK enum status file_create(const char *path, struct slice bytes, mode_t mode,
                                   struct error *error);

/* Makes the folder and any missing parents. */
MUST_CHECK enum status file_make_folders(const char *path, mode_t mode, struct error *error);

/* The same, for its owner alone. STATUS_CONFLICT if it holds anything. */
MUST_CHECK enum status file_make_empty_folder(const char *path, struct error *error);

/* Adds the names in a folder, but for those that start with a dot. No folder is no names. */
MUST_CHECK enum status file_list_folder(const char *path, struct string_list *names,
                                        struct error *error);

/*
 * Removes a file or a whole folder, however deep and whatever the modes in it. Follows no link and
 * enters no mount. Nothing there is success.
 */
MUST_CHECK enum status file_remove_tree(const char *path, struct error *error);

/* Whether `path` is `folder` or lies beneath it, going by their text alone. */
bool file_path_within(const char *path, const char *folder);

/* Builds a file of the source tree into the binary, and defines `struct slice name(void)`. */
#define FILE_EMBED(name, source_path)                                                      \
    __asm__(".pushsection .rodata\n" #name "_first:\n.incbin \"" source_path "\"\n" #name  \
            "_last:\n.byte 0\n.popsection");                                               \
    extern const char name##_first[] __attribute__((visibility("hidden")));                \
    extern const char name##_last[] __attribute__((visibility("hidden")));                 \
    static struct slice name(void)                                                         \
    {                                                                                      \
        return slice_make(name##_first, (uintptr_t)name##_last - (uintptr_t)name##_first); \
    }
