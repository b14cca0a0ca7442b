/* What leads the programs in a sandbox to its network. For any process. */
#pragma once

#include "sandbox/egress/link/addresses.h"
#include "sandbox/sandbox.h"

/* Whether a sandbox with these rules has a network, and so a proxy. */
bool egress_is_needed(const struct sandbox_network *network);

/* The sandbox's /etc/resolv.conf. */
#define EGRESS_RESOLVER_SETTINGS "nameserver " LINK_RESOLVER "\n"

/*
 * Adds the NAME=VALUE lines for the proxy's port and the CA certificates; the profile's `env`
 * should win over them. The sandbox must see /etc/ssl/certs.
 */
MUST_CHECK enum status egress_environment(const struct sandbox_job *job, const char *host_name,
                                          struct string_list *variables, struct error *error);
