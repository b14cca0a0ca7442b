/* Patterns that load, but not as their author most likely meant them. Private to policy/. */
#pragma once

#include "policy/profile.h"

/* STATUS_INVALID at the first such pattern in a profile's own mapping, naming the cause. */
MUST_CHECK enum status spelling_check(const struct yaml_node *profile, struct error *error);
