/* A root folder for our own work with other programs: the system, /tmp and a few named folders. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "sandbox/confine/owner.h"

#define ISOLATE_MOST_FOLDERS 16

struct isolated_folder {
    const char *path; /* where it is shown, such as "/before" */
    int fd;           /* may be O_PATH, and must have a path on the host; -1: passed over */
    bool is_writable;
};

struct isolation {
    const struct isolated_folder *folders;
    size_t folder_count;
    int64_t memory_bytes; /* for each process, and again for /tmp */
    int64_t file_bytes;   /* of any one file that is written; 0: no limit */
};

/* Like fork(), into new namespaces without a network. The child's end ends all that it started. */
pid_t isolate_fork(void);

/*
 * For that child: puts the root together at NAMESPACE_ROOT, for confine_self() to enter. `self` is
 * who its parent is.
 */
MUST_CHECK enum status isolate_build_root(const struct isolation *isolation, struct owner self,
                                          struct error *error);
