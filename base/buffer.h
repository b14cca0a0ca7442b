/*
 * A growing byte buffer with a cap, wiped on release.
 *
 * The first append that fails marks the buffer, and later ones do nothing. So a caller appends
 * freely, then calls buffer_check() once before it uses the contents.
 */
#pragma once

#include <stdarg.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/slice.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

struct buffer {
    char *data; /* ends in NUL once anything was appended */
    size_t length;
    size_t capacity;
    size_t limit;
    enum status fault;
};

static inline struct buffer buffer_make(size_t limit_bytes)
{
    return (struct buffer){.limit = limit_bytes};
}

/* Leaves an empty buffer with the same limit. */
void buffer_release(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_release)

void buffer_append(struct buffer *buffer, struct slice bytes);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_byte(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list values) PRINTF_LIKE(2, 0);

/* Adds `length` bytes for the caller to fill, and one more for a NUL. NULL on failure. */
char *buffer_extend(struct buffer *buffer, size_t length);

/* Keeps at most the first `length` bytes. A failure stays marked. */
void buffer_truncate(struct buffer *buffer, size_t length);

/* Empties the buffer and forgets a failure, keeping its memory. */
void buffer_reset(struct buffer *buffer);

/* STATUS_TOO_LARGE or STATUS_NO_MEMORY if any append failed. */
MUST_CHECK enum status buffer_check(const struct buffer *buffer, struct error *error);

/* Checks, then moves the contents into a string for the caller to free. */
MUST_CHECK enum status buffer_take(struct buffer *buffer, char **text, struct error *error);

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_make(buffer->data, buffer->length);
}

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data == NULL ? "" : buffer->data;
}
