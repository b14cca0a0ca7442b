/* What a profile's rules mean for connections, which know only a host and a port. Private. */
#pragma once

#include "policy/profile.h"

/* Fills `denied_hosts`, `denied_addresses` and `inspected_hosts`. */
MUST_CHECK enum status request_list_ruled_hosts(struct policy_profile *profile,
                                                struct error *error);
