/* Lets a rule on `json` or `form` read a request that code has made. Private to policy/. */
#pragma once

#include "base/json.h"

/*
 * Gives the arguments with `json` or `form` beside `body`, where the Content-Type names one of the
 * two and the body can be read as that in only one way.
 */
MUST_CHECK enum status request_decode_body(json_t *args, json_t **decoded, struct error *error);
