/*
 * A file that replaces another takes over its owner, group, ACL and extended attributes.
 *
 * The child of run_as() that writes the file can name no user or group but its own. So it hands
 * both files to its parent, which must be in the host's user namespace, and opens nothing itself.
 */
#pragma once

#include "sandbox/paths/beneath.h"

/* The `serve` of that child's task. */
void attributes_serve(int socket_fd);

/*
 * Gives a new file all that from `path`, and then the permission bits of `mode`. It comes last,
 * since the file may be another user's afterwards. STATUS_FORBIDDEN for what cannot be kept. A file
 * that `is_moved` has the content and mode of the old one.
 */
MUST_CHECK enum status attributes_take_over(int socket_fd, int fd, int folder_fd, const char *path,
                                            mode_t mode, bool is_moved, struct error *error);

/* Like fchmod(), but a folder keeps its setgid bit even if its group is not one of ours. */
MUST_CHECK enum status attributes_set_folder_mode(int socket_fd, int fd, mode_t mode,
                                                  struct error *error);
