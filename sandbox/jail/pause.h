/*
 * Holds every process of a lasting sandbox still, from outside and without a cgroup.
 *
 * A child traces them. Unlike SIGSTOP, that is not undone by a timer's SIGCONT, and a shell does
 * not take it for a job that has stopped. The kernel lets them go when that child ends.
 */
#pragma once

#include "sandbox/jail/jail.h"

/* All zeros is no pause. */
struct pause {
    pid_t tracer;
    bool holds_any;
};

/*
 * Returns once nothing in the sandbox can run but its first process and `spared`, an id in the
 * sandbox or 0. Fails if that cannot be made sure of. The caller keeps new calls from starting.
 */
MUST_CHECK enum status pause_begin(const struct jail *sandbox, pid_t spared, struct pause *pause,
                                   struct error *error);

void pause_end(struct pause *pause);
