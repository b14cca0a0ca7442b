/* A text with the variety of its spelling taken out. Private to the scrubber. */
#pragma once

#include "base/scrub.h"

#define SCRUB_BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_-"

/* Whether it ends a value in JSON or XML, and is no part of an escape. For a byte or a vector. */
#define IS_CLOSER(byte) (((byte) == '"') | ((byte) == '}') | ((byte) == ']') | ((byte) == '>'))

struct reading {
    char *storage;
    size_t size;       /* of what is to be wiped there */
    char *text;        /* within that; holds no NUL, and ends in sixteen */
    uint32_t *origins; /* where in the original each character starts, and the end; or NULL */
    size_t length;

    /* A bit for each stretch of the text in which the last layer had an escape. At first, all. */
    uint64_t changed;
    unsigned stretch_bits; /* a stretch has 2 to this power characters */
};

void scrub_reading_release(struct reading *reading);
#define AUTO_READING CLEANUP(scrub_reading_release)

/*
 * Has one letter for both cases, both base64 alphabets and both spellings of a space. Leaves out
 * line breaks and NULs, and the stretches in which no spelling of this shape can lie.
 */
MUST_CHECK enum status scrub_reading_make(struct slice text, struct scrub_shape shape,
                                          bool with_origins, struct reading *reading,
                                          struct error *error);

/* Takes off one layer of URL, JSON, shell and HTML escapes. False if there were none, or two layers
 * are off. */
bool scrub_reading_unescape(struct reading *reading);

/*
 * Moves `*end` on to the next place where a spelling ends, and gives the length of the longest one
 * that does; or 0. It may pass over one that the layer before had too.
 */
size_t scrub_reading_search(const struct scrubber *scrubber, const struct reading *reading,
                            size_t *end);

/* Makes the scrubber's index and shape anew, for the spellings that it has now. */
MUST_CHECK enum status scrub_index_make(struct scrubber *scrubber, struct error *error);
