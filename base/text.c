#include "base/text.h"

#include <ctype.h>

#define LONGEST_COMPARED_WORD 64

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

size_t text_decode(struct slice text, uint32_t *code_point)
{
    static const uint32_t smallest_of_width[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.length == 0) {
        return 0;
    }
    uint32_t value = (unsigned char)text.data[0];
    if (value < 0x80) {
        *code_point = value;
        return 1;
    }
    size_t width = value >= 0xF0 ? 4 : value >= 0xE0 ? 3 : 2;
    if (value < 0xC2 || value > 0xF4 || text.length < width) {
        return 0;
    }
    value &= 0x7FU >> width;
    for (size_t at = 1; at < width; at++) {
        if (!is_continuation(text.data[at])) {
            return 0;
        }
        value = value << 6 | ((unsigned char)text.data[at] & 0x3FU);
    }
    bool is_surrogate = value >= 0xD800 && value <= 0xDFFF;
    if (value < smallest_of_width[width] || value > 0x10FFFF || is_surrogate) {
        return 0;
    }
    *code_point = value;
    return width;
}

bool text_is_valid(struct slice text)
{
    for (size_t at = 0, width = 0; at < text.length; at += width) {
        uint32_t code_point = (unsigned char)text.data[at];
        width = code_point < 0x80 ? 1 : text_decode(slice_from(text, at), &code_point);
        if (width == 0 || code_point == 0) {
            return false;
        }
    }
    return true;
}

size_t text_length(struct slice text)
{
    size_t characters = 0;
    for (size_t at = 0; at < text.length; at++) {
        characters += ((unsigned char)text.data[at] & 0xC0) != 0x80;
    }
    return characters;
}

struct slice text_prefix(struct slice text, size_t length)
{
    while (length > 0 && length < text.length && is_continuation(text.data[length])) {
        length--;
    }
    return slice_upto(text, length);
}

struct slice text_take_line(struct slice *lines)
{
    const char *end = lines->length == 0 ? NULL : memchr(lines->data, '\n', lines->length);
    struct slice line = end == NULL ? *lines : slice_upto(*lines, (size_t)(end + 1 - lines->data));
    *lines = slice_from(*lines, line.length);
    return line;
}

void text_append_mended(struct buffer *out, struct slice bytes)
{
    size_t good = 0;
    while (good < bytes.length) {
        uint32_t code_point = 0;
        size_t width = text_decode(slice_from(bytes, good), &code_point);
        good += width;
        if (width == 0) {
            buffer_append(out, slice_upto(bytes, good));
            buffer_append_text(out, "\xEF\xBF\xBD");
            bytes = slice_from(bytes, good + 1);
            good = 0;
        }
    }
    buffer_append(out, bytes);
}

bool text_is_name(struct slice text, size_t longest, const char *others)
{
    for (size_t at = 0; at < text.length; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte == 0 || byte >= 0x80 || (!isalnum(byte) && strchr(others, byte) == NULL)) {
            return false;
        }
    }
    return text.length > 0 && text.length <= longest;
}

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(struct slice from, struct slice to)
{
    size_t rows[3][LONGEST_COMPARED_WORD + 1] = {0};
    for (size_t row = 0; row <= from.length; row++) {
        size_t *current = rows[row % 3];
        const size_t *above = rows[(row + 2) % 3];
        const size_t *two_above = rows[(row + 1) % 3];
        for (size_t column = 0; column <= to.length; column++) {
            if (row == 0 || column == 0) {
                current[column] = row + column;
                continue;
            }
            size_t cost = same_letter(from.data[row - 1], to.data[column - 1]) ? 0 : 1;
            size_t best = smaller(above[column], current[column - 1]) + 1;
            best = smaller(best, above[column - 1] + cost);
            if (row > 1 && column > 1 && same_letter(from.data[row - 1], to.data[column - 2]) &&
                same_letter(from.data[row - 2], to.data[column - 1])) {
                best = smaller(best, two_above[column - 2] + 1);
            }
            current[column] = best;
        }
    }
    return rows[from.length % 3][to.length];
}

const char *text_likely_word(struct slice typed, const char *const *words, size_t count)
{
    const char *best = NULL;
    size_t best_distance = typed.length / 3 + 2;
    for (size_t at = 0; at < count && typed.length <= LONGEST_COMPARED_WORD; at++) {
        struct slice word = slice_of(words[at]);
        if (word.length == 0 || word.length > LONGEST_COMPARED_WORD) {
            continue;
        }
        size_t distance = edit_distance(typed, word);
        if (distance < best_distance && distance < word.length) {
            best = words[at];
            best_distance = distance;
        }
    }
    return best;
}

int text_index_of(struct slice text, const char *const *words, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (words[at] != NULL && slice_is(text, words[at])) {
            return (int)at;
        }
    }
    return -1;
}
