/* What a service loses of the host's file system: the hidden paths, the devices and /proc. */
#pragma once

#include "base/list.h"

/* For the first process of new user, mount and process namespaces. */
MUST_CHECK enum status mounts_restrict(const struct string_list *hidden, struct error *error);
