/* Hex and base64. Decoding is strict: each value has one spelling. */
#pragma once

#include "base/buffer.h"

/* Writes 2 * length lowercase digits and a NUL. */
void hex_encode(struct slice bytes, char *digits);

/* True if `digits` is exactly `size` bytes in lowercase hex. */
MUST_CHECK bool hex_decode(struct slice digits, void *bytes, size_t size);

enum base64_alphabet {
    BASE64_STANDARD, /* + and /, padded */
    BASE64_URL,      /* - and _, not padded */
};

void base64_append(struct buffer *out, struct slice bytes, enum base64_alphabet alphabet);

/* Appends the decoded bytes. STATUS_MALFORMED if the text is not what base64_append() writes. */
MUST_CHECK enum status base64_decode(struct slice text, enum base64_alphabet alphabet,
                                     struct buffer *out, struct error *error);

/* True if the text is exactly `size` bytes in standard base64. */
MUST_CHECK bool base64_decode_exactly(struct slice text, void *bytes, size_t size);
