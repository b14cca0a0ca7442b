/* Reads a review file. It gives no byte that the logged entry does not vouch for. Any thread. */
#pragma once

#include "base/crypto.h"
#include "base/json.h"
#include "sandbox/review/format.h"

/* Where a review file is kept. `read` appends a range of it, or less where the file ends. */
struct review_source {
    enum status (*read)(void *context, int64_t offset, size_t length, struct buffer *out,
                        struct error *error);
    void *context;
};

/* For an open file. Borrows `*fd`. */
struct review_source review_source_of_file(int *fd);

/* One piece of one entry. All zeros is one that is not open. */
struct review_reader {
    struct review_source source;
    int64_t offset;
    int64_t length; /* of the content or patch */
    struct hash *hashes;
    struct buffer chunk; /* the last one that was read and checked */
    int64_t chunk_offset;
};

void review_reader_release(struct review_reader *reader);
#define AUTO_REVIEW_READER CLEANUP(review_reader_release)

/*
 * `entry` is one of the logged set's, from any of its lists; only its `review` and `path` are read.
 * STATUS_NOT_FOUND if it has no such piece, and STATUS_CORRUPT if the file was altered.
 */
MUST_CHECK enum status review_reader_open(struct review_source source, const json_t *entry,
                                          enum review_piece piece, struct review_reader *reader,
                                          struct error *error);

/*
 * Gives the piece's bytes from `offset` to the end of their chunk, which hold until the next call.
 * They are empty at the piece's end. STATUS_CORRUPT if they were altered.
 */
MUST_CHECK enum status review_read(struct review_reader *reader, int64_t offset,
                                   struct slice *bytes, struct error *error);

/* False for a path that `git apply` refuses, and for which it would refuse a whole patch. */
bool review_patch_can_carry(const char *path);
