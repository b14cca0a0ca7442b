/* Redirects and here-documents. */
#include "policy/shell/parser.h"

enum redirect_kind {
    REDIRECT_FILE,
    REDIRECT_DESCRIPTOR,
    REDIRECT_STRING,
    REDIRECT_HEREDOC,
};

/* Each stands before those that start it. */
static const struct redirect_operator {
    const char *token;
    enum redirect_kind kind;
    bool reads;
    bool writes;
} OPERATORS[] = {
    {"<<<", REDIRECT_STRING, false, false},   {"<<-", REDIRECT_HEREDOC, false, false},
    {"<<", REDIRECT_HEREDOC, false, false},   {"<>", REDIRECT_FILE, true, true},
    {"<&", REDIRECT_DESCRIPTOR, true, false}, {"<", REDIRECT_FILE, true, false},
    {">&", REDIRECT_DESCRIPTOR, false, true}, {">>", REDIRECT_FILE, false, true},
    {">|", REDIRECT_FILE, false, true},       {">", REDIRECT_FILE, false, true},
    {"&>>", REDIRECT_FILE, false, true},      {"&>", REDIRECT_FILE, false, true},
};

static const struct redirect_operator *accept_operator(struct parser *parser)
{
    size_t start = parser->at;
    bool has_number = false;
    while (parser_is_among(parser_peek(parser), "0123456789")) {
        has_number = true;
        parser->at++;
    }
    if (parser_is_among(parser_peek(parser), has_number ? "<>" : "<>&") &&
        !parser_sees_word(parser)) {
        for (size_t at = 0; at < COUNT_OF(OPERATORS); at++) {
            if (parser_accept(parser, OPERATORS[at].token)) {
                return &OPERATORS[at];
            }
        }
    }
    parser->at = start;
    return NULL;
}

static enum status parse_delimiter(struct parser *parser, bool strips_tabs)
{
    size_t start = parser->at;
    struct shell_word word;
    TRY(parse_word(parser, &word));

    /* bash expands nothing in a delimiter, so one that looks expandable was misread. */
    struct slice source = parser_since(parser, start);
    if (!shell_word_is_known(&word) || parser->heredoc_count == PARSER_HEREDOC_LIMIT ||
        memchr(source.data, '\n', source.length) != NULL ||
        memchr(source.data, '$', source.length) != NULL) {
        return parser_refuse(parser);
    }
    parser->heredocs[parser->heredoc_count++] = (struct parser_heredoc){
        .delimiter = word.text,
        .strips_tabs = strips_tabs,
        .expands = slice_is(source, word.text),
    };
    return STATUS_OK;
}

static bool names_descriptor(const struct shell_word *word)
{
    size_t digits = strspn(word->text, "0123456789");
    return digits > 0 && (word->text[digits] == '\0' || strcmp(word->text + digits, "-") == 0);
}

static enum status add_redirect(struct parser *parser, const struct shell_redirect *redirect)
{
    struct shell_script *script = parser->findings->script;
    if (script->redirect_count == SHELL_COMMAND_LIMIT) {
        return fail(parser->error, STATUS_TOO_LARGE, "too many redirects");
    }
    struct shell_redirect *added = LIST_PUSH(script->redirects, script->redirect_count);
    if (added == NULL) {
        return fail_memory(parser->error);
    }
    *added = *redirect;
    return STATUS_OK;
}

enum status parse_redirect(struct parser *parser, shell_places places, bool *found)
{
    size_t start = parser->at;
    const struct redirect_operator *how = accept_operator(parser);
    *found = how != NULL;
    if (how == NULL) {
        return STATUS_OK;
    }
    if (how->token[0] == '&') {
        TRY(parser_note_bashism(parser, start));
    }
    parser_skip_blanks(parser);
    if (how->kind == REDIRECT_HEREDOC) {
        return parse_delimiter(parser, how->token[2] == '-');
    }
    if (how->kind == REDIRECT_DESCRIPTOR && parser_accept(parser, "-")) {
        return STATUS_OK; /* What follows the dash is another word, even without a space. */
    }
    struct shell_redirect redirect = {.places = places, .reads = how->reads, .writes = how->writes};
    bool is_pipe = parser_sees(parser, "<(") || parser_sees(parser, ">(");
    TRY(parse_word(parser, &redirect.target));
    redirect.source = parser_since(parser, start);
    const struct shell_word *target = &redirect.target;
    is_pipe = is_pipe && strcmp(target->text, "/dev/fd/\xFF") == 0;
    bool is_numbered = parser_is_among(redirect.source.data[0], "0123456789");
    if (how->kind == REDIRECT_DESCRIPTOR
            ? strcmp(target->text, "1") != 0 && strcmp(target->text, "2") != 0
            : how->reads && is_numbered) {
        parser->findings->rewires_output = true;
    }
    if (how->kind == REDIRECT_STRING || is_pipe ||
        (how->kind == REDIRECT_DESCRIPTOR && names_descriptor(target))) {
        return STATUS_OK;
    }
    if (how->kind == REDIRECT_DESCRIPTOR && strpbrk(target->text, "$`<>\\'\"*?[{~\xFF") != NULL) {
        TRY(parser_doubt(parser, redirect.source, "bash expands the word after >& twice"));
    }
    return add_redirect(parser, &redirect);
}

/* Where the body expands, backslash-newline joins lines, also into the delimiter. */
static void take_line(struct parser *parser, const struct parser_heredoc *heredoc,
                      struct buffer *body)
{
    bool is_at_start = true;
    for (;;) {
        if (heredoc->expands) {
            parser_peek(parser);
        }
        int next = parser_take_raw(parser);
        if (next == PARSER_END || next == '\n') {
            return;
        }
        is_at_start = is_at_start && next == '\t' && heredoc->strips_tabs;
        if (!is_at_start) {
            buffer_append_byte(body, (char)next);
        }
        if (next == '\\' && heredoc->expands && parser->at < parser->text.length) {
            buffer_append_byte(body, (char)parser_take_raw(parser));
        }
    }
}

static enum status parse_body(struct parser *parser, const struct parser_heredoc *heredoc)
{
    AUTO_BUFFER struct buffer body = buffer_make(PARSER_TEXT_LIMIT);
    struct slice delimiter = slice_of(heredoc->delimiter);
    while (parser->at < parser->text.length) {
        size_t line_start = body.length;
        size_t start = parser->at;
        take_line(parser, heredoc, &body);
        struct slice line = slice_from(buffer_slice(&body), line_start);
        if (slice_equal(line, delimiter)) {
            if (parser->at - start > delimiter.length + 1 && !heredoc->strips_tabs) {
                TRY(parser_note_bashism(parser, start));
            }
            buffer_truncate(&body, line_start);
            break;
        }

        /* Within $(...), bash also ends the body at a line such as "EOF)". */
        if (parser->substitutions > 0 &&
            slice_equal(slice_upto(line, delimiter.length), delimiter) &&
            memchr(line.data, ')', line.length) != NULL) {
            return parser_refuse(parser);
        }
        buffer_append_byte(&body, '\n');
    }
    TRY(buffer_check(&body, parser->error));
    if (!heredoc->expands || strpbrk(buffer_text(&body), "$`") == NULL) {
        return STATUS_OK;
    }
    const char *kept = NULL;
    TRY(parser_keep(parser, &body, &kept));
    struct parser nested = parser_within(parser, slice_of(kept));

    /* The body expands when its command runs, which may be before a `cd` on the same line. */
    nested.here |= parser->findings->moves > 0 ? SHELL_ELSEWHERE : 0;
    struct parser_word ignored = {.text = buffer_make(0)};
    enum status status = parse_double_quoted(&nested, &ignored, PARSER_END);
    buffer_release(&ignored.text);
    return status;
}

enum status parse_heredoc_bodies(struct parser *parser)
{
    size_t count = parser->heredoc_count;
    parser->heredoc_count = 0;
    for (size_t at = 0; at < count; at++) {
        TRY(parser_enter(parser));
        TRY(parse_body(parser, &parser->heredocs[at]));
        parser->findings->depth--;
    }
    return STATUS_OK;
}
