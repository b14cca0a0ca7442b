/* Where a profile may connect to. The proxy and http_request ask for each name and address. */
#pragma once

#include "base/host.h"
#include "sandbox/sandbox.h"

/* The lists are borrowed. */
struct egress_rules {
    struct sandbox_network network;
    uint16_t gateway_port;
};

/* Whether `network` lacks the host. If it is permitted even so, a person must open it first. */
bool egress_is_unlisted(const struct egress_rules *rules, const struct host *host, uint16_t port);

bool egress_is_inspected(const struct egress_rules *rules, const struct host *host, uint16_t port);

/* Comes before resolving, since a query would carry the name out. STATUS_FORBIDDEN if not. */
MUST_CHECK enum status egress_permit_host(const struct egress_rules *rules, const struct host *host,
                                          uint16_t port, struct error *error);

/* For the very address that is about to be connected to. STATUS_FORBIDDEN if not. */
MUST_CHECK enum status egress_permit_address(const struct egress_rules *rules,
                                             const struct host *host, uint16_t port,
                                             const struct sockaddr *address, struct error *error);
