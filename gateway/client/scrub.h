/*
 * Takes secrets out of what a server sent back.
 *
 * Only a whole secret, or the whole credential in it, is ever matched. Matching a part would let an
 * agent have its guesses echoed, and learn the secret a character at a time from what disappears.
 */
#pragma once

#include "base/buffer.h"
#include "base/list.h"

#define SCRUB_MARK "[redacted]"

/* All zeros knows no secret. */
struct scrubber {
    struct string_list spellings;
    size_t longest;
};

void scrubber_release(struct scrubber *scrubber);
#define AUTO_SCRUBBER CLEANUP(scrubber_release)

MUST_CHECK enum status scrubber_add(struct scrubber *scrubber, const char *secret,
                                    struct error *error);

/* How far a text must go on past a cut, for a secret that straddles it to be recognised. */
size_t scrubber_margin(const struct scrubber *scrubber);

/*
 * Appends the first `kept` bytes of the text, with SCRUB_MARK for each secret: as it is, in base64
 * or hex, in any case, wrapped, in UTF-16 or UTF-32, and under two layers of URL, JSON or HTML
 * escapes.
 */
MUST_CHECK enum status scrub(const struct scrubber *scrubber, struct slice text, size_t kept,
                             struct buffer *out, struct error *error);
