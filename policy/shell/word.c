/* One word: its quotes, escapes, globs and braces. */
#include <ctype.h>

#include "policy/shell/parser.h"

#define NOWHERE SIZE_MAX

/* A word, and where in its text the brackets and braces without quotes stand. */
struct reading {
    struct parser_word word;
    size_t first_bracket;
    size_t first_brace;
    bool has_alternatives; /* a comma or two dots, after a brace */
    size_t gap_start;      /* from here to gap_end, brackets or braces give the text */
    size_t gap_end;
};

static void reading_release(struct reading *reading)
{
    buffer_release(&reading->word.text);
}

void parser_add_gap(struct parser_word *word, enum shell_filling filling, enum shell_spread spread)
{
    buffer_append_byte(&word->text, SHELL_GAP);
    word->filling = filling > word->filling ? filling : word->filling;
    word->spread = spread > word->spread ? spread : word->spread;
}

enum status parse_single_quoted(struct parser *parser, struct parser_word *word)
{
    struct slice rest = slice_from(parser->text, parser->at);
    struct slice quoted;
    if (!slice_cut(&rest, '\'', &quoted)) {
        return parser_refuse(parser);
    }
    buffer_append(&word->text, quoted);
    parser->at += quoted.length + 1;
    return STATUS_OK;
}

/* With PARSER_END for `closer`, reads the body of a here-document. */
enum status parse_double_quoted(struct parser *parser, struct parser_word *word, int closer)
{
    for (;;) {
        parser_peek(parser);
        int next = parser_take_raw(parser);
        if (next == closer) {
            return STATUS_OK;
        }
        if (next == PARSER_END) {
            return parser_refuse(parser);
        }
        if (next == '$') {
            TRY(parse_dollar(parser, word, true));
        } else if (next == '`') {
            TRY(parse_backquoted(parser, word, true));
        } else {
            if (next == '\\' && parser->at < parser->text.length &&
                parser_is_among(parser->text.data[parser->at], "$`\"\\")) {
                next = parser_take_raw(parser);
            }
            buffer_append_byte(&word->text, (char)next);
        }
    }
}

static int digit_value(int character)
{
    if (character >= 0x80 || !isxdigit(character)) {
        return 16;
    }
    return isdigit(character) ? character - '0' : tolower(character) - 'a' + 10;
}

/* Takes up to `most` digits. Gives 0 if there are none. */
static uint32_t take_digits(struct slice *rest, int base, size_t most)
{
    uint32_t value = 0;
    for (; most > 0 && rest->length > 0 && digit_value((unsigned char)rest->data[0]) < base;
         most--) {
        value = value * (uint32_t)base + (uint32_t)digit_value((unsigned char)rest->data[0]);
        *rest = slice_from(*rest, 1);
    }
    return value;
}

/* The ASCII character that an escape of $'...' stands for, or 0 if it is anything else. */
static char take_escape(struct slice *rest)
{
    static const char letters[] = "abeEfnrtv\\'\"?";
    static const char meanings[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
    int letter = (unsigned char)rest->data[0];
    uint32_t value = 0;
    if (digit_value(letter) < 8) {
        value = take_digits(rest, 8, 3);
    } else {
        *rest = slice_from(*rest, 1);
        if (parser_is_among(letter, letters)) {
            return meanings[strchr(letters, letter) - letters];
        }
        if (parser_is_among(letter, "xuU")) {
            value = take_digits(rest, 16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
        }
    }
    return (char)(value < 0x80 ? value : 0);
}

static enum status parse_escaped_string(struct parser *parser, struct parser_word *word)
{
    size_t start = parser->at;
    for (int next = 0; next != '\'';) {
        next = parser_take_raw(parser);
        if (next == PARSER_END || (next == '\\' && parser_take_raw(parser) == PARSER_END)) {
            return parser_refuse(parser);
        }
    }
    struct slice rest = slice_make(parser->text.data + start, parser->at - start - 1);
    struct slice plain;
    while (slice_cut(&rest, '\\', &plain) && rest.length > 0) {
        buffer_append(&word->text, plain);
        char meant = take_escape(&rest);
        if (meant == '\0') {
            /* It may be NUL, which ends the string, so the gap takes in the rest. */
            parser_add_gap(word, SHELL_ANYTHING, SHELL_ONE_WORD);
            return STATUS_OK;
        }
        buffer_append_byte(&word->text, meant);
    }
    buffer_append(&word->text, plain);
    return STATUS_OK;
}

static void add_unquoted(struct reading *reading, char character)
{
    struct buffer *text = &reading->word.text;
    size_t opener = NOWHERE;
    if (character == '*' || character == '?') {
        parser_add_gap(&reading->word, SHELL_ANYTHING, SHELL_LIKE_WORDS);
        return;
    }
    if (character == '[' && reading->first_bracket == NOWHERE) {
        reading->first_bracket = text->length;
    } else if (character == '{' && reading->first_brace == NOWHERE) {
        reading->first_brace = text->length;
    } else if (character == ',' || (character == '.' && slice_ends_with(buffer_slice(text), "."))) {
        reading->has_alternatives = reading->first_brace != NOWHERE;
    } else if (character == ']') {
        opener = reading->first_bracket;
    } else if (character == '}' && reading->has_alternatives) {
        opener = reading->first_brace;
    }
    buffer_append_byte(text, character);
    if (opener != NOWHERE) {
        reading->gap_start = opener < reading->gap_start ? opener : reading->gap_start;
        reading->gap_end = text->length;
    }
}

/* The names in ~name, ~+ and ~- are part of what is replaced. */
static void parse_tilde(struct parser *parser, struct parser_word *word)
{
    const size_t start = parser->at;
    for (int next = parser_peek(parser);
         next < 0x80 && (isalnum(next) || parser_is_among(next, "+-_."));
         next = parser_peek(parser)) {
        parser->at++;
    }
    const char *home = parser->at == start ? parser_look_up(parser, slice_of("HOME")) : NULL;
    if (home != NULL) {
        buffer_append_text(&word->text, home);
    } else {
        parser_add_gap(word, SHELL_ANYTHING, SHELL_ONE_WORD);
    }
}

static enum status parse_part(struct parser *parser, struct reading *reading, bool is_first)
{
    struct parser_word *word = &reading->word;
    size_t start = parser->at;
    if (parser_accept(parser, "<(") || parser_accept(parser, ">(")) {
        buffer_append_text(&word->text, "/dev/fd/");
        parser_add_gap(word, SHELL_NUMBERS, SHELL_ONE_WORD);
        return parse_substitution(parser);
    }
    if (parser_accept(parser, "$'")) {
        TRY(parser_note_bashism(parser, start));
        return parse_escaped_string(parser, word);
    }
    if (parser_accept(parser, "$\"")) {
        /* A catalogue of translations can put any text here, and bash expands that. */
        TRY(parse_double_quoted(parser, word, '"'));
        return parser_doubt(parser, parser_since(parser, start), "a translation can replace it");
    }
    int next = parser_take_raw(parser);
    switch (next) {
    case '\'':
        return parse_single_quoted(parser, word);
    case '"':
        return parse_double_quoted(parser, word, '"');
    case '$':
        return parse_dollar(parser, word, false);
    case '`':
        return parse_backquoted(parser, word, false);
    case '\\':
        next = parser_take_raw(parser);
        buffer_append_byte(&word->text, (char)(next == PARSER_END ? '\\' : next));
        return STATUS_OK;
    default:
        if (next == '~' && is_first) {
            parse_tilde(parser, word);
        } else {
            add_unquoted(reading, (char)next);
        }
        return STATUS_OK;
    }
}

/* True for {1..10} and {1,2,3}. */
static bool lists_numbers(struct slice braces)
{
    for (size_t at = 0; at < braces.length; at++) {
        if (!parser_is_among(braces.data[at], "{}0123456789.,")) {
            return false;
        }
    }
    return true;
}

static enum status close_gap(struct parser *parser, struct reading *reading, size_t start)
{
    struct parser_word *word = &reading->word;
    AUTO_BUFFER struct buffer whole = word->text;
    word->text = buffer_make(PARSER_TEXT_LIMIT);
    TRY(buffer_check(&whole, parser->error));
    struct slice gap =
        slice_from(slice_upto(buffer_slice(&whole), reading->gap_end), reading->gap_start);
    buffer_append(&word->text, slice_upto(buffer_slice(&whole), reading->gap_start));
    parser_add_gap(word, lists_numbers(gap) ? SHELL_NUMBERS : SHELL_ANYTHING, SHELL_LIKE_WORDS);
    buffer_append(&word->text, slice_from(buffer_slice(&whole), reading->gap_end));

    /* Braces expand first: {$,}{x@P} makes a new expansion, and {Z..a} passes a backslash. */
    bool is_odd_range = memmem(gap.data, gap.length, "..", 2) != NULL && !lists_numbers(gap) &&
                        strpbrk(buffer_text(&whole), "$`") != NULL;
    if (reading->has_alternatives && (is_odd_range || memchr(gap.data, '$', gap.length) != NULL)) {
        return parser_doubt(parser, parser_since(parser, start),
                            "its braces can build another expansion");
    }
    return STATUS_OK;
}

enum status parse_word(struct parser *parser, struct shell_word *word)
{
    CLEANUP(reading_release)
    struct reading reading = {
        .word.text = buffer_make(PARSER_TEXT_LIMIT),
        .first_bracket = NOWHERE,
        .first_brace = NOWHERE,
        .gap_start = NOWHERE,
    };
    if (!parser_sees_word(parser)) {
        return parser_refuse(parser);
    }
    size_t start = parser->at;
    while (parser_sees_word(parser)) {
        TRY(parse_part(parser, &reading, parser->at == start));
    }
    if (reading.gap_start != NOWHERE) {
        TRY(close_gap(parser, &reading, start));
    }
    *word = (struct shell_word){.spread = reading.word.spread, .filling = reading.word.filling};
    return parser_keep(parser, &reading.word.text, &word->text);
}
