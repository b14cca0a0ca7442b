/* How a request reached the gateway: from whom, through which proxies, and whether over TLS. */
#pragma once

#include "gateway/http/request.h"

/* Sets `request->remote`. */
MUST_CHECK enum status forwarded_identify(struct request *request, struct error *error);

/* Once the route is known: refuses plain HTTP that has crossed a network, but for probes. */
MUST_CHECK enum status forwarded_check(const struct request *request, struct error *error);
