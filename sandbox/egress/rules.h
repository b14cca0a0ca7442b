/* Where a profile may connect to. The proxy and http_request ask for each name and address. */
#pragma once

#include "base/host.h"

/* The lists are borrowed. */
struct egress_rules {
    bool any;
    struct string_list hosts;
    struct string_list denied_hosts;
    uint16_t gateway_port;
};

/* "example.org:443" or "[::1]:8080". */
struct egress_label {
    char text[HOST_LONGEST_NAME + sizeof "[]:65535"];
};

struct egress_label egress_label_of(const struct host *host, uint16_t port);

/* Comes before resolving, since a query would carry the name out. STATUS_FORBIDDEN if not. */
MUST_CHECK enum status egress_permit_host(const struct egress_rules *rules, const struct host *host,
                                          uint16_t port, struct error *error);

/* For the very address that is about to be connected to. STATUS_FORBIDDEN if not. */
MUST_CHECK enum status egress_permit_address(const struct egress_rules *rules,
                                             const struct host *host, uint16_t port,
                                             const struct sockaddr *address, struct error *error);
