/* A supervisor: the single-threaded child of the executor that does one job, or one
 * interpreter's calls, and then ends. */
#pragma once

#include "sandbox/jail/shared_setup.h"

/* Speaks the supervisor's part of what wire.h describes, and closes the socket. */
void supervisor_serve(const struct shared_setup *shared, int socket_fd, bool is_spare);
