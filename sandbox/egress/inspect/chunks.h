/* Undoes the chunked coding of a request's body, as it comes. No I/O. */
#pragma once

#include "base/buffer.h"

#define CHUNKS_FRAMING_LIMIT (8 * KIB) /* between two pieces of data, or after the last */

enum chunks_stage {
    CHUNKS_SIZE = 0,
    CHUNKS_DATA,
    CHUNKS_DATA_END,
    CHUNKS_TRAILERS,
    CHUNKS_ENDED,
};

/* Begin with zeros. */
struct chunks {
    enum chunks_stage stage;
    uint64_t left;        /* of this chunk's data */
    size_t framing_bytes; /* since the last data */
};

/*
 * Takes from `input` up to the end of the next piece of data, which has at most `most` bytes. If
 * that is empty, the body has ended, or what is left of `input` is the start of a line and must be
 * given again with more. Extensions and trailers are dropped.
 */
MUST_CHECK enum status chunks_take(struct chunks *chunks, struct slice *input, size_t most,
                                   struct slice *data, struct error *error);
