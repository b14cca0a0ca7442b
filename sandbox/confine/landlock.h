/* Landlock: a second barrier behind the mounts, on kernels that have it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Before this version, Landlock forbids every move of a file from one folder to another. */
#define LANDLOCK_OLDEST_USABLE 2

/* From this version on, it keeps signals and abstract sockets from leading out. */
#define LANDLOCK_WITH_SCOPES 6

/* From this version on, it keeps code from the host's sockets in a workspace bound writable. */
#define LANDLOCK_WITH_SOCKETS 9

/* The kernel's version of Landlock; 0 if it has none that is usable. */
int landlock_version(void);

enum landlock_access {
    LANDLOCK_ALLOW_READ,   /* and run programs */
    LANDLOCK_ALLOW_LOOKUP, /* read, and connect to sockets; run nothing */
    LANDLOCK_ALLOW_DEVICES,
    LANDLOCK_ALLOW_WRITE,
};

struct landlock_rule {
    const char *folder; /* and all beneath it; NULL: the rule is passed over */
    enum landlock_access access;
};

/*
 * Forbids what no rule allows, and with scopes also signals and abstract sockets that lead to
 * other processes than the caller's own. Does nothing where the version is 0. For confine.c.
 */
MUST_CHECK enum status landlock_restrict(const struct landlock_rule *rules, size_t count,
                                         bool has_scopes, struct error *error);
