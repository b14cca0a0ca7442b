/* What a sandbox uses, estimated from outside, for the limits that the kernel does not keep. */
#pragma once

#include <time.h>

#include "base/error.h"
#include "base/slice.h"

struct usage {
    int64_t tasks; /* processes and threads, the sandbox's first process aside */
    int64_t cpu_ms;
    int64_t resident_bytes; /* counts a shared page once for each process */
};

/* Sums over the sandbox's own /proc. */
struct usage usage_of_processes(int proc_fd);

/* With shared pages counted once. Slow, and never true while `resident_bytes` is within it. */
bool usage_is_past_memory(int proc_fd, int64_t most_bytes);

/* Bytes in use on the file system that holds `path`; -1 if unknown. */
int64_t usage_of_file_system(const char *path);

/* Whether that file system has no block or no inode left. */
bool usage_is_full(const char *path);

/* The space taken by all that has changed beneath `folder` since then. Walks the whole tree. */
int64_t usage_of_changed_files(const char *folder, struct timespec since);
