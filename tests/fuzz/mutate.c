#include "tests/fuzz/mutate.h"

#include <ctype.h>

#include "tests/fuzz/fuzz.h"

static const char *const ODD_VALUES[] = {
    "null",
    "true",
    "false",
    "[]",
    "{}",
    "\"\"",
    "[null]",
    "[{}]",
    "[\"\"]",
    "\"\\u0000\"",
    "\"\\u202e\\n\"",
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e308",
    "65536",
    "2147483648",
    "9007199254740991",
    "9223372036854775807",
    "-9223372036854775808",
};

/* What makes one reader see a word's end where another does not. */
static const char *const ODD_ENDINGS[] = {"\\u0000", "\\n", " ", ".",
                                          "/..",     "%2e", "*", "\xC3\xA9"};

static size_t pick(size_t count, unsigned *seed)
{
    return (size_t)rand_r(seed) % count;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool is_in_line(char byte)
{
    return byte != '\n';
}

/* The run of bytes that `belongs` accepts, around a random place. */
static struct slice pick_run(struct slice text, bool (*belongs)(char), unsigned *seed)
{
    size_t start = pick(text.length, seed);
    size_t end = start;
    while (start > 0 && belongs(text.data[start - 1])) {
        start--;
    }
    while (end < text.length && belongs(text.data[end])) {
        end++;
    }
    return slice_make(text.data + start, end - start);
}

/* With its end, so that it can be put before another or taken out. */
static struct slice pick_line(struct slice text, unsigned *seed)
{
    struct slice line = pick_run(text, is_in_line, seed);
    return slice_upto(slice_from(text, (size_t)(line.data - text.data)), line.length + 1);
}

/* What follows a random colon, up to the comma or the bracket that ends it in JSON or YAML. */
static struct slice pick_value(struct slice text, unsigned *seed)
{
    struct slice rest = slice_from(text, pick(text.length, seed));
    struct slice before;
    slice_cut(&rest, ':', &before);
    rest = slice_from(text, text.length - rest.length + slice_starts_with(rest, " "));
    size_t length = 0;
    bool in_string = false;
    for (int depth = 0; length < rest.length; length++) {
        char byte = rest.data[length];
        in_string ^= byte == '"' && (length == 0 || rest.data[length - 1] != '\\');
        depth += in_string ? 0 : (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        if (depth < 0 || (depth == 0 && !in_string && (byte == ',' || byte == '\n'))) {
            break;
        }
    }
    return slice_upto(rest, length);
}

/* The value with its quoted key, and with the comma after it if there is one. */
static struct slice pick_member(struct slice text, unsigned *seed)
{
    struct slice value = pick_value(text, seed);
    size_t start = (size_t)(value.data - text.data);
    size_t end = start + value.length;
    for (int quotes = 0; start > 0 && quotes < 2; start--) {
        quotes += text.data[start - 1] == '"';
    }
    end += slice_starts_with(slice_from(text, end), ",");
    return slice_from(slice_upto(text, end), start);
}

size_t mutate_text(char *text, size_t size, size_t room, unsigned *seed)
{
    if (size == 0) {
        return 0;
    }
    struct slice whole = slice_make(text, size);
    struct slice old;
    struct slice new = slice_of("");
    switch (pick(9, seed)) {
    case 0:
        old = pick_run(whole, is_in_word, seed);
        new = pick_run(whole, is_in_word, seed);
        break;
    case 1:
        old = pick_value(whole, seed);
        new = pick_value(whole, seed);
        break;
    case 2:
    case 3:
        old = pick_value(whole, seed);
        new = slice_of(ODD_VALUES[pick(COUNT_OF(ODD_VALUES), seed)]);
        break;
    case 4:
        old = slice_upto(pick_line(whole, seed), 0);
        new = pick_line(whole, seed);
        break;
    case 5:
        old = pick_run(whole, is_in_word, seed);
        old = slice_from(old, old.length);
        new = slice_of(ODD_ENDINGS[pick(COUNT_OF(ODD_ENDINGS), seed)]);
        break;
    case 6:
        old = slice_upto(pick_member(whole, seed), 0);
        new = pick_member(whole, seed);
        break;
    case 7:
        old = pick_member(whole, seed);
        break;
    default:
        old = pick_line(whole, seed);
        break;
    }
    size_t start = (size_t)(old.data - text);
    AUTO_BUFFER struct buffer changed = buffer_make(room);
    buffer_append(&changed, slice_upto(whole, start));
    buffer_append(&changed, new);
    buffer_append(&changed, slice_from(whole, start + old.length));
    if (changed.fault != STATUS_OK) {
        return size;
    }
    memcpy(text, buffer_text(&changed), changed.length);
    return changed.length;
}
