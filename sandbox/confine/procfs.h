/* The kernel's small text files, under /proc and in cgroups. Failures leave errno set. */
#pragma once

#include <dirent.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct procfs_text {
    char text[8192];
};

/* Reads as much of the file as fits. After a failure the text is empty. */
bool procfs_read(int folder_fd, const char *name, struct procfs_text *contents);

bool procfs_write(int folder_fd, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);

/* The number after `key` on the line that starts with it; "" is the first line. -1 if none. */
int64_t procfs_number(int folder_fd, const char *name, const char *key);

/* Opens a folder for reading its entries. NULL on failure. */
DIR *procfs_list(int folder_fd, const char *name);
DEFINE_CLEANUP(cleanup_listing, DIR, closedir)
#define AUTO_LISTING CLEANUP(cleanup_listing)
