/* Simple commands, with their assignments, and [[ ... ]]. */
#include "base/text.h"
#include "policy/shell/parser.h"

static void command_release(struct shell_command *command)
{
    free(command->words);
}

static enum status parse_array(struct parser *parser, struct slice name, size_t start)
{
    for (;;) {
        TRY(parser_skip_lines(parser));
        if (parser_accept(parser, ")")) {
            return parser_sees_word(parser) ? parser_refuse(parser) : STATUS_OK;
        }
        if (parser_accept(parser, "[")) {
            TRY(parse_arithmetic(parser, "]"));
        }
        struct shell_word item;
        TRY(parse_word(parser, &item));
        TRY(variable_note_set(parser, name, &item, parser_since(parser, start)));
    }
}

static enum status parse_assignment(struct parser *parser, bool *found)
{
    size_t start = parser->at;
    struct slice name = parser_take_name(parser);
    bool has_subscript = name.length > 0 && parser_accept(parser, "[");
    if (has_subscript) {
        TRY(parser_note_bashism(parser, start));
        TRY(parse_arithmetic(parser, "]"));
    }
    *found = name.length > 0 && (parser_accept(parser, "=") || parser_accept(parser, "+="));
    if (!*found) {
        parser->at = start;
        return has_subscript ? parser_refuse(parser) : STATUS_OK;
    }
    if (parser_accept(parser, "(")) {
        return parse_array(parser, name, start);
    }
    struct shell_word value = {.text = ""};
    if (parser_sees_word(parser)) {
        TRY(parse_word(parser, &value));
    }
    return variable_note_set(parser, name, &value, parser_since(parser, start));
}

static enum status parse_argument(struct parser *parser, struct shell_command *command)
{
    size_t start = parser->at;
    bool starts_with_brace = parser_sees(parser, "{");
    struct shell_word word;
    TRY(parse_word(parser, &word));
    struct slice text = slice_of(word.text);

    /* {name}>file is a redirect, which also sets a variable. */
    if (starts_with_brace && parser_is_among(parser_peek(parser), "<>") && !slice_is(text, "{}")) {
        return parser_refuse(parser);
    }
    if (command->count > 0 && slice_ends_with(text, "=") && parser_accept(parser, "(")) {
        TRY(parse_array(parser, slice_upto(text, text.length - 1), start)); /* local a=(b c) */
    }
    struct shell_word *added = LIST_PUSH(command->words, command->count);
    if (added == NULL) {
        return fail_memory(parser->error);
    }
    *added = word;
    return STATUS_OK;
}

/* The rest of `name() body`. The body is decided as if it ran. */
static enum status parse_definition(struct parser *parser, const struct shell_command *command)
{
    parser_skip_blanks(parser);
    if (command->count != 1 || command->assigns || !parser_accept(parser, ")")) {
        return parser_refuse(parser);
    }
    parser->findings->blurs_moves = true;
    TRY(parser_skip_lines(parser));
    return parse_command(parser);
}

enum status parse_simple_command(struct parser *parser)
{
    CLEANUP(command_release) struct shell_command command = {.is_wrapped = parser->is_wrapped};
    size_t start = parser->at;
    for (;; parser_skip_blanks(parser)) {
        bool found = false;
        TRY(parse_redirect(parser, parser->here, &found));
        if (!found && !parser_sees_word(parser)) {
            break;
        }
        if (!found && command.count == 0) {
            TRY(parse_assignment(parser, &found));
            command.assigns = command.assigns || found;
        }
        if (!found) {
            TRY(parse_argument(parser, &command));
        }
        command.source = parser_since(parser, start);
    }
    if (parser_accept(parser, "(")) {
        return parse_definition(parser, &command);
    }
    if (command.source.length == 0) {
        return parser_refuse(parser);
    }
    parser->if_moved = 0;
    return command.count > 0 || command.assigns ? parser_add_command(parser, &command) : STATUS_OK;
}

static bool evaluates_operands(const struct shell_word *word)
{
    static const char *const operators[] = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"};
    return text_index_of(slice_of(word->text), operators, COUNT_OF(operators)) >= 0;
}

static enum status parse_operand_after(struct parser *parser, struct shell_word *previous,
                                       size_t start)
{
    struct shell_word word;
    TRY(parse_word(parser, &word));
    struct slice source = parser_since(parser, start);
    if (evaluates_operands(&word)) {
        TRY(variable_note_arithmetic(parser, previous, source));
    }
    bool is_odd_name =
        strcmp(previous->text, "-v") == 0 && !text_is_name(slice_of(word.text), SIZE_MAX, "_");
    if (evaluates_operands(previous) || is_odd_name) {
        TRY(variable_note_arithmetic(parser, &word, source));
    }
    *previous = word;
    return parser_add_value(parser, word);
}

enum status parse_conditional(struct parser *parser)
{
    struct shell_word previous = {.text = ""};
    size_t start = parser->at;
    size_t open = 0;
    for (;;) {
        int next = parser_peek(parser);
        if (parser_accept_keyword(parser, "]]")) {
            return open == 0 ? STATUS_OK : parser_refuse(parser);
        }

        /* Whether # starts a comment here depends on whether it stands in a regex. */
        if (parser_is_among(next, "#;") || next == PARSER_END || (next == ')' && open == 0) ||
            (next == '\n' && parser->heredoc_count > 0)) {
            return parser_refuse(parser);
        }
        if (parser_sees_word(parser)) {
            TRY(parse_operand_after(parser, &previous, start));
        } else {
            open += next == '(';
            open -= next == ')';
            parser->at++;
        }
    }
}
