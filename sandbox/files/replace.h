/* How write_file changes the workspace, where it is not staged. */
#pragma once

#include "sandbox/paths/path_map.h"

/* `old` has the mode 0 if nothing is there. `attributes_fd` is the socket to attributes_serve(). */
MUST_CHECK enum status replace_file(struct place place, const struct stat *old,
                                    struct slice content, int attributes_fd, struct error *error);
