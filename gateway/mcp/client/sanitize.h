/* Makes what a server sent fit for agents and for the log. */
#pragma once

#include "base/json.h"
#include "gateway/client/scrub.h"

/* What becomes of a whole number beyond JSON_LARGEST_INTEGER, which the log cannot hold. */
enum sanitize_kind {
    SANITIZE_RESULT,  /* its digits, as a string */
    SANITIZE_SCHEMAS, /* the largest that it can: no argument may be larger anyway */
};

/* A copy without secrets, in keys or values. STATUS_TOO_LARGE past JSON_DEPTH_LIMIT. */
MUST_CHECK enum status sanitize_json(const struct scrubber *scrubber, enum sanitize_kind kind,
                                     const json_t *value, json_t **copy, struct error *error);

/* Sets the message to the start of a server's own words, without secrets. */
void sanitize_quote(const struct scrubber *scrubber, struct slice words, struct error *quoted);
