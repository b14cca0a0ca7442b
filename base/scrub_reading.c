#include "base/scrub_reading.h"

#define FOLD(byte)                                         \
    ((byte) == '\r' || (byte) == '\n' ? 0                  \
     : (byte) == '-' || (byte) == ' ' ? '+'                \
     : (byte) == '_'                  ? '/'                \
     : (byte) >= 'A' && (byte) <= 'Z' ? (byte) - 'A' + 'a' \
                                      : (byte))
#define FOLD_4(byte) FOLD(byte), FOLD((byte) + 1), FOLD((byte) + 2), FOLD((byte) + 3)
#define FOLD_16(byte) FOLD_4(byte), FOLD_4((byte) + 4), FOLD_4((byte) + 8), FOLD_4((byte) + 12)
#define FOLD_64(byte) \
    FOLD_16(byte), FOLD_16((byte) + 16), FOLD_16((byte) + 32), FOLD_16((byte) + 48)

/* 0: it is left out. */
static const unsigned char FOLDED[256] = {FOLD_64(0), FOLD_64(64), FOLD_64(128), FOLD_64(192)};

/* One more than the digit's value. */
static const unsigned char DIGITS[256] = {['0'] = 1, 2,  3,          4,  5,  6,  7,  8,
                                          9,         10, ['a'] = 11, 12, 13, 14, 15, 16};

static const bool OPENS_ESCAPE[256] = {['%'] = true, ['\\'] = true, ['&'] = true};

/* A shell or a regular expression may put a backslash before any mark. */
#define ITSELF(mark) [mark] = (mark)
#define ITSELF_4(a, b, c, d) ITSELF(a), ITSELF(b), ITSELF(c), ITSELF(d)
static const unsigned char AFTER_BACKSLASH[256] = {ITSELF_4('/', '\\', '"', '\''),
                                                   ITSELF_4('!', '#', '$', '&'),
                                                   ITSELF_4('(', ')', '*', '+'),
                                                   ITSELF_4(',', '.', ':', ';'),
                                                   ITSELF_4('<', '=', '>', '?'),
                                                   ITSELF_4('[', ']', '^', '`'),
                                                   ITSELF_4('{', '|', '}', '~'),
                                                   ['n'] = '\n',
                                                   ['r'] = '\r'};

#define OPENERS "%\\&"
#define SHORT_RUN 12 /* of plain characters; the rest of a longer one is moved at once */
#define LONGEST_ENTITY_NUMBER 6
#define LOOK_AHEAD 8 /* NULs after the text, so that an escape is compared without a bound */

void scrub_reading_release(struct reading *reading)
{
    if (reading->text != NULL) {
        explicit_bzero(reading->text, reading->size);
    }
    free(reading->text);
    free(reading->origins);
}

typedef unsigned char block __attribute__((vector_size(16)));

/* Does what FOLDED does, to a block at once. False if a byte is to be left out. */
static inline bool fold_block(const char *from, char *to)
{
    block bytes;
    uint64_t halves[2];
    memcpy(&bytes, from, sizeof bytes);
    const block left_out = (block)((bytes == 0) | (bytes == '\r') | (bytes == '\n'));
    memcpy(halves, &left_out, sizeof halves);
    bytes += ((block)(bytes - 'A' <= 'Z' - 'A') & ('a' - 'A')) +
             ((block)(bytes == ' ') & ('+' - ' ')) - ((block)(bytes == '-') & ('-' - '+')) -
             ((block)(bytes == '_') & ('_' - '/'));
    memcpy(to, &bytes, sizeof bytes);
    return (halves[0] | halves[1]) == 0;
}

enum status scrub_reading_make(struct slice text, bool with_origins, struct reading *reading,
                               struct error *error)
{
    char *folded = reading->text = malloc(text.length + LOOK_AHEAD);
    uint32_t *origins = reading->origins =
        with_origins ? reallocarray(NULL, text.length + 1, sizeof *origins) : NULL;
    if (text.length >= UINT32_MAX || folded == NULL || (with_origins && origins == NULL)) {
        return fail_memory(error);
    }
    size_t length = 0;
    for (size_t at = 0; at < text.length;) {
        const size_t end = at + sizeof(block) < text.length ? at + sizeof(block) : text.length;
        if (!with_origins && end < text.length && fold_block(text.data + at, folded + length)) {
            length += sizeof(block);
            at = end;
        }
        for (; at < end; at++) {
            const unsigned char byte = FOLDED[(unsigned char)text.data[at]];
            folded[length] = (char)byte;
            if (with_origins) {
                origins[length] = (uint32_t)at;
            }
            length += byte != 0;
        }
    }
    if (with_origins) {
        origins[length] = (uint32_t)text.length;
    }
    memset(folded + length, 0, LOOK_AHEAD);
    reading->size = reading->length = length;
    reading->changed = UINT64_MAX;
    reading->stretch_bits = 6;
    while (length >> reading->stretch_bits >= 64) {
        reading->stretch_bits++;
    }
    return STATUS_OK;
}

/* An escape's width, or 0 if there is none, and the byte that it stands for. */
struct escape {
    unsigned width;
    unsigned byte;
};

static inline struct escape read_hex_pair(const unsigned char *text, unsigned start)
{
    const unsigned high = DIGITS[text[start]];
    const unsigned low = DIGITS[text[start + 1]];
    return (struct escape){high != 0 && low != 0 ? start + 2 : 0, (high - 1) * 16 + low - 1};
}

static inline struct escape read_backslash(const unsigned char *text)
{
    if (AFTER_BACKSLASH[text[1]] != 0) {
        return (struct escape){2, AFTER_BACKSLASH[text[1]]};
    }
    if (text[1] == 'x') {
        return read_hex_pair(text, 2);
    }
    return text[1] == 'u' && text[2] == '0' && text[3] == '0' ? read_hex_pair(text, 4)
                                                              : (struct escape){0};
}

static inline struct escape read_entity(const unsigned char *text)
{
    static const struct {
        char rest[sizeof "quot;"];
        struct escape escape;
    } NAMED[] = {{"amp;", {5, '&'}},
                 {"lt;", {4, '<'}},
                 {"gt;", {4, '>'}},
                 {"quot;", {6, '"'}},
                 {"apos;", {6, '\''}}};
    if (text[1] == '#') {
        const unsigned base = text[2] == 'x' ? 16 : 10;
        const unsigned start = text[2] == 'x' ? 3 : 2;
        unsigned at = start;
        unsigned value = 0;
        for (; at < start + LONGEST_ENTITY_NUMBER && DIGITS[text[at]] - 1U < base; at++) {
            value = value * base + DIGITS[text[at]] - 1;
        }
        const bool is_byte = at > start && text[at] == ';' && value <= UINT8_MAX;
        return (struct escape){is_byte ? at + 1 : 0, value};
    }
    const bool has_end = text[3] == ';' || text[4] == ';' || text[5] == ';';
    for (size_t i = 0; has_end && i < COUNT_OF(NAMED); i++) {
        if ((char)text[1] == NAMED[i].rest[0] &&
            memcmp(text + 1, NAMED[i].rest, NAMED[i].escape.width - 1) == 0) {
            return NAMED[i].escape;
        }
    }
    return (struct escape){0};
}

bool scrub_reading_unescape(struct reading *reading)
{
    unsigned char *text = (unsigned char *)reading->text;
    uint32_t *origins = reading->origins;
    const size_t before = reading->length;
    const unsigned stretch_bits = reading->stretch_bits;
    uint64_t changed = 0;
    size_t length = 0;
    for (size_t at = 0, run_end = 0; at < before;) {
        if (at == run_end) {
            const size_t run = strcspn(reading->text + at, OPENERS);
            memmove(text + length, text + at, run);
            if (origins != NULL) {
                memmove(origins + length, origins + at, run * sizeof *origins);
            }
            length += run;
            at += run;
            run_end = SIZE_MAX;
            continue;
        }
        const unsigned char byte = text[at];
        if (origins != NULL) {
            origins[length] = origins[at];
        }
        if (!OPENS_ESCAPE[byte]) {
            text[length++] = byte;
            at++;
            continue;
        }
        const struct escape escape = byte == '%'    ? read_hex_pair(text + at, 1)
                                     : byte == '\\' ? read_backslash(text + at)
                                                    : read_entity(text + at);
        if (escape.width == 0) {
            text[length++] = byte;
            at++;
        } else {
            changed |= (uint64_t)1 << (length >> stretch_bits);
            text[length] = FOLDED[escape.byte];
            length += FOLDED[escape.byte] != 0;
            at += escape.width;
        }
        run_end = at + SHORT_RUN;
    }
    reading->changed = changed;
    if (origins != NULL) {
        origins[length] = origins[before];
    }
    memset(text + length, 0, LOOK_AHEAD);
    reading->length = length;
    return length < before;
}
