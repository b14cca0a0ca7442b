/* Changing a process's root folder, for confine.c. The old root is then out of its reach. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* `folder` is a mount point in the caller's own mount namespace. It becomes read-only. */
MUST_CHECK enum status root_enter(const char *folder, struct error *error);

/*
 * Enters a new mount namespace whose root has only these paths, read-only. A link is shown as what
 * it leads to, and a path that the caller cannot find is left out.
 */
MUST_CHECK enum status root_show_only(const char *const *paths, size_t count, struct error *error);
