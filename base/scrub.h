/*
 * Takes secrets out of text, whole or as it streams.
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

/* Scrubs a text that comes in pieces. Begin with SCRUB_STREAM_OF(). */
struct scrub_stream {
    const struct scrubber *scrubber; /* borrowed */
    struct buffer tail;              /* the end of what has come */
    size_t given;                    /* how much of that has been given out */
};

#define SCRUB_STREAM_OF(known) ((struct scrub_stream){(known), buffer_make(SIZE_MAX / 2), 0})

void scrub_stream_release(struct scrub_stream *stream);
#define AUTO_SCRUB_STREAM CLEANUP(scrub_stream_release)

/*
 * Appends what can be given out so far: at most the piece and scrubber_margin() more, and each byte
 * of that can become a SCRUB_MARK. Nothing is held back at the end of an event or a line.
 */
MUST_CHECK enum status scrub_stream_write(struct scrub_stream *stream, struct slice piece,
                                          struct buffer *out, struct error *error);

/* Appends the rest. Not for a text that broke off, whose rest may be the start of a secret. */
MUST_CHECK enum status scrub_stream_end(struct scrub_stream *stream, struct buffer *out,
                                        struct error *error);
