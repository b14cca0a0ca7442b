/* Makes what a server sent fit for agents and for the log. */
#pragma once

#include "base/json.h"
#include "base/scrub.h"

/* A copy without secrets, in keys or values. STATUS_TOO_LARGE past JSON_DEPTH_LIMIT. */
MUST_CHECK enum status sanitize_json(const struct scrubber *scrubber, const json_t *value,
                                     json_t **copy, struct error *error);

/* Sets the message to the start of a server's own words, without secrets. */
void sanitize_quote(const struct scrubber *scrubber, struct slice words, struct error *quoted);
