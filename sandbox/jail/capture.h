/* A run's stdout and stderr: kept up to a limit, and drained past it in flat memory. */
#pragma once

#include "base/json.h"
#include "base/scrub.h"

/* Both buffers go on past what is reported, so that a secret is recognised where it is cut. */
struct capture {
    const struct scrubber *scrubber; /* borrowed */
    size_t limit_bytes;
    size_t total_bytes;
    struct buffer kept;
    struct buffer tail; /* the last bytes, kept or not */
};

struct capture capture_make(size_t limit_bytes, const struct scrubber *scrubber);
void capture_release(struct capture *capture);

/* Reads once from the pipe, which it closes at its end. */
void capture_read(struct capture *capture, int *fd);

/* The last few KB, not scrubbed. */
struct slice capture_tail(const struct capture *capture);
bool capture_tail_has(const struct capture *capture, const char *words);

/*
 * Puts `stdout`, `stderr` and `truncated` in the result. The two share one limit, and each is sure
 * of half, so that a flood on one does not cost the traceback on the other. A stream that
 * is cut also gets its `_tail` and its `_bytes`.
 */
MUST_CHECK enum status capture_report(const struct capture *out, const struct capture *err,
                                      json_t *result, struct error *error);
