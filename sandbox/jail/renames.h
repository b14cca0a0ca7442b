/*
 * Lets code rename a folder that comes from a lower layer of the workspace's overlay, which the
 * kernel alone refuses with EXDEV. Each rename waits for the sandbox's first process, which copies
 * such a folder up and then lets the call go on. So the kernel still decides every rename, with
 * the caller's own rights.
 */
#pragma once

#include "sandbox/confine/seccomp.h"

/*
 * For the first process, once it is confined, if /workspace is or will be a writable overlay of
 * ours. It must not rename anything itself afterwards. `listener_fd` is -1 where a container's
 * own filter has taken the one listener that a process can have.
 */
MUST_CHECK enum status renames_watch(const struct seccomp_filters *filters, int *listener_fd,
                                     struct error *error);

/* Whenever the listener is readable. For a folder, this lasts as long as copying it does. */
void renames_serve(int listener_fd);
