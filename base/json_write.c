/* Writes JSON. jansson's own writer differs from RFC 8785 in numbers, escapes and key order. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/json.h"

#define MOST_DIGITS 17 /* enough to tell any two doubles apart */
#define SCAN_BLOCK 16  /* bytes that the compiler tests at once */
#define FEW_MEMBERS 32 /* so many are sorted on the stack */

enum member_order {
    ORDER_AS_ADDED,
    ORDER_CANONICAL,
};

struct member {
    struct slice key;
    const json_t *value;
};

static void append_value(struct buffer *out, const json_t *value, enum member_order order);

static void append_escape(struct buffer *out, unsigned char byte)
{
    static const char short_forms[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',  ['\f'] = 'f',
        ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
    };
    if (short_forms[byte] != '\0') {
        buffer_append_byte(out, '\\');
        buffer_append_byte(out, short_forms[byte]);
    } else {
        buffer_printf(out, "\\u%04x", byte);
    }
}

static bool needs_escape(unsigned char byte)
{
    return (byte < 0x20) | (byte == '"') | (byte == '\\');
}

static bool is_plain_block(const char *bytes)
{
    unsigned char found = 0;
    for (size_t at = 0; at < SCAN_BLOCK; at++) {
        found |= needs_escape((unsigned char)bytes[at]);
    }
    return found == 0;
}

/* How many bytes at the start need no escape. */
static size_t plain_length(struct slice text)
{
    size_t length = 0;
    while (length + SCAN_BLOCK <= text.length && is_plain_block(text.data + length)) {
        length += SCAN_BLOCK;
    }
    if (length > 0 && length + SCAN_BLOCK > text.length &&
        is_plain_block(text.data + text.length - SCAN_BLOCK)) {
        return text.length;
    }
    while (length < text.length && !needs_escape((unsigned char)text.data[length])) {
        length++;
    }
    return length;
}

static void append_plain_string(struct buffer *out, struct slice text)
{
    char *room = buffer_extend(out, text.length + 2);
    if (room != NULL) {
        room[0] = '"';
        memcpy(room + 1, text.data, text.length);
        room[text.length + 1] = '"';
    }
}

void json_append_string(struct buffer *out, struct slice text)
{
    size_t plain = plain_length(text);
    if (plain == text.length && plain > 0) {
        append_plain_string(out, text);
        return;
    }
    buffer_append_byte(out, '"');
    for (; plain < text.length; plain = plain_length(text)) {
        buffer_append(out, slice_upto(text, plain));
        append_escape(out, (unsigned char)text.data[plain]);
        text = slice_from(text, plain + 1);
    }
    buffer_append(out, text);
    buffer_append_byte(out, '"');
}

static void append_integer(struct buffer *out, json_int_t number)
{
    char text[24];
    size_t start = sizeof text;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        text[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) {
        text[--start] = '-';
    }
    buffer_append(out, slice_make(text + start, sizeof text - start));
}

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static bool reads_back_as(struct decimal decimal, double number)
{
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
    return strtod(text, NULL) == number;
}

static struct decimal round_to(double number, int digit_count)
{
    char text[48];
    snprintf(text, sizeof text, "%.*e", digit_count - 1, number);
    struct decimal decimal = {0};
    const char *at = text;
    for (; *at != 'e'; at++) {
        if (*at != '.') {
            decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
        }
    }
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (digit_count - 1);
    return decimal;
}

/* The fewest digits that read back as this positive number. */
static struct decimal shortest_decimal(double number)
{
    /* If fewer than DBL_DIG would do, they are those that DBL_DIG give, less the final zeros. */
    for (int digit_count = number < DBL_MIN ? 1 : DBL_DIG; digit_count < MOST_DIGITS;
         digit_count++) {
        struct decimal nearest = round_to(number, digit_count);
        if (reads_back_as(nearest, number)) {
            return nearest;
        }
        /* Above a power of two, doubles lie twice as far apart as below it. */
        struct decimal above = {nearest.digits + 1, nearest.exponent};
        if (reads_back_as(above, number)) {
            return above;
        }
    }
    return round_to(number, MOST_DIGITS);
}

/* As ECMAScript's Number::toString. */
static void append_real(struct buffer *out, double number)
{
    static const char zeros[] = "000000000000000000000";
    if (number == 0) {
        buffer_append_byte(out, '0');
        return;
    }
    if (number < 0) {
        buffer_append_byte(out, '-');
    }
    struct decimal decimal = shortest_decimal(fabs(number));
    for (; decimal.digits % 10 == 0; decimal.digits /= 10) {
        decimal.exponent++;
    }
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, decimal.digits);
    int point = count + decimal.exponent;
    if (point >= count && point <= 21) {
        buffer_printf(out, "%s%.*s", digits, point - count, zeros);
    } else if (point > 0 && point <= 21) {
        buffer_printf(out, "%.*s.%s", point, digits, digits + point);
    } else if (point > -6 && point <= 0) {
        buffer_printf(out, "0.%.*s%s", -point, zeros, digits);
    } else {
        buffer_printf(out, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    }
}

/*
 * Keys sort by UTF-16 code units. That is the order of their UTF-8 bytes, except that characters
 * past U+FFFF (lead bytes from F0) come before U+E000 to U+FFFF (lead bytes EE and EF).
 */
static int utf16_rank(char byte)
{
    int value = (unsigned char)byte;
    return value == 0xEE || value == 0xEF ? value + 0x100 : value;
}

static int compare_members(const void *left, const void *right)
{
    const char *left_key = ((const struct member *)left)->key.data;
    const char *right_key = ((const struct member *)right)->key.data;
    while (*left_key != '\0' && *left_key == *right_key) {
        left_key++;
        right_key++;
    }
    return utf16_rank(*left_key) - utf16_rank(*right_key);
}

static void sort_members(struct member *members, size_t count)
{
    if (count > FEW_MEMBERS) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    for (size_t sorted = 1; sorted < count; sorted++) {
        struct member next = members[sorted];
        size_t at = sorted;
        for (; at > 0 && compare_members(&members[at - 1], &next) > 0; at--) {
            members[at] = members[at - 1];
        }
        members[at] = next;
    }
}

static void append_object(struct buffer *out, const json_t *object, enum member_order order)
{
    struct member few[FEW_MEMBERS];
    size_t size = json_object_size(object);
    AUTO_FREE struct member *many = size > FEW_MEMBERS ? calloc(size, sizeof *many) : NULL;
    struct member *members = size > FEW_MEMBERS ? many : few;
    if (members == NULL) {
        out->fault = STATUS_NO_MEMORY;
        return;
    }
    void *place = json_object_iter((json_t *)object);
    for (size_t at = 0; at < size; at++) {
        members[at] =
            (struct member){slice_of(json_object_iter_key(place)), json_object_iter_value(place)};
        place = json_object_iter_next((json_t *)object, place);
    }
    if (order == ORDER_CANONICAL) {
        sort_members(members, size);
    }
    buffer_append_byte(out, '{');
    for (size_t at = 0; at < size; at++) {
        if (at > 0) {
            buffer_append_byte(out, ',');
        }
        json_append_string(out, members[at].key);
        buffer_append_byte(out, ':');
        append_value(out, members[at].value, order);
    }
    buffer_append_byte(out, '}');
}

static void append_array(struct buffer *out, const json_t *array, enum member_order order)
{
    buffer_append_byte(out, '[');
    for (size_t at = 0; at < json_array_size(array); at++) {
        if (at > 0) {
            buffer_append_byte(out, ',');
        }
        append_value(out, json_array_get(array, at), order);
    }
    buffer_append_byte(out, ']');
}

static void append_value(struct buffer *out, const json_t *value, enum member_order order)
{
    if (value == NULL) { /* what jansson's constructors return without memory */
        out->fault = STATUS_NO_MEMORY;
        return;
    }
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        append_object(out, value, order);
        break;
    case JSON_ARRAY:
        append_array(out, value, order);
        break;
    case JSON_STRING:
        if (json_numeral(value).length > 0) {
            buffer_append(out, json_numeral(value));
        } else {
            json_append_string(out, json_slice(value));
        }
        break;
    case JSON_INTEGER:
        append_integer(out, json_integer_value(value));
        break;
    case JSON_REAL:
        append_real(out, json_real_value(value));
        break;
    case JSON_TRUE:
        buffer_append_text(out, "true");
        break;
    case JSON_FALSE:
        buffer_append_text(out, "false");
        break;
    case JSON_NULL:
        buffer_append_text(out, "null");
        break;
    }
}

void json_append(struct buffer *out, const json_t *value)
{
    append_value(out, value, ORDER_AS_ADDED);
}

void json_append_canonical(struct buffer *out, const json_t *value)
{
    append_value(out, value, ORDER_CANONICAL);
}
