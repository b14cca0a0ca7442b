#include "base/scrub_reading.h"

#include "base/scrub_block.h"

#define ESCAPE_LAYERS 2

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

#define LONGEST_ENTITY_NUMBER 6
#define LOOK_AHEAD sizeof(block) /* NULs after the text, so that it is read without a bound */
#define HEADROOM (ESCAPE_LAYERS * sizeof(block))

void scrub_reading_release(struct reading *reading)
{
    if (reading->storage != NULL) {
        explicit_bzero(reading->storage, reading->size);
    }
    free(reading->storage);
    free(reading->origins);
}

/* Does what FOLDED does, to a block at once. False if a byte is to be left out. */
static inline bool fold_block(const char *from, char *to)
{
    block bytes = block_at(from);
    const struct flags left_out =
        flags_of((block)((bytes == 0) | (bytes == '\r') | (bytes == '\n')));
    bytes += ((block)(bytes - 'A' <= 'Z' - 'A') & ('a' - 'A')) +
             ((block)(bytes == ' ') & ('+' - ' ')) - ((block)(bytes == '-') & ('-' - '+')) -
             ((block)(bytes == '_') & ('_' - '/'));
    memcpy(to, &bytes, sizeof bytes);
    return !has_any(left_out);
}

/* Appends text[at] up to text[end]. */
static inline void fold(struct slice text, size_t at, size_t end, struct reading *reading)
{
    char *folded = reading->text;
    uint32_t *origins = reading->origins;
    size_t length = reading->length;
    while (at < end) {
        const size_t stop = at + sizeof(block) < end ? at + sizeof(block) : end;
        if (origins == NULL && at + sizeof(block) <= text.length &&
            fold_block(text.data + at, folded + length)) {
            length += stop - at;
            at = stop;
        }
        for (; at < stop; at++) {
            const unsigned char byte = FOLDED[(unsigned char)text.data[at]];
            folded[length] = (char)byte;
            if (origins != NULL) {
                origins[length] = (uint32_t)at;
            }
            length += byte != 0;
        }
    }
    reading->length = length;
}

/*
 * A fence is a byte that no spelling has, and that no escape turns into another or joins to what
 * follows. So a secret lies between two fences.
 */
static inline struct flags fences_at(const char *text, struct scrub_shape shape)
{
    const block bytes = block_at(text);
    return flags_of(((block)IS_CLOSER(bytes) & (unsigned char)shape.lacks_closers) |
                    ((block)(bytes > INT8_MAX) & (unsigned char)shape.is_ascii));
}

/* Moves on from past one fence to past another, while no secret has room between them. */
static inline size_t skip_crowded(struct slice text, size_t at, struct scrub_shape shape)
{
    while (at + shape.shortest <= text.length) {
        const struct flags fences =
            fences_at(text.data + at + shape.shortest - sizeof(block), shape);
        if (!has_any(fences)) {
            break;
        }
        at += shape.shortest - count_after(fences);
    }
    return at;
}

/* The place past a fence that is not before `at`; or the end. */
static inline size_t past_fence(struct slice text, size_t at, struct scrub_shape shape)
{
    for (; at + sizeof(block) <= text.length; at += sizeof(block)) {
        const struct flags fences = fences_at(text.data + at, shape);
        if (has_any(fences)) {
            return at + count_before(fences) + 1;
        }
    }
    return text.length;
}

enum status scrub_reading_make(struct slice text, struct scrub_shape shape, bool with_origins,
                               struct reading *reading, struct error *error)
{
    reading->storage = malloc(HEADROOM + text.length + LOOK_AHEAD);
    uint32_t *origins = reading->origins =
        with_origins ? reallocarray(NULL, text.length + 1, sizeof *origins) : NULL;
    if (text.length >= UINT32_MAX || reading->storage == NULL ||
        (with_origins && origins == NULL)) {
        return fail_memory(error);
    }
    reading->text = reading->storage + HEADROOM;
    reading->length = 0;
    const bool skips = shape.shortest >= sizeof(block);
    for (size_t end = 0; end < text.length;) {
        const size_t at = skips ? skip_crowded(text, end, shape) : 0;
        end = skips ? past_fence(text, at + shape.shortest, shape) : text.length;
        fold(text, at, end, reading);
    }
    const size_t length = reading->length;
    if (with_origins) {
        origins[length] = (uint32_t)text.length;
    }
    memset(reading->text + length, 0, LOOK_AHEAD);
    reading->size = HEADROOM + length;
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
        size_t same = 0;
        while (NAMED[i].rest[same] != '\0' && NAMED[i].rest[same] == (char)text[1 + same]) {
            same++;
        }
        if (NAMED[i].rest[same] == '\0') {
            return NAMED[i].escape;
        }
    }
    return (struct escape){0};
}

/* Each layer is written a block before the last, so a block can be copied before it is looked at.
 */
bool scrub_reading_unescape(struct reading *reading)
{
    if (reading->text == reading->storage) {
        return false;
    }
    const unsigned char *text = (const unsigned char *)reading->text;
    char *plain = reading->text -= sizeof(block);
    uint32_t *origins = reading->origins;
    const size_t before = reading->length;
    const unsigned stretch_bits = reading->stretch_bits;
    uint64_t changed = 0;
    size_t length = 0;
    for (size_t at = 0; at < before;) {
        const block bytes = block_at(text + at);
        memcpy(plain + length, &bytes, sizeof bytes);
        const size_t run = count_before(
            flags_of((block)((bytes == '%') | (bytes == '\\') | (bytes == '&') | (bytes == 0))));
        if (origins != NULL) {
            memmove(origins + length, origins + at, (run + 1) * sizeof *origins);
        }
        length += run;
        at += run;
        if (run == sizeof(block) || at == before) {
            continue;
        }
        const struct escape escape = text[at] == '%'    ? read_hex_pair(text + at, 1)
                                     : text[at] == '\\' ? read_backslash(text + at)
                                                        : read_entity(text + at);
        if (escape.width == 0) {
            length++;
            at++;
        } else {
            changed |= (uint64_t)1 << (length >> stretch_bits);
            plain[length] = (char)FOLDED[escape.byte];
            length += FOLDED[escape.byte] != 0;
            at += escape.width;
        }
    }
    reading->changed = changed;
    if (origins != NULL) {
        origins[length] = origins[before];
    }
    memset(plain + length, 0, LOOK_AHEAD);
    reading->length = length;
    return length < before;
}
