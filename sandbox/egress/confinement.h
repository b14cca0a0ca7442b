/*
 * What the proxy is left with. It parses an agent's bytes, so it is treated as if that agent could
 * take it over: it keeps the host's network and the resolver's files, and nothing else.
 */
#pragma once

#include "sandbox/confine/confine.h"
#include "sandbox/confine/seccomp.h"

/* For a fresh child of `parent` that has the right to mount. See confine_self() for failures. */
MUST_CHECK enum status egress_confine(const struct seccomp_filters *filters, struct owner owner,
                                      pid_t parent, int listener_fd, struct error *error);
