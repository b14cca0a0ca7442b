/*
 * What the first process of a draft's sandbox does: it starts one program for each call, side by
 * side, and lets whatever they leave behind live on.
 *
 * Requests come over the sandbox's channel, which all of the draft's workers share. Each is one
 * byte, with sockets that are the asker's alone.
 */
#pragma once

#include "sandbox/jail/init.h"

enum lasting_request {
    /*
     * Comes with two sockets. The first is a channel as init.h and persistent_init.h describe it,
     * for this program alone. It first brings INIT_STARTED. A pause stops nothing: it only sets
     * apart what has been started so far. Shutting it down kills the program and all that it has
     * started since.
     *
     * The second is a stream to the new process. That reads a packet with stdout and stderr, one
     * with the gate if there is any, and a message with `arguments`, `environment`, `folder` and
     * `file_bytes`. It closes the stream as the program starts, or else reports INIT_FAILED on it.
     */
    LASTING_START = 's',

    /* Comes with one socket, for a `struct lasting_census`. No rename is then half prepared. */
    LASTING_CENSUS = 'c',
};

struct lasting_census {
    uint64_t pid_namespace; /* its inode */
    uint64_t newest_pid;
};

/* Returns when the supervisor has gone. `renames_fd` may be -1. */
void lasting_init_serve(const struct init_plan *plan, int channel_fd, int renames_fd);
