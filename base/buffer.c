#include "base/buffer.h"

#include <stdio.h>

#define FIRST_CAPACITY 768

static void wipe_and_free(char *data, size_t length)
{
    if (data != NULL) {
        explicit_bzero(data, length);
        free(data);
    }
}

void buffer_release(struct buffer *buffer)
{
    wipe_and_free(buffer->data, buffer->length);
    *buffer = buffer_make(buffer->limit);
}

/* Not realloc, which would leave the old contents behind unwiped. */
__attribute__((noinline)) static bool grow(struct buffer *buffer, size_t needed)
{
    size_t capacity = buffer->capacity == 0 ? FIRST_CAPACITY : 2 * buffer->capacity;
    if (capacity < needed) {
        capacity = needed;
    }
    char *data = malloc(capacity);
    if (data == NULL) {
        return false;
    }
    slice_copy_into(buffer_slice(buffer), data, capacity);
    wipe_and_free(buffer->data, buffer->length);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

inline char *buffer_extend(struct buffer *buffer, size_t length)
{
    if (buffer->fault != STATUS_OK) {
        return NULL;
    }
    if (length > buffer->limit - buffer->length) {
        buffer->fault = STATUS_TOO_LARGE;
        return NULL;
    }
    size_t needed = buffer->length + length + 1;
    if ((buffer->data == NULL || needed > buffer->capacity) && !grow(buffer, needed)) {
        buffer->fault = STATUS_NO_MEMORY;
        return NULL;
    }
    char *room = buffer->data + buffer->length;
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
    return room;
}

void buffer_append(struct buffer *buffer, struct slice bytes)
{
    char *room = buffer_extend(buffer, bytes.length);
    if (room != NULL && bytes.length > 0) {
        memcpy(room, bytes.data, bytes.length);
    }
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, slice_of(text));
}

void buffer_append_byte(struct buffer *buffer, char byte)
{
    char *room = buffer_extend(buffer, 1);
    if (room != NULL) {
        *room = byte;
    }
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list values)
{
    va_list measured;
    va_copy(measured, values);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length < 0) {
        buffer->fault = STATUS_TOO_LARGE;
        return;
    }
    char *room = buffer_extend(buffer, (size_t)length);
    if (room != NULL) {
        vsnprintf(room, (size_t)length + 1, format, values);
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    buffer_vprintf(buffer, format, values);
    va_end(values);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        explicit_bzero(buffer->data + length, buffer->length - length);
        buffer->length = length;
    }
}

void buffer_reset(struct buffer *buffer)
{
    buffer_truncate(buffer, 0);
    buffer->fault = STATUS_OK;
}

enum status buffer_check(const struct buffer *buffer, struct error *error)
{
    if (buffer->fault == STATUS_TOO_LARGE) {
        return fail(error, STATUS_TOO_LARGE, "larger than the limit of %zu bytes", buffer->limit);
    }
    return buffer->fault == STATUS_OK ? STATUS_OK : fail_memory(error);
}

enum status buffer_take(struct buffer *buffer, char **text, struct error *error)
{
    buffer_extend(buffer, 0);
    TRY(buffer_check(buffer, error));
    *text = buffer->data;
    *buffer = buffer_make(buffer->limit);
    return STATUS_OK;
}
