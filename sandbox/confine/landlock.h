/* Landlock: a second barrier behind the mounts, on kernels that have it. */
#pragma once

#include "base/error.h"

/* Before this version, Landlock forbids every move of a file from one folder to another. */
#define LANDLOCK_OLDEST_USABLE 2

/* From this version on, it keeps code from the host's sockets in a workspace bound writable. */
#define LANDLOCK_WITH_SOCKETS 9

/* The kernel's version of Landlock; 0 if it has none that is usable. */
int landlock_version(void);

/*
 * Inside a sandbox: confines the caller's writes to the scratch folders, the devices and
 * `writable`, unless that is NULL. Does nothing where the version is 0. Needs no_new_privs.
 */
MUST_CHECK enum status landlock_confine(const char *writable, struct error *error);
