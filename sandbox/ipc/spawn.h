/* Starts this binary afresh, so that the new process has none of the gateway's memory. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * It gets the one argument, an empty environment, default signals, and `fds` as its descriptors
 * from 0 on, and no others. An entry of -1 keeps the gateway's own.
 */
MUST_CHECK enum status spawn_self(const char *argument, const int *fds, int fd_count, pid_t *pid,
                                  struct error *error);
