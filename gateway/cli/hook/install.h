/* Adds the hook to a harness's settings. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "gateway/cli/hook/harness.h"

/*
 * Keeps all else that the file holds, and replaces an earlier hook of Assent's. The file is
 * replaced whole or not at all, and is not touched if it has this very hook.
 */
MUST_CHECK enum status hook_install(const struct harness *harness, const char *path,
                                    int64_t wait_seconds, struct error *error);
