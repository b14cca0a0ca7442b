/* What sandbox/ itself needs of the gateway's side, beyond sandbox.h. */
#pragma once

#include "sandbox/sandbox.h"

/* Starts the executor and proves nothing. */
MUST_CHECK enum status executor_new(const struct sandbox_options *options,
                                    struct sandbox_executor **executor, struct error *error);
