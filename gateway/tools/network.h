/* Where a profile's tools may connect to. */
#pragma once

#include "policy/policy.h"
#include "sandbox/sandbox.h"

/* Borrows from the profile. */
struct sandbox_network tool_network_of(const struct policy_profile *profile);
