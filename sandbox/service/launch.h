/* What the gateway and a service's launcher agree on. */
#pragma once

#include "sandbox/service.h"

/* The plan comes over this descriptor. The answer is {}, or has the `cause` of a failure. */
#define LAUNCH_CONTROL_FD 3
#define LAUNCH_MESSAGE_LIMIT (4 * MIB)

/* Of a status from wait(). */
int launch_exit_code(int status);
