#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Messages quote what callers sent, and end up in JSON. */
static void mend_encoding(char *message)
{
    struct slice rest = slice_of(message);
    while (rest.length > 0) {
        uint32_t code_point = 0;
        size_t width = text_decode(rest, &code_point);
        if (width == 0) {
            message[rest.data - message] = '?';
            width = 1;
        }
        rest = slice_from(rest, width);
    }
}

PRINTF_LIKE(3, 0)
static void compose(struct error *error, const char *cause, const char *format, va_list values)
{
    struct error composed = {0};
    const size_t size = sizeof composed.message;
    int written = vsnprintf(composed.message, size, format, values);
    size_t length = written < 0 ? 0 : (size_t)written;
    if (cause[0] != '\0' && length < size) {
        length += (size_t)snprintf(composed.message + length, size - length, ": %s", cause);
    }
    if (length >= size) {
        memcpy(composed.message + size - sizeof "...", "...", sizeof "...");
    }
    mend_encoding(composed.message);
    *error = composed;
}

void error_set(struct error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    compose(error, "", format, values);
    va_end(values);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int saved = errno;
    char cause[128];
    va_list values;
    va_start(values, format);
    compose(error, strerror_r(saved, cause, sizeof cause), format, values);
    va_end(values);
    errno = saved;
}

void error_prefix(struct error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    compose(error, error->message, format, values);
    va_end(values);
}
