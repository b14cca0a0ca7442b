/*
 * Services: long-lived programs that the operator chose, such as MCP servers.
 *
 * This is lighter than a sandbox. A service keeps the network, and the files of the gateway's user.
 * It loses the hidden paths, every capability, the devices, and all sight of other processes.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* The one argument with which the binary must call service_main() before all else. */
#define SERVICE_ARGUMENT "--service"

/* Confines and runs one service. Ends with its exit code. */
_Noreturn void service_main(void);

/* All of it is borrowed. */
struct service_plan {
    struct string_list command;
    struct string_list environment; /* NAME=VALUE; it gets no other */
    struct string_list hidden;      /* files and folders; one that is missing is passed over */
};

struct service {
    pid_t pid;      /* 0: none runs */
    int control_fd; /* once this closes, as it does if the gateway dies, the service is killed */

    /* None of these blocks. */
    int stdin_fd;
    int stdout_fd;
    int stderr_fd;
};

#define SERVICE_NONE ((struct service){0, -1, -1, -1, -1})

/* Fills SERVICE_NONE. Nothing runs unless the confinement is whole. Stop it after a failure too. */
MUST_CHECK enum status service_start(const struct service_plan *plan, struct service *service,
                                     struct error *error);

/*
 * Closes its input, gives it a moment, and kills it with all that it started. Returns its exit
 * code as a shell would give it.
 */
int service_stop(struct service *service);
