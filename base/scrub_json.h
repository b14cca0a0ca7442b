/* Takes secrets out of a document whose shape is ours, and whose texts are not. */
#pragma once

#include "base/json.h"
#include "base/scrub.h"

/*
 * Changes each text in place. `value` may be NULL. Keys and numbers stay, and so does a member
 * named ..._base64, which is to be scrubbed before it is encoded.
 */
MUST_CHECK enum status scrub_json(const struct scrubber *scrubber, json_t *value,
                                  struct error *error);
