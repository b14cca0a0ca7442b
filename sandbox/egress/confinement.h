/*
 * What the proxy is left with. It parses an agent's bytes, so it is treated as if that agent could
 * take it over: it keeps the host's network and the resolver's files, and nothing else.
 */
#pragma once

#include "sandbox/confine/confine.h"
#include "sandbox/confine/seccomp.h"
#include "sandbox/egress/link/socket_source.h"

/* All of it is borrowed. */
struct egress_confinement {
    const struct seccomp_filters *filters;
    struct owner owner;
    pid_t parent;
    const int *kept_fds;
    size_t kept_fd_count;
    struct socket_source *sources[2]; /* to be started, each with its namespace kept; or NULL */
};

/*
 * The first step, for a fresh child of the supervisor that has the right to mount. It changes the
 * root of the calling thread, and of those that it starts later.
 */
MUST_CHECK enum status egress_confine_files(struct error *error);

/* The second, once the caller is the only thread. See confine_self() for failures. */
MUST_CHECK enum status egress_confine(const struct egress_confinement *wanted, struct error *error);
