/*
 * A set's review file: the old content, the new content and the patch of each entry, whole.
 *
 * It starts with REVIEW_FIRST_LINE. Pieces and records follow in any order, and entries with the
 * same content share a piece. An entry's record has a `struct review_span` for each of its three
 * pieces, and then the SHA-256 of each REVIEW_CHUNK_BYTES of the first, the second and the third.
 *
 * The entry's `review` member is "OFFSET:sha256:HEX", the place and the hash of its record. So the
 * logged entry fixes every byte, and any range can be checked without reading the rest.
 */
#pragma once

#include "base/buffer.h"

#define REVIEW_FIRST_LINE "assent review 1\n"
#define REVIEW_MEMBER "review"
#define REVIEW_CHUNK_BYTES ((int64_t)(256 * KIB))
#define REVIEW_LIMIT ((int64_t)(32768 * MIB))

enum review_piece {
    REVIEW_OLD, /* for an entry with `renamed_from`, its twin's */
    REVIEW_NEW,
    REVIEW_PATCH,
    REVIEW_PIECE_COUNT,
};

/* Big endian. An offset of 0: the entry has no such piece. */
struct review_span {
    uint64_t offset;
    uint64_t length;
};

static inline size_t review_chunk_count(int64_t length)
{
    return (size_t)((length + REVIEW_CHUNK_BYTES - 1) / REVIEW_CHUNK_BYTES);
}
