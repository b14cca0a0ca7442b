/* Borrowed bytes. A slice owns nothing and need not end in NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const char *data;
    size_t length;
};

/* For printf's "%.*s". */
#define SLICE_PRINT(slice) (int)(slice).length, (slice).data

static inline struct slice slice_make(const void *data, size_t length)
{
    return (struct slice){data == NULL ? "" : data, length};
}

/* NULL gives the empty slice. */
static inline struct slice slice_of(const char *text)
{
    return slice_make(text, text == NULL ? 0 : strlen(text));
}

/* What follows the first `offset` bytes; empty if there are no more. */
static inline struct slice slice_from(struct slice slice, size_t offset)
{
    size_t skipped = offset < slice.length ? offset : slice.length;
    return skipped == 0 ? slice : slice_make(slice.data + skipped, slice.length - skipped);
}

/* At most the first `length` bytes. */
static inline struct slice slice_upto(struct slice slice, size_t length)
{
    return slice_make(slice.data, length < slice.length ? length : slice.length);
}

static inline bool slice_equal(struct slice left, struct slice right)
{
    return left.length == right.length &&
           (left.length == 0 || memcmp(left.data, right.data, left.length) == 0);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

bool slice_starts_with(struct slice slice, const char *prefix);
bool slice_ends_with(struct slice slice, const char *suffix);

/* Without ASCII white space at either end. */
struct slice slice_trim(struct slice slice);

/*
 * Moves what stands before the first separator into `head`, and leaves what follows it in `rest`.
 * Without a separator, moves everything and returns false.
 */
bool slice_cut(struct slice *rest, char separator, struct slice *head);

/* Reads plain decimal digits and nothing else. False if there are none, or past `maximum`. */
bool slice_to_unsigned(struct slice digits, uint64_t maximum, uint64_t *number);

/* A NUL-terminated copy to free, or NULL without memory. */
char *slice_copy(struct slice slice);

/* Copies into a fixed array, with a NUL. False, and an empty string, if it does not fit. */
bool slice_copy_into(struct slice slice, char *array, size_t size);

/* A place below `count`, for a hash table. Not proof against bytes that are chosen to collide. */
size_t slice_spread(struct slice slice, size_t count);
