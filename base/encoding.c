#include "base/encoding.h"

#include <limits.h>

static const char HEX_DIGITS[] = "0123456789abcdef";

/* OpenSSL's codec has no URL alphabet, and accepts several spellings of one value. */
static const char *const BASE64_DIGITS[] = {
    [BASE64_STANDARD] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    [BASE64_URL] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
};

static int digit_value(const char *digits, char digit)
{
    const char *found = digit == '\0' ? NULL : strchr(digits, digit);
    return found == NULL ? -1 : (int)(found - digits);
}

/* From a table, since random digits defeat a processor's guesses. */
static int hex_value(char digit)
{
    static const unsigned char plus_one[UCHAR_MAX + 1] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16};
    return plus_one[(unsigned char)digit] - 1;
}

void hex_encode(struct slice bytes, char *digits)
{
    for (size_t at = 0; at < bytes.length; at++) {
        unsigned char byte = (unsigned char)bytes.data[at];
        digits[2 * at] = HEX_DIGITS[byte >> 4];
        digits[2 * at + 1] = HEX_DIGITS[byte & 0x0F];
    }
    digits[2 * bytes.length] = '\0';
}

bool hex_decode(struct slice digits, void *bytes, size_t size)
{
    if (digits.length != 2 * size) {
        return false;
    }
    for (size_t at = 0; at < size; at++) {
        int high = hex_value(digits.data[2 * at]);
        int low = hex_value(digits.data[2 * at + 1]);
        if (high < 0 || low < 0) {
            return false;
        }
        ((unsigned char *)bytes)[at] = (unsigned char)(high << 4 | low);
    }
    return true;
}

void base64_append(struct buffer *out, struct slice bytes, enum base64_alphabet alphabet)
{
    const char *digits = BASE64_DIGITS[alphabet];
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t at = 0; at < bytes.length; at++) {
        bits = (bits & 0xFF) << 8 | (unsigned char)bytes.data[at];
        for (bit_count += 8; bit_count >= 6; bit_count -= 6) {
            buffer_append_byte(out, digits[bits >> (bit_count - 6) & 0x3F]);
        }
    }
    if (bit_count > 0) {
        buffer_append_byte(out, digits[bits << (6 - bit_count) & 0x3F]);
        if (alphabet == BASE64_STANDARD) {
            buffer_append_text(out, bit_count == 2 ? "==" : "=");
        }
    }
}

enum status base64_decode(struct slice text, enum base64_alphabet alphabet, struct buffer *out,
                          struct error *error)
{
    if (alphabet == BASE64_STANDARD) {
        if (text.length % 4 != 0) {
            return fail(error, STATUS_MALFORMED, "not base64: the length is no multiple of 4");
        }
        for (int padding = 0; padding < 2 && slice_ends_with(text, "="); padding++) {
            text.length--;
        }
    }
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t at = 0; at < text.length; at++) {
        int value = digit_value(BASE64_DIGITS[alphabet], text.data[at]);
        if (value < 0) {
            return fail(error, STATUS_MALFORMED, "not base64: wrong character at offset %zu", at);
        }
        bits = (bits & 0xFF) << 6 | (uint32_t)value;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_append_byte(out, (char)(bits >> bit_count & 0xFF));
        }
    }
    if (bit_count == 6 || (bits & ((1U << bit_count) - 1)) != 0) {
        return fail(error, STATUS_MALFORMED, "not base64: bits are left over at the end");
    }
    return buffer_check(out, error);
}

bool base64_decode_exactly(struct slice text, void *bytes, size_t size)
{
    struct error ignored;
    AUTO_BUFFER struct buffer decoded = buffer_make(size);
    if (base64_decode(text, BASE64_STANDARD, &decoded, &ignored) != STATUS_OK ||
        decoded.length != size) {
        return false;
    }
    memcpy(bytes, buffer_text(&decoded), size);
    return true;
}
