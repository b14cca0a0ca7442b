/* Characters and tokens. */
#include <ctype.h>

#include "policy/shell/parser.h"

#define WORD_ENDS " \t\n;&|()<>"

bool parser_is_among(int character, const char *characters)
{
    return character > 0 && strchr(characters, character) != NULL;
}

/* bash drops backslash-newline before it reads tokens, so one can stand inside any of them. */
int parser_peek(struct parser *parser)
{
    const struct slice text = parser->text;
    while (parser->at + 1 < text.length && text.data[parser->at] == '\\' &&
           text.data[parser->at + 1] == '\n') {
        parser->at += 2;
    }
    return parser->at < text.length ? (unsigned char)text.data[parser->at] : PARSER_END;
}

int parser_take_raw(struct parser *parser)
{
    return parser->at < parser->text.length ? (unsigned char)parser->text.data[parser->at++]
                                            : PARSER_END;
}

bool parser_accept(struct parser *parser, const char *token)
{
    if (parser_peek(parser) != token[0]) {
        return false;
    }
    size_t start = parser->at;
    for (; *token != '\0'; token++) {
        if (parser_peek(parser) != *token) {
            parser->at = start;
            return false;
        }
        parser->at++;
    }
    return true;
}

bool parser_sees(struct parser *parser, const char *token)
{
    parser_peek(parser);
    size_t start = parser->at;
    bool is_there = parser_accept(parser, token);
    parser->at = start;
    return is_there;
}

bool parser_sees_word(struct parser *parser)
{
    int next = parser_peek(parser);
    return (next != PARSER_END && !parser_is_among(next, WORD_ENDS)) || parser_sees(parser, "<(") ||
           parser_sees(parser, ">(");
}

bool parser_accept_keyword(struct parser *parser, const char *keyword)
{
    parser_peek(parser);
    size_t start = parser->at;
    if (parser_accept(parser, keyword) && !parser_sees_word(parser)) {
        return true;
    }
    parser->at = start;
    return false;
}

bool parser_sees_keyword(struct parser *parser, const char *keyword)
{
    parser_peek(parser);
    size_t start = parser->at;
    bool is_there = parser_accept_keyword(parser, keyword);
    parser->at = start;
    return is_there;
}

/* The slice is as written, so a name that is broken over lines holds a backslash. */
struct slice parser_take_name(struct parser *parser)
{
    int next = parser_peek(parser);
    size_t start = parser->at;
    size_t end = start;
    while (next == '_' || (next < 0x80 && (end == start ? isalpha(next) : isalnum(next)))) {
        end = ++parser->at;
        next = parser_peek(parser);
    }
    return slice_make(parser->text.data + start, end - start);
}

/* Also passes over a comment, which no backslash continues. */
void parser_skip_blanks(struct parser *parser)
{
    while (parser_peek(parser) == ' ' || parser_peek(parser) == '\t') {
        parser->at++;
    }
    if (parser_peek(parser) == '#') {
        while (parser->at < parser->text.length && parser->text.data[parser->at] != '\n') {
            parser->at++;
        }
    }
}

enum status parser_skip_lines(struct parser *parser)
{
    parser_skip_blanks(parser);
    while (parser_accept(parser, "\n")) {
        TRY(parse_heredoc_bodies(parser));
        parser_skip_blanks(parser);
    }
    return STATUS_OK;
}

struct slice parser_since(const struct parser *parser, size_t start)
{
    return slice_from(slice_upto(parser->text, parser->at), start);
}
