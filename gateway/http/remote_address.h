/* Who is at the other end of a request, and what their address entitles them to. All pure. */
#pragma once

#include "gateway/config/networks.h"

struct remote_address {
    struct host_address address; /* the client's, as far as trusted proxies vouch for it */
    bool is_proxied;             /* the connection is a trusted proxy's */
    bool is_https;               /* to the gateway, or to such a proxy */
};

/* Whom the trusted proxy at `connected` speaks for, by all of its X-Forwarded-For. */
struct host_address remote_address_behind(const struct networks *proxies,
                                          const struct host_address *connected,
                                          struct slice forwarded_for);

/* Whether its request has crossed a network unencrypted, and no trusted proxy brought it. */
bool remote_address_is_exposed(const struct remote_address *remote);

/* Whether a gateway may listen on this address. */
MUST_CHECK enum status remote_address_check_listening(const char *address, bool has_tls,
                                                      const struct networks *proxies,
                                                      struct error *error);
