/*
 * Reads server-sent events as the HTML standard defines them, however the stream is cut into
 * chunks. It gives each event's data, and passes over the fields `event`, `id` and `retry`.
 */
#pragma once

#include "base/buffer.h"

struct sse_reader {
    size_t line_count; /* comments and empty lines too */

    /* Private. */
    struct buffer line;
    struct buffer data;
    bool has_data;
    bool is_after_cr;
};

/* The limit is that of an event's data. No line may be much longer either. */
struct sse_reader sse_reader_make(size_t limit_bytes);
void sse_reader_release(struct sse_reader *reader);
#define AUTO_SSE_READER CLEANUP(sse_reader_release)

/*
 * Takes bytes off `rest`. True if they end an event, whose data lasts until the next call. False
 * once `rest` is used up, or the reader has failed.
 */
bool sse_next(struct sse_reader *reader, struct slice *rest, struct slice *data);

/* STATUS_TOO_LARGE or STATUS_NO_MEMORY once the reader has failed, which is for good. */
enum status sse_fault(const struct sse_reader *reader);
