/* Puts one tool call's actions to the gateway. The call may go ahead only if they all may. */
#pragma once

#include "base/json.h"

/*
 * Submits each of `requests`, waits for people up to `until_ms` on the steady clock, and claims the
 * actions. STATUS_OK alone permits the call. `advice` gets what the model should know besides the
 * error, and is too long for one.
 */
MUST_CHECK enum status hook_consult(const json_t *requests, int64_t until_ms, struct buffer *advice,
                                    struct error *error);
