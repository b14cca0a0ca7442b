#include "base/scrub.h"

#include <ctype.h>
#include <strings.h>

#include "base/encoding.h"

#define SPELLING_LIMIT (64 * KIB)
#define SHORTEST_PART 6
#define ESCAPE_LAYERS 2
#define WIDEST_CHARACTER 24 /* bytes that one character can take under those layers */

/* A text with its variety taken out, and where in the original each character starts. */
struct reading {
    char *text;
    uint32_t *origins; /* one more than there are characters */
    size_t length;
};

static void reading_release(struct reading *reading)
{
    if (reading->text != NULL) {
        explicit_bzero(reading->text, reading->length);
    }
    free(reading->text);
    free(reading->origins);
}

/* One letter for both cases, both base64 alphabets and both spellings of a space. NUL: skip it. */
static char fold(char byte)
{
    switch (byte) {
    case '\r':
    case '\n':
        return '\0';
    case '-':
    case ' ':
        return '+';
    case '_':
        return '/';
    default:
        return (char)tolower((unsigned char)byte);
    }
}

static enum status reading_make(struct slice text, struct reading *reading, struct error *error)
{
    reading->text = malloc(text.length + 1);
    reading->origins = calloc(text.length + 1, sizeof *reading->origins);
    if (text.length >= UINT32_MAX || reading->text == NULL || reading->origins == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < text.length; i++) {
        reading->text[reading->length] = fold(text.data[i]);
        reading->origins[reading->length] = (uint32_t)i;
        reading->length += reading->text[reading->length] != '\0';
    }
    reading->origins[reading->length] = (uint32_t)text.length;
    return STATUS_OK;
}

static const struct escape {
    const char *opening;
    unsigned base; /* 0: no digits follow, and it stands for `byte` */
    unsigned digits;
    char closing; /* if there is one, `digits` is only the most */
    char byte;
} ESCAPES[] = {
    {"%", 16, 2, 0, 0},        {"\\u", 16, 4, 0, 0},   {"\\x", 16, 2, 0, 0},
    {"&#x", 16, 6, ';', 0},    {"&#", 10, 6, ';', 0},  {"\\/", 0, 0, 0, '/'},
    {"\\\\", 0, 0, 0, '\\'},   {"\\\"", 0, 0, 0, '"'}, {"\\'", 0, 0, 0, '\''},
    {"\\n", 0, 0, 0, '\n'},    {"\\r", 0, 0, 0, '\r'}, {"&amp;", 0, 0, 0, '&'},
    {"&lt;", 0, 0, 0, '<'},    {"&gt;", 0, 0, 0, '>'}, {"&quot;", 0, 0, 0, '"'},
    {"&apos;", 0, 0, 0, '\''},
};

/* The width of this escape at the start of `text`, or 0. */
static size_t read_escape(const struct escape *escape, struct slice text, char *byte)
{
    static const char DIGITS[] = "0123456789abcdef";
    if (!slice_starts_with(text, escape->opening)) {
        return 0;
    }
    size_t start = strlen(escape->opening);
    size_t at = start;
    unsigned value = (unsigned char)escape->byte;
    for (const char *digit = NULL; at < text.length && at - start < escape->digits &&
                                   (digit = memchr(DIGITS, text.data[at], escape->base)) != NULL;
         at++) {
        value = value * escape->base + (unsigned)(digit - DIGITS);
    }
    *byte = (char)value;
    if (value > UINT8_MAX) {
        return 0;
    }
    if (escape->closing == '\0') {
        return at - start == escape->digits ? at : 0;
    }
    return at > start && at < text.length && text.data[at] == escape->closing ? at + 1 : 0;
}

/* Gives the width of the first character, escaped or not. */
static size_t read_character(struct slice text, char *byte)
{
    bool may_open = text.data[0] == '%' || text.data[0] == '\\' || text.data[0] == '&';
    for (size_t i = 0; may_open && i < COUNT_OF(ESCAPES); i++) {
        size_t width = read_escape(&ESCAPES[i], text, byte);
        if (width > 0) {
            return width;
        }
    }
    *byte = text.data[0];
    return 1;
}

/* Takes off one layer of escapes. False if there were none. */
static bool reading_unescape(struct reading *reading)
{
    size_t before = reading->length;
    size_t length = 0;
    for (size_t at = 0; at < before;) {
        char byte = '\0';
        size_t width = read_character(slice_make(reading->text + at, before - at), &byte);
        reading->text[length] = fold(byte);
        reading->origins[length] = reading->origins[at];
        length += reading->text[length] != '\0';
        at += width;
    }
    reading->origins[length] = reading->origins[before];
    reading->length = length;
    return length < before;
}

void scrubber_release(struct scrubber *scrubber)
{
    for (size_t i = 0; i < scrubber->spellings.count; i++) {
        explicit_bzero(scrubber->spellings.items[i], strlen(scrubber->spellings.items[i]));
    }
    string_list_release(&scrubber->spellings);
}

/* What looks like an escape in the secret itself is taken off with the others, so that counts too.
 */
static enum status add_spelling(struct scrubber *scrubber, struct slice text, struct error *error)
{
    CLEANUP(reading_release) struct reading reading = {0};
    TRY(reading_make(text, &reading, error));
    for (int layer = 0; layer <= ESCAPE_LAYERS && reading.length > 0; layer++) {
        TRY(string_list_include(&scrubber->spellings, slice_make(reading.text, reading.length),
                                error));
        reading_unescape(&reading);
    }
    scrubber->longest = text.length > scrubber->longest ? text.length : scrubber->longest;
    return STATUS_OK;
}

/* Within a longer text, base64 can start at three offsets; the digits at the edges then vary. */
static enum status add_base64(struct scrubber *scrubber, struct slice text, struct error *error)
{
    for (size_t skipped = 0; skipped < 3; skipped++) {
        struct slice aligned = slice_from(text, skipped);
        AUTO_BUFFER struct buffer digits = buffer_make(SPELLING_LIMIT);
        base64_append(&digits, aligned, BASE64_URL);
        TRY(buffer_check(&digits, error));
        buffer_truncate(&digits, aligned.length * 4 / 3);
        if (digits.length >= SHORTEST_PART) {
            TRY(add_spelling(scrubber, buffer_slice(&digits), error));
        }
    }
    return STATUS_OK;
}

static enum status add_encodings(struct scrubber *scrubber, struct slice text, struct error *error)
{
    AUTO_BUFFER struct buffer hex = buffer_make(SPELLING_LIMIT);
    char *digits = buffer_extend(&hex, 2 * text.length);
    if (digits == NULL) {
        return buffer_check(&hex, error);
    }
    hex_encode(text, digits);
    TRY(add_spelling(scrubber, text, error));
    TRY(add_spelling(scrubber, buffer_slice(&hex), error));
    return add_base64(scrubber, text, error);
}

/* Adds what follows the first separator, if that is long enough to be a credential by itself. */
static enum status add_after(struct scrubber *scrubber, struct slice text, char separator,
                             struct error *error)
{
    struct slice head;
    return slice_cut(&text, separator, &head) && slice_trim(text).length >= SHORTEST_PART
               ? add_encodings(scrubber, slice_trim(text), error)
               : STATUS_OK;
}

/* Servers echo Basic credentials decoded. The key is the password, or else the user name. */
static enum status add_basic(struct scrubber *scrubber, struct slice digits, struct error *error)
{
    AUTO_BUFFER struct buffer pair = buffer_make(SPELLING_LIMIT);
    enum status status = base64_decode(slice_trim(digits), BASE64_STANDARD, &pair, error);
    if (status != STATUS_OK) {
        return status == STATUS_MALFORMED ? STATUS_OK : status;
    }
    struct slice password = buffer_slice(&pair);
    struct slice user;
    slice_cut(&password, ':', &user);
    struct slice key = password.length >= SHORTEST_PART ? password : user;
    return add_encodings(scrubber, key.length >= SHORTEST_PART ? key : buffer_slice(&pair), error);
}

enum status scrubber_add(struct scrubber *scrubber, const char *secret, struct error *error)
{
    static const char BASIC[] = "Basic ";
    struct slice text = slice_of(secret);
    TRY(add_encodings(scrubber, text, error));
    TRY(add_after(scrubber, text, ' ', error));
    TRY(add_after(scrubber, text, '=', error));
    return strncasecmp(secret, BASIC, strlen(BASIC)) == 0
               ? add_basic(scrubber, slice_from(text, strlen(BASIC)), error)
               : STATUS_OK;
}

size_t scrubber_margin(const struct scrubber *scrubber)
{
    return scrubber->longest * WIDEST_CHARACTER;
}

static void cover_matches(const struct reading *reading, const char *spelling, bool *covered)
{
    size_t length = strlen(spelling);
    const char *end = reading->text + reading->length;
    for (const char *at = reading->text;
         (at = memmem(at, (size_t)(end - at), spelling, length)) != NULL; at += length) {
        const uint32_t *origins = reading->origins + (at - reading->text);
        memset(covered + origins[0], true, origins[length] - origins[0]);
    }
}

static enum status cover(const struct scrubber *scrubber, struct slice text, bool *covered,
                         struct error *error)
{
    CLEANUP(reading_release) struct reading reading = {0};
    TRY(reading_make(text, &reading, error));
    int layer = 0;
    do {
        for (size_t i = 0; i < scrubber->spellings.count; i++) {
            cover_matches(&reading, scrubber->spellings.items[i], covered);
        }
    } while (layer++ < ESCAPE_LAYERS && reading_unescape(&reading));
    return STATUS_OK;
}

/* A match reaches up to the next character, which takes in the line breaks before that one. */
static size_t without_line_breaks(struct slice text, size_t start, size_t end)
{
    while (end > start + 1 && (text.data[end - 1] == '\n' || text.data[end - 1] == '\r')) {
        end--;
    }
    return end;
}

enum status scrub(const struct scrubber *scrubber, struct slice text, size_t kept,
                  struct buffer *out, struct error *error)
{
    struct slice shown = slice_upto(text, kept);
    if (scrubber->spellings.count == 0) {
        buffer_append(out, shown);
        return buffer_check(out, error);
    }
    AUTO_FREE bool *covered = calloc(text.length + 1, sizeof *covered);
    if (covered == NULL) {
        return fail_memory(error);
    }
    TRY(cover(scrubber, text, covered, error));
    for (size_t start = 0, end = 0; start < shown.length; start = end) {
        while (end < shown.length && covered[end] == covered[start]) {
            end++;
        }
        if (covered[start]) {
            buffer_append_text(out, SCRUB_MARK);
            start = without_line_breaks(shown, start, end);
        }
        buffer_append(out, slice_make(shown.data + start, end - start));
    }
    return buffer_check(out, error);
}

void scrub_stream_release(struct scrub_stream *stream)
{
    buffer_release(&stream->tail);
}

enum status scrub_stream_write(struct scrub_stream *stream, struct slice piece, struct buffer *out,
                               struct error *error)
{
    buffer_append(&stream->tail, piece);
    TRY(buffer_check(&stream->tail, error));
    return slice_ends_with(piece, "\n") ? scrub_stream_end(stream, out, error) : STATUS_OK;
}

enum status scrub_stream_end(struct scrub_stream *stream, struct buffer *out, struct error *error)
{
    TRY(scrub(stream->scrubber, buffer_slice(&stream->tail), SIZE_MAX, out, error));
    buffer_reset(&stream->tail);
    return STATUS_OK;
}
