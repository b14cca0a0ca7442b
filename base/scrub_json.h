/* Takes secrets out of JSON. */
#pragma once

#include "base/json.h"
#include "base/scrub.h"

/*
 * For a document whose shape is ours: changes each text in place. `value` may be NULL. Keys and
 * numbers stay, and so does a member named ..._base64, which is to be scrubbed before it is
 * encoded.
 */
MUST_CHECK enum status scrub_json_texts(const struct scrubber *scrubber, json_t *value,
                                        struct error *error);

/* For somebody else's: a copy with none in its keys, texts or numbers. STATUS_TOO_LARGE past
 * JSON_DEPTH_LIMIT. */
MUST_CHECK enum status scrub_json_copy(const struct scrubber *scrubber, const json_t *value,
                                       json_t **copy, struct error *error);
