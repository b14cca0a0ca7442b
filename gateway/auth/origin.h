/* The gateway as a browser sees it. */
#pragma once

#include "base/host.h"

struct origin {
    char text[sizeof "https://[]:65535" + HOST_LONGEST_NAME];
};

struct site {
    struct origin origin; /* of public_url; empty without one */
    bool is_https;

    /* Both empty where browsers would offer no passkeys. */
    struct origin passkey_origin;
    char rp_id[HOST_LONGEST_NAME + 1];
};

/* `public_url` may be NULL. The next two say how the gateway listens. */
MUST_CHECK enum status origin_describe_site(const char *public_url, bool has_tls, uint16_t port,
                                            struct site *site, struct error *error);

/* Whether a request with these Origin and Host headers comes from one of the site's own pages. */
bool origin_is_of_site(const struct site *site, struct slice origin, bool is_https,
                       struct slice host);
