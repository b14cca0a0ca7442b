/* What starts with $ or a backquote: parameters, arithmetic and the output of commands. */
#include <ctype.h>

#include "policy/shell/parser.h"

#define NUMERIC_PARAMETERS "?#$!"

static void word_release(struct parser_word *word)
{
    buffer_release(&word->text);
}

static enum shell_spread spread_of(bool is_quoted)
{
    return is_quoted ? SHELL_ONE_WORD : SHELL_ANY_WORDS;
}

enum status parse_substitution(struct parser *parser)
{
    /* Versions of bash differ on where the body of such a here-document starts. */
    size_t start = parser->at;
    size_t waiting = parser->heredoc_count;
    shell_places here = parser->here;
    parser->substitutions++;
    TRY(parse_list(parser));
    parser->substitutions--;
    parser->here = here;
    struct slice inside = parser_since(parser, start);
    if (parser->heredoc_count != waiting ||
        (waiting > 0 && memchr(inside.data, '\n', inside.length) != NULL)) {
        return parser_refuse(parser);
    }
    return parser_accept(parser, ")") ? STATUS_OK : parser_refuse(parser);
}

enum status parse_backquoted(struct parser *parser, struct parser_word *word, bool is_quoted)
{
    AUTO_BUFFER struct buffer inside = buffer_make(PARSER_TEXT_LIMIT);
    size_t start = parser->at - 1;
    bool escapes_quote = false;
    while (!parser_accept(parser, "`")) {
        int next = parser_take_raw(parser);
        if (next == '\\') {
            next = parser_take_raw(parser);
            escapes_quote = escapes_quote || (is_quoted && next == '"');
            if (!parser_is_among(next, is_quoted ? "$`\\\"" : "$`\\")) {
                buffer_append_byte(&inside, '\\');
            }
        }
        if (next == PARSER_END) {
            return parser_refuse(parser);
        }
        buffer_append_byte(&inside, (char)next);
    }
    parser_add_gap(word, SHELL_ANYTHING, spread_of(is_quoted));
    if (escapes_quote) {
        TRY(parser_doubt(parser, parser_since(parser, start),
                         "\\\" between backquotes has several readings; use $(...)"));
    }
    const char *kept = NULL;
    TRY(parser_keep(parser, &inside, &kept));
    struct parser nested = parser_within(parser, slice_of(kept));
    return parse_nested(&nested);
}

/* Gathers the expression as a word, for variable_note_arithmetic() to judge. */
static enum status read_arithmetic(struct parser *parser, const char *closer,
                                   struct parser_word *expression)
{
    size_t open = 0;
    while (open > 0 || !parser_accept(parser, closer)) {
        parser_peek(parser);
        int next = parser_take_raw(parser);
        if (next == '$') {
            TRY(parse_dollar(parser, expression, true));
        } else if (next == '`') {
            TRY(parse_backquoted(parser, expression, true));
        } else if (next == '"') {
            TRY(parse_double_quoted(parser, expression, '"'));
        } else if (next == PARSER_END || parser_is_among(next, "'\\{}") ||
                   (parser_is_among(next, ")]") && open == 0)) {
            return parser_refuse(parser);
        } else {
            open += parser_is_among(next, "([");
            open -= parser_is_among(next, ")]");
            buffer_append_byte(&expression->text, (char)next);
        }
    }
    return buffer_check(&expression->text, parser->error);
}

enum status parse_arithmetic(struct parser *parser, const char *closer)
{
    CLEANUP(word_release) struct parser_word expression = {.text = buffer_make(PARSER_TEXT_LIMIT)};
    size_t start = parser->at;
    TRY(parser_enter(parser));
    TRY(read_arithmetic(parser, closer, &expression));
    parser->findings->depth--;
    struct slice source = parser_since(parser, start);
    struct shell_word word = {.text = buffer_text(&expression.text), .filling = expression.filling};
    return variable_note_arithmetic(parser, &word,
                                    slice_upto(source, source.length - strlen(closer)));
}

/* What follows the operator in ${name:-...} and its like, up to the closing brace. */
static enum status parse_operand(struct parser *parser, bool is_quoted, enum shell_spread *spread)
{
    CLEANUP(word_release) struct parser_word operand = {.text = buffer_make(PARSER_TEXT_LIMIT)};
    while (!parser_accept(parser, "}")) {
        if (parser_sees(parser, "<(") || parser_sees(parser, ">(") || parser_sees(parser, "$'") ||
            parser_sees(parser, "$\"")) {
            return parser_refuse(parser);
        }
        int next = parser_take_raw(parser);

        /* Within double quotes, whether a single quote quotes depends on the operator. */
        if (next == PARSER_END || (next == '\'' && is_quoted)) {
            return parser_refuse(parser);
        }
        if (next == '\\') {
            parser_take_raw(parser);
        } else if (next == '\'') {
            TRY(parse_single_quoted(parser, &operand));
        } else if (next == '"') {
            size_t start = parser->at;
            TRY(parse_double_quoted(parser, &operand, '"'));

            /* bash drops these inner quotes before it expands, which joins "$" to what follows. */
            struct slice inner = parser_since(parser, start);
            if (is_quoted &&
                (slice_ends_with(inner, "$\"") || memchr(inner.data, '\\', inner.length) != NULL)) {
                return parser_refuse(parser);
            }
        } else if (next == '$') {
            TRY(parse_dollar(parser, &operand, is_quoted));
        } else if (next == '`') {
            TRY(parse_backquoted(parser, &operand, is_quoted));
        }
    }
    *spread = operand.spread > *spread ? operand.spread : *spread;
    return STATUS_OK;
}

static enum status parse_operator(struct parser *parser, struct slice name, size_t start,
                                  bool is_quoted, enum shell_spread *spread)
{
    if (parser_accept(parser, "@")) {
        bool is_prompt = parser_sees(parser, "P");
        TRY(parse_operand(parser, is_quoted, spread));
        return is_prompt ? parser_doubt(parser, parser_since(parser, start),
                                        "@P runs any command that the variable's text holds")
                         : STATUS_OK;
    }
    if (parser_accept(parser, ":") && !parser_is_among(parser_peek(parser), "-=?+")) {
        return parse_arithmetic(parser, "}");
    }
    if (!parser_is_among(parser_peek(parser), "-=?+#%/^,")) {
        return parser_refuse(parser);
    }
    bool assigns = parser_sees(parser, "=");
    TRY(parse_operand(parser, is_quoted, spread));
    if (assigns) {
        TRY(variable_note_set(parser, name, NULL, parser_since(parser, start)));
        TRY(variable_note_loop(parser, name, parser_since(parser, start)));
    }
    return STATUS_OK;
}

static struct slice take_parameter(struct parser *parser, bool is_braced)
{
    struct slice name = parser_take_name(parser);
    size_t start = parser->at;
    if (name.length > 0 || !parser_is_among(parser_peek(parser), "0123456789@*-?#$!")) {
        return name;
    }
    bool is_number = isdigit(parser_take_raw(parser));
    while (is_braced && is_number && parser_is_among(parser_peek(parser), "0123456789")) {
        parser->at++;
    }
    return parser_since(parser, start);
}

static void add_parameter(const struct parser *parser, struct parser_word *word, struct slice name,
                          enum shell_spread spread)
{
    const char *known = parser_look_up(parser, name);
    if (known != NULL) {
        buffer_append_text(&word->text, known);
    } else if (parser_is_among(name.data[0], NUMERIC_PARAMETERS) || slice_is(name, "RANDOM")) {
        parser_add_gap(word, SHELL_NUMBERS, SHELL_ONE_WORD);
    } else {
        parser_add_gap(word, variable_is_own(name) ? SHELL_OWN_VARIABLES : SHELL_ANYTHING, spread);
    }
}

static enum status parse_braced(struct parser *parser, struct parser_word *word, size_t start,
                                bool is_quoted)
{
    bool is_length = !parser_sees(parser, "#}") && parser_accept(parser, "#");
    bool is_indirect = !parser_sees(parser, "!}") && parser_accept(parser, "!");
    struct slice name = take_parameter(parser, true);
    enum shell_spread spread = spread_of(is_quoted && !slice_is(name, "@") && !is_indirect);
    if (name.length == 0 || (slice_is(name, "$") && !parser_sees(parser, "}"))) {
        return parser_refuse(parser);
    }
    if (parser_accept(parser, "[@]")) {
        spread = SHELL_ANY_WORDS;
    } else if (!parser_accept(parser, "[*]") && parser_accept(parser, "[")) {
        TRY(parse_arithmetic(parser, "]"));
    }
    if (!parser_accept(parser, "}")) {
        TRY(parse_operator(parser, name, start, is_quoted, &spread));
        parser_add_gap(word, SHELL_ANYTHING, spread);
    } else if (is_length) {
        parser_add_gap(word, SHELL_NUMBERS, SHELL_ONE_WORD);
    } else {
        add_parameter(parser, word, name, spread);
    }
    return is_indirect ? parser_doubt(parser, parser_since(parser, start),
                                      "a name taken from a variable can hold a command")
                       : STATUS_OK;
}

enum status parse_dollar(struct parser *parser, struct parser_word *word, bool is_quoted)
{
    size_t start = parser->at - 1;
    if (parser_accept(parser, "((")) {
        parser_add_gap(word, SHELL_NUMBERS, SHELL_ONE_WORD);
        return parse_arithmetic(parser, "))");
    }
    if (parser_accept(parser, "(")) {
        parser_add_gap(word, SHELL_ANYTHING, spread_of(is_quoted));
        return parse_substitution(parser);
    }
    if (parser_accept(parser, "{")) {
        TRY(parser_enter(parser));
        TRY(parse_braced(parser, word, start, is_quoted));
        parser->findings->depth--;
        return STATUS_OK;
    }
    if (parser_sees(parser, "[")) {
        return parser_refuse(parser);
    }
    struct slice name = take_parameter(parser, false);
    if (name.length == 0) {
        buffer_append_byte(&word->text, '$');
    } else {
        add_parameter(parser, word, name, spread_of(is_quoted && !slice_is(name, "@")));
    }
    return STATUS_OK;
}
