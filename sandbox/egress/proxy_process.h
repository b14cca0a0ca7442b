/* The proxy's process, from its fork on, and what it tells its supervisor as it starts. */
#pragma once

#include "sandbox/egress/egress.h"
#include "sandbox/egress/record/host_log.h"
#include "sandbox/egress/trust/authority.h"

/* In memory that both have. It starts as zeros. */
struct proxy_board {
    atomic_int held;      /* questions that wait for people */
    atomic_bool was_used; /* a connection has been accepted */
    struct host_log host_log;
};

/* The first packet, with the sandbox's network namespace. */
struct proxy_greeting {
    struct error failure;
    struct authority_certificate certificate;
};

/*
 * The second. The proxy reads nothing of the agent's before, so both can be trusted. From then on
 * it echoes each byte, once it has accepted every connection that was made before.
 */
struct proxy_readiness {
    struct error failure; /* to confine itself */
    struct error lack;    /* why the proxy's port is the only way out, or empty */
};

struct proxy_start {
    const struct egress_plan *plan;
    pid_t parent;
    struct proxy_board *board;
    int control_fd;
    int stderr_fd;
    int line_fd; /* or -1 */
};

_Noreturn void proxy_process_main(const struct proxy_start *start);
