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

/* A shorter part of a secret is not looked for by itself. */
#define SCRUB_SHORTEST 6

/* All that is known of the spellings when a text is cut or thinned out. All zeros fits any text. */
struct scrub_shape {
    size_t shortest;
    bool lacks_closers; /* none has a quotation mark or a closing bracket */
    bool is_ascii;
};

/* All zeros knows no secret. */
struct scrubber {
    struct string_list spellings;
    struct scrub_index *index;
    size_t longest;
    struct scrub_shape shape;
};

void scrubber_release(struct scrubber *scrubber);
#define AUTO_SCRUBBER CLEANUP(scrubber_release)

static inline bool scrubber_is_empty(const struct scrubber *scrubber)
{
    return scrubber->index == NULL;
}

/* For a header's value. The credential in it counts by itself too. */
MUST_CHECK enum status scrubber_add(struct scrubber *scrubber, const char *secret,
                                    struct error *error);

/*
 * For a value that code holds, and so need not guess. Each line of a key in it counts by itself
 * too, and so do the password of a URL or a connection string, and the key in a web address.
 */
MUST_CHECK enum status scrubber_add_held(struct scrubber *scrubber, const char *value,
                                         struct error *error);

/* Whether it is unlikely to stand in a text by chance. */
bool scrub_is_distinct(struct slice value);

/* How far a text must go on past a cut, for a secret that straddles it to be recognised. */
size_t scrubber_margin(const struct scrubber *scrubber);

/*
 * Appends the first `kept` bytes of the text, with SCRUB_MARK for each secret: as it is, in base64
 * or hex, in any case, wrapped, in UTF-16 or UTF-32, and under two layers of URL, JSON, shell or
 * HTML escapes.
 */
MUST_CHECK enum status scrub(const struct scrubber *scrubber, struct slice text, size_t kept,
                             struct buffer *out, struct error *error);

/* The same, for all but the first `skipped` bytes. */
MUST_CHECK enum status scrub_from(const struct scrubber *scrubber, struct slice text,
                                  size_t skipped, struct buffer *out, struct error *error);

/* Whether scrub() would take anything out. */
MUST_CHECK enum status scrubber_finds(const struct scrubber *scrubber, struct slice text,
                                      bool *is_found, struct error *error);

/* The same for a part of a file, in flat memory. STATUS_CONFLICT if that ends early. */
MUST_CHECK enum status scrubber_finds_in_file(const struct scrubber *scrubber, int fd,
                                              int64_t offset, int64_t length, bool *is_found,
                                              struct error *error);

struct scrub_place {
    size_t offset;
    bool follows_mark;
};

/* Scrubs a text that comes in pieces. Begin with SCRUB_STREAM_OF(). */
struct scrub_stream {
    const struct scrubber *scrubber; /* borrowed */
    struct buffer tail;              /* the end of what has come */
    struct scrub_place given;        /* how much of that has been given out */
};

#define SCRUB_STREAM_OF(known) ((struct scrub_stream){(known), buffer_make(SIZE_MAX / 2), {0}})

void scrub_stream_release(struct scrub_stream *stream);
#define AUTO_SCRUB_STREAM CLEANUP(scrub_stream_release)

/*
 * Appends what can be given out so far: at most the piece and scrubber_margin() more, and each byte
 * of that can become a SCRUB_MARK. Nothing is held back at the end of an event, a line or a value
 * of JSON, except after a full line of wrapped base64 or hex. How much is held back never depends
 * on whether that is the start of a secret.
 */
MUST_CHECK enum status scrub_stream_write(struct scrub_stream *stream, struct slice piece,
                                          struct buffer *out, struct error *error);

/* Appends the rest. Not for a text that broke off, whose rest may be the start of a secret. */
MUST_CHECK enum status scrub_stream_end(struct scrub_stream *stream, struct buffer *out,
                                        struct error *error);
