/*
 * Reads JSON into jansson's values. Its own reader, when an allocation fails, leaves a character
 * out of a string and reports success, and what was asked would not be what is decided.
 */
#include <errno.h>
#include <float.h>
#include <math.h>

#include "base/json.h"
#include "base/text.h"

#define STORED_DEPTH_LIMIT 2048
#define SCAN_BLOCK 16  /* bytes that the compiler tests at once */
#define SAFE_DIGITS 18 /* so many always fit in 64 bits */
#define REPLACEMENT_CHARACTER 0xFFFD

enum manner {
    MANNER_STRICT,
    MANNER_STORED,
    MANNER_LOOSE,
};

struct reader {
    const char *start;
    const char *next;
    const char *end;
    enum manner manner;
    bool keeps_numerals;
    size_t value_count;
    struct error *error;
};

static enum status read_value(struct reader *reader, size_t depth, json_t **value);

static enum status refuse(const struct reader *reader, const char *cause)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *at = reader->start; at < reader->next; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    bool is_nul = reader->next < reader->end && *reader->next == '\0';
    return fail(reader->error, STATUS_MALFORMED, "malformed JSON at line %zu, column %zu: %s%s",
                line, column, is_nul ? "the text holds a NUL byte" : cause,
                reader->next == reader->end ? ", at the end of the text" : "");
}

static bool take(struct reader *reader, char wanted)
{
    bool is_next = reader->next < reader->end && *reader->next == wanted;
    reader->next += is_next;
    return is_next;
}

static void skip_space(struct reader *reader)
{
    while (reader->next < reader->end && (unsigned char)*reader->next <= ' ' &&
           (take(reader, ' ') || take(reader, '\n') || take(reader, '\r') || take(reader, '\t'))) {
    }
}

static bool take_after_space(struct reader *reader, char wanted)
{
    skip_space(reader);
    return take(reader, wanted);
}

static bool take_word(struct reader *reader, const char *word)
{
    size_t length = strlen(word);
    bool is_next =
        (size_t)(reader->end - reader->next) >= length && memcmp(reader->next, word, length) == 0;
    if (is_next) {
        reader->next += length;
    }
    return is_next;
}

/* Strings. */

static bool take_code_unit(struct reader *reader, uint32_t *unit)
{
    static const char digits[] = "0123456789abcdefABCDEF";
    *unit = 0;
    for (int count = 0; count < 4; count++, reader->next++) {
        const char *digit =
            reader->next < reader->end ? memchr(digits, *reader->next, sizeof digits - 1) : NULL;
        if (digit == NULL) {
            return false;
        }
        *unit = *unit * 16 + (uint32_t)(digit - digits - (digit - digits < 16 ? 0 : 6));
    }
    return true;
}

static void append_utf8(struct buffer *out, uint32_t point)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int followers = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_append_byte(out, (char)(leads[followers] | point >> 6 * followers));
    while (followers-- > 0) {
        buffer_append_byte(out, (char)(0x80 | (point >> 6 * followers & 0x3F)));
    }
}

/* Takes nothing unless the second half of a surrogate pair is next. */
static bool take_low_surrogate(struct reader *reader, uint32_t *low)
{
    const char *before = reader->next;
    bool is_next = take(reader, '\\') && take(reader, 'u') && take_code_unit(reader, low) &&
                   *low >= 0xDC00 && *low <= 0xDFFF;
    reader->next = is_next ? reader->next : before;
    return is_next;
}

/* After its backslash. */
static enum status read_escape(struct reader *reader, bool may_be_nul, struct buffer *out)
{
    static const char pairs[][2] = {{'"', '"'},  {'\\', '\\'}, {'n', '\n'}, {'t', '\t'},
                                    {'r', '\r'}, {'/', '/'},   {'b', '\b'}, {'f', '\f'}};
    for (size_t at = 0; at < COUNT_OF(pairs); at++) {
        if (take(reader, pairs[at][0])) {
            buffer_append_byte(out, pairs[at][1]);
            return STATUS_OK;
        }
    }
    uint32_t point = 0;
    if (!take(reader, 'u') || !take_code_unit(reader, &point)) {
        return refuse(reader, "an invalid escape");
    }
    uint32_t low = 0;
    if (point >= 0xD800 && point < 0xDC00 && take_low_surrogate(reader, &low)) {
        point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
    } else if ((point >= 0xD800 && point <= 0xDFFF) || (point == 0 && !may_be_nul)) {
        if (reader->manner != MANNER_LOOSE) {
            return refuse(reader, point == 0 ? "a string holds NUL (\\u0000)"
                                             : "invalid Unicode: half of a surrogate pair");
        }
        point = REPLACEMENT_CHARACTER;
    }
    append_utf8(out, point);
    return STATUS_OK;
}

static bool is_plain_block(const char *bytes)
{
    unsigned char found = 0;
    for (size_t at = 0; at < SCAN_BLOCK; at++) {
        found |= ((signed char)bytes[at] < ' ') | (bytes[at] == '"') | (bytes[at] == '\\');
    }
    return found == 0;
}

/* Takes a byte that JSON does not allow in a string. */
static void mend_byte(struct reader *reader, bool may_be_nul, struct buffer *out)
{
    unsigned char byte = (unsigned char)*reader->next++;
    append_utf8(out, byte >= 0x80 || (byte == 0 && !may_be_nul) ? REPLACEMENT_CHARACTER : byte);
}

/* Up to a quote, a backslash, or a byte that is to be mended. */
static enum status read_plain(struct reader *reader, struct slice *plain)
{
    const char *first = reader->next;
    const char *at = first;
    while (reader->end - at >= SCAN_BLOCK && is_plain_block(at)) {
        at += SCAN_BLOCK;
    }
    while (at < reader->end && *at != '"' && *at != '\\') {
        uint32_t point = (unsigned char)*at;
        size_t width =
            point < 0x80 ? 1 : text_decode(slice_make(at, (size_t)(reader->end - at)), &point);
        if (width == 0 || point < ' ') {
            if (reader->manner == MANNER_LOOSE) {
                break;
            }
            reader->next = at;
            return refuse(reader, width == 0 ? "invalid UTF-8" : "a control character in a string");
        }
        at += width;
    }
    reader->next = at;
    *plain = slice_make(first, (size_t)(at - first));
    return at == reader->end ? refuse(reader, "a string is not closed") : STATUS_OK;
}

/* After its opening quote. `text` borrows from the input, or from `room` if it had escapes. */
static enum status read_string(struct reader *reader, bool may_be_nul, struct buffer *room,
                               struct slice *text)
{
    TRY(read_plain(reader, text));
    if (take(reader, '"')) {
        return STATUS_OK;
    }
    for (buffer_append(room, *text); !take(reader, '"'); buffer_append(room, *text)) {
        if (take(reader, '\\')) {
            TRY(read_escape(reader, may_be_nul, room));
        } else {
            mend_byte(reader, may_be_nul, room);
        }
        TRY(read_plain(reader, text));
    }
    *text = buffer_slice(room);
    return buffer_check(room, reader->error);
}

/* A byte that is mended becomes three. */
static struct buffer make_room(const struct reader *reader)
{
    return buffer_make(3 * (size_t)(reader->end - reader->next));
}

static enum status read_string_value(struct reader *reader, json_t **value)
{
    AUTO_BUFFER struct buffer room = make_room(reader);
    struct slice text;
    TRY(read_string(reader, reader->manner != MANNER_STRICT, &room, &text));
    return json_yield(value, json_stringn_nocheck(text.data, text.length), reader->error);
}

/* Numbers. */

static size_t take_digits(struct reader *reader)
{
    const char *first = reader->next;
    while (reader->next < reader->end && *reader->next >= '0' && *reader->next <= '9') {
        reader->next++;
    }
    return (size_t)(reader->next - first);
}

/* From the first digit that is not 0 to the last such, with any point between. */
static struct slice significant_part(struct slice numeral)
{
    size_t first = 0;
    size_t end = 0;
    for (size_t at = 0; at < numeral.length && (numeral.data[at] | ' ') != 'e'; at++) {
        if (numeral.data[at] >= '1' && numeral.data[at] <= '9') {
            first = end == 0 ? at : first;
            end = at + 1;
        }
    }
    return slice_from(slice_upto(numeral, end), first);
}

static bool have_same_digits(struct slice left, struct slice right)
{
    while (left.length > 0 && right.length > 0 && left.data[0] == right.data[0]) {
        left = slice_from(left, slice_starts_with(slice_from(left, 1), ".") ? 2 : 1);
        right = slice_from(right, slice_starts_with(slice_from(right, 1), ".") ? 2 : 1);
    }
    return left.length == 0 && right.length == 0;
}

/* Whether `real`, which is nearest to the numeral, would be written with the same value. */
static bool survives(struct slice numeral, double real)
{
    struct slice given = significant_part(numeral);
    if (given.length == 0 || (given.length <= DBL_DIG && isnormal(real))) {
        return true;
    }
    AUTO_JSON json_t *value = json_real(real);
    AUTO_BUFFER struct buffer written = buffer_make(KIB);
    json_append(&written, value);
    return written.fault == STATUS_OK &&
           have_same_digits(given, significant_part(buffer_slice(&written)));
}

/* Libraries write a double in up to 17 digits, and not always in the fewest or the nearest. */
static bool could_be_double(struct slice numeral, double real)
{
    struct slice given = significant_part(numeral);
    size_t digits = given.length - (memchr(given.data, '.', given.length) != NULL);
    return digits == 0 || (digits <= DBL_DECIMAL_DIG && real != 0);
}

/* Leaves `value` NULL if the number is too large to hold. */
static enum status convert_number(const struct reader *reader, struct slice written, bool is_whole,
                                  json_t **value)
{
    char brief[SAFE_DIGITS + 1];
    bool is_brief = slice_copy_into(written, brief, sizeof brief);
    AUTO_FREE char *copy = is_brief ? NULL : slice_copy(written);
    const char *text = is_brief ? brief : copy;
    if (text == NULL) {
        return fail_memory(reader->error);
    }
    errno = 0;
    json_int_t integer = is_whole ? strtoll(text, NULL, 10) : 0;
    if (is_whole && errno != ERANGE) {
        return json_yield(value, json_integer(integer), reader->error);
    }
    double real = is_whole && reader->manner != MANNER_LOOSE ? INFINITY : strtod(text, NULL);
    if (reader->keeps_numerals && (is_whole || !survives(written, real))) {
        return json_yield(value, json_from_numeral(written), reader->error);
    }
    return isinf(real) ? STATUS_OK : json_yield(value, json_real(real), reader->error);
}

static enum status read_number(struct reader *reader, json_t **value)
{
    const char *first = reader->next;
    take(reader, '-');
    bool is_sound = take(reader, '0') || take_digits(reader) > 0;
    const char *whole_end = reader->next;
    if (is_sound && take(reader, '.')) {
        is_sound = take_digits(reader) > 0;
    }
    if (is_sound && (take(reader, 'e') || take(reader, 'E'))) {
        reader->next +=
            reader->next < reader->end && (*reader->next == '+' || *reader->next == '-');
        is_sound = take_digits(reader) > 0;
    }
    if (!is_sound) {
        return refuse(reader, reader->next == first ? "expected a value" : "expected a digit");
    }
    AUTO_JSON json_t *number = NULL;
    struct slice written = slice_make(first, (size_t)(reader->next - first));
    TRY(convert_number(reader, written, reader->next == whole_end, &number));
    bool must_be_double = reader->manner == MANNER_STRICT && !reader->keeps_numerals;
    double real = json_number_value(number);
    if (number == NULL || (must_be_double && fabs(real) > (double)JSON_LARGEST_INTEGER)) {
        reader->next = first;
        return refuse(reader, "a number is beyond 2^53-1; send it as a string");
    }
    if (must_be_double && json_is_real(number) && !could_be_double(written, real)) {
        reader->next = first;
        return refuse(reader, "a number has more digits than a double holds; send it as a string");
    }
    *value = TAKE(number);
    return STATUS_OK;
}

/* Containers, each after its opening bracket. */

__attribute__((noinline)) static enum status refuse_repeat(const struct reader *reader,
                                                           struct slice key)
{
    struct error cause;
    error_set(&cause, "duplicate key \"%.*s\"", SLICE_PRINT(text_prefix(key, 64)));
    return refuse(reader, cause.message);
}

static enum status read_member(struct reader *reader, size_t depth, json_t *object)
{
    if (!take_after_space(reader, '"')) {
        return refuse(reader, "expected a key in double quotes");
    }
    const char *key_start = reader->next - 1;
    AUTO_BUFFER struct buffer room = make_room(reader);
    struct slice key;
    TRY(read_string(reader, false, &room, &key));
    if (!take_after_space(reader, ':')) {
        return refuse(reader, "expected ':'");
    }
    json_t *value = NULL;
    TRY(read_value(reader, depth, &value));
    size_t size_before = json_object_size(object);
    if (json_object_setn_new_nocheck(object, key.data, key.length, value) != 0) {
        return fail_memory(reader->error);
    }
    if (json_object_size(object) == size_before && reader->manner != MANNER_LOOSE) {
        reader->next = key_start;
        return refuse_repeat(reader, key);
    }
    return STATUS_OK;
}

static enum status read_item(struct reader *reader, size_t depth, json_t *array)
{
    json_t *item = NULL;
    TRY(read_value(reader, depth, &item));
    return json_push(array, item, reader->error);
}

static enum status read_container(struct reader *reader, size_t depth, bool is_object,
                                  json_t **value)
{
    if (depth > (reader->manner == MANNER_STRICT ? JSON_DEPTH_LIMIT : STORED_DEPTH_LIMIT)) {
        return refuse(reader, "nesting is deeper than 64 levels");
    }
    AUTO_JSON json_t *container = NULL;
    TRY(json_yield(&container, is_object ? json_object() : json_array(), reader->error));
    char closer = is_object ? '}' : ']';
    for (bool is_first = true; !take_after_space(reader, closer); is_first = false) {
        if (!is_first && !take(reader, ',')) {
            return refuse(reader, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
        }
        TRY(is_object ? read_member(reader, depth + 1, container)
                      : read_item(reader, depth + 1, container));
    }
    *value = TAKE(container);
    return STATUS_OK;
}

static enum status read_value(struct reader *reader, size_t depth, json_t **value)
{
    /* A value costs a hundred times more memory than its text. */
    if (++reader->value_count > JSON_VALUE_LIMIT && reader->manner == MANNER_STRICT) {
        return fail(reader->error, STATUS_TOO_LARGE, "the JSON holds more than %d values",
                    JSON_VALUE_LIMIT);
    }
    if (take_after_space(reader, '"')) {
        return read_string_value(reader, value);
    }
    bool is_object = take(reader, '{');
    if (is_object || take(reader, '[')) {
        return read_container(reader, depth, is_object, value);
    }
    *value = take_word(reader, "true")    ? json_true()
             : take_word(reader, "false") ? json_false()
             : take_word(reader, "null")  ? json_null()
                                          : NULL;
    return *value != NULL ? STATUS_OK : read_number(reader, value);
}

static enum status parse(struct slice text, struct reader reader, json_t **value,
                         struct error *error)
{
    reader.start = reader.next = text.data == NULL ? "" : text.data;
    reader.end = reader.start + text.length;
    reader.error = error;
    AUTO_JSON json_t *parsed = NULL;
    TRY(read_value(&reader, 1, &parsed));
    skip_space(&reader);
    if (reader.next != reader.end) {
        return refuse(&reader, "there is more after the value");
    }
    *value = TAKE(parsed);
    return STATUS_OK;
}

enum status json_parse_strict(struct slice text, json_t **value, struct error *error)
{
    return parse(text, (struct reader){.manner = MANNER_STRICT}, value, error);
}

enum status json_parse_result(struct slice text, json_t **value, struct error *error)
{
    return parse(text, (struct reader){.manner = MANNER_STRICT, .keeps_numerals = true}, value,
                 error);
}

enum status json_parse_stored(struct slice text, json_t **value, struct error *error)
{
    *value = NULL;
    return parse(text, (struct reader){.manner = MANNER_STORED}, value, error);
}

enum status json_parse_content(struct slice text, json_t **value, struct error *error)
{
    *value = NULL;
    return parse(text, (struct reader){.manner = MANNER_STORED, .keeps_numerals = true}, value,
                 error);
}

json_t *json_parse_loosely(struct slice text)
{
    struct error ignored;
    json_t *value = NULL;
    enum status status = parse(text, (struct reader){.manner = MANNER_LOOSE}, &value, &ignored);
    return status == STATUS_OK ? value : NULL;
}

enum status json_parse_relayed(struct slice text, json_t **value, struct error *error)
{
    return parse(text, (struct reader){.manner = MANNER_LOOSE, .keeps_numerals = true}, value,
                 error);
}
