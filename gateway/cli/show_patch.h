/* `assent show --patch`. */
#pragma once

#include "gateway/cli/show_fetch.h"

/* The set's own files as git applies them. The bytes are raw, unless stdout is a terminal. */
MUST_CHECK enum status show_patch(const struct showing *showing, const json_t *action,
                                  struct error *error);
