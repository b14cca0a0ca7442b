#include "base/slice.h"

#include <stdlib.h>

bool slice_starts_with(struct slice slice, const char *prefix)
{
    return slice_is(slice_upto(slice, strlen(prefix)), prefix);
}

bool slice_ends_with(struct slice slice, const char *suffix)
{
    size_t length = strlen(suffix);
    return slice.length >= length && slice_is(slice_from(slice, slice.length - length), suffix);
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct slice slice_trim(struct slice slice)
{
    while (slice.length > 0 && is_space(slice.data[0])) {
        slice = slice_from(slice, 1);
    }
    while (slice.length > 0 && is_space(slice.data[slice.length - 1])) {
        slice.length--;
    }
    return slice;
}

bool slice_cut(struct slice *rest, char separator, struct slice *head)
{
    const char *found = rest->length == 0 ? NULL : memchr(rest->data, separator, rest->length);
    size_t length = found == NULL ? rest->length : (size_t)(found - rest->data);
    *head = slice_upto(*rest, length);
    *rest = slice_from(*rest, length + 1);
    return found != NULL;
}

bool slice_to_unsigned(struct slice digits, uint64_t maximum, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t at = 0; at < digits.length; at++) {
        char digit = digits.data[at];
        if (digit < '0' || digit > '9' || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit - '0', &value)) {
            return false;
        }
    }
    if (digits.length == 0 || value > maximum) {
        return false;
    }
    *number = value;
    return true;
}

char *slice_copy(struct slice slice)
{
    char *copy = malloc(slice.length + 1);
    if (copy != NULL) {
        slice_copy_into(slice, copy, slice.length + 1);
    }
    return copy;
}

bool slice_copy_into(struct slice slice, char *array, size_t size)
{
    if (slice.length >= size) {
        array[0] = '\0';
        return false;
    }
    if (slice.length > 0) {
        memcpy(array, slice.data, slice.length);
    }
    array[slice.length] = '\0';
    return true;
}

size_t slice_spread(struct slice slice, size_t count)
{
    size_t hash = 0;
    for (size_t at = 0; at < slice.length; at++) {
        hash = hash * 31 + (unsigned char)slice.data[at];
    }
    return hash % count;
}
