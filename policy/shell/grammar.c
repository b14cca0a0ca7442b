/* Lists, pipelines and compound commands. */
#include "policy/shell/parser.h"

static enum status expect_keyword(struct parser *parser, const char *keyword)
{
    return parser_accept_keyword(parser, keyword) ? STATUS_OK : parser_refuse(parser);
}

static enum status parse_list_until(struct parser *parser, const char *keyword)
{
    TRY(parse_list(parser));
    return expect_keyword(parser, keyword);
}

static enum status parse_group(struct parser *parser)
{
    return parse_list_until(parser, "}");
}

static enum status parse_subshell(struct parser *parser)
{
    shell_places here = parser->here;
    TRY(parse_list(parser));
    parser->here = here;
    return parser_accept(parser, ")") ? STATUS_OK : parser_refuse(parser);
}

static enum status parse_if(struct parser *parser)
{
    do {
        TRY(parse_list_until(parser, "then"));
        TRY(parse_list(parser));
    } while (parser_accept_keyword(parser, "elif"));
    if (parser_accept_keyword(parser, "else")) {
        TRY(parse_list(parser));
    }
    return expect_keyword(parser, "fi");
}

/* Reads the condition, which `for` leaves empty, and the body. */
static enum status parse_loop(struct parser *parser)
{
    struct shell_script *script = parser->findings->script;
    size_t first_redirect = script->redirect_count;
    shell_places before = parser->here;
    TRY(parse_list_until(parser, "do"));
    TRY(parse_list_until(parser, "done"));

    /* Each round then starts where the last one ended. */
    if (parser->here != before) {
        parser->here |= SHELL_ELSEWHERE;
        for (size_t at = first_redirect; at < script->redirect_count; at++) {
            script->redirects[at].places |= SHELL_ELSEWHERE;
        }
    }
    return STATUS_OK;
}

static enum status parse_loop_values(struct parser *parser)
{
    size_t start = parser->at;
    struct slice name = parser_take_name(parser);
    if (name.length == 0 || parser_sees_word(parser)) {
        return parser_refuse(parser);
    }
    struct slice source = parser_since(parser, start);
    TRY(variable_note_loop(parser, name, source));
    TRY(parser_skip_lines(parser));
    if (!parser_accept_keyword(parser, "in")) {
        return variable_note_set(parser, name, NULL, source);
    }
    for (parser_skip_blanks(parser); parser_sees_word(parser); parser_skip_blanks(parser)) {
        struct shell_word value;
        TRY(parse_word(parser, &value));
        TRY(variable_note_set(parser, name, &value, source));
    }
    return STATUS_OK;
}

static enum status parse_for(struct parser *parser)
{
    parser_skip_blanks(parser);
    TRY(parser_accept(parser, "((") ? parse_arithmetic(parser, "))") : parse_loop_values(parser));
    parser_skip_blanks(parser);
    parser_accept(parser, ";");
    TRY(parser_skip_lines(parser));
    return parser_sees_keyword(parser, "do") ? parse_loop(parser) : parser_refuse(parser);
}

static enum status parse_case_patterns(struct parser *parser)
{
    parser_accept(parser, "(");
    do {
        struct shell_word pattern;
        parser_skip_blanks(parser);
        TRY(parse_word(parser, &pattern));
        parser_skip_blanks(parser);
    } while (parser_accept(parser, "|"));
    return parser_accept(parser, ")") ? STATUS_OK : parser_refuse(parser);
}

static enum status parse_case(struct parser *parser)
{
    struct shell_word subject;
    parser_skip_blanks(parser);
    TRY(parse_word(parser, &subject));
    TRY(parser_skip_lines(parser));
    TRY(expect_keyword(parser, "in"));
    do {
        TRY(parser_skip_lines(parser));
        if (parser_sees_keyword(parser, "esac")) {
            break;
        }
        TRY(parse_case_patterns(parser));
        TRY(parse_list(parser));
    } while (parser_accept(parser, ";;&") || parser_accept(parser, ";;") ||
             parser_accept(parser, ";&"));
    return expect_keyword(parser, "esac");
}

/* The body is decided as if it ran, whether or not anything calls it. */
static enum status parse_function(struct parser *parser)
{
    struct shell_word name;
    parser_skip_blanks(parser);
    TRY(parse_word(parser, &name));
    parser_skip_blanks(parser);
    if (parser_accept(parser, "(")) {
        parser_skip_blanks(parser);
        if (!parser_accept(parser, ")")) {
            return parser_refuse(parser);
        }
    }
    parser->findings->blurs_moves = true;
    TRY(parser_skip_lines(parser));
    return parse_command(parser);
}

static enum status parse_coprocess(struct parser *parser)
{
    TRY(parser_doubt(parser, slice_of("coproc"), "the policy does not follow a coprocess"));
    return parse_command(parser);
}

static const struct {
    const char *keyword;
    enum status (*parse)(struct parser *parser);
    bool is_bashism;
} COMPOUNDS[] = {
    {"{", parse_group, false},          {"if", parse_if, false},
    {"while", parse_loop, false},       {"until", parse_loop, false},
    {"for", parse_for, false},          {"case", parse_case, false},
    {"select", parse_for, true},        {"[[", parse_conditional, true},
    {"function", parse_function, true}, {"coproc", parse_coprocess, true},
};

static enum status parse_compound(struct parser *parser, bool *found)
{
    size_t start = parser->at;
    *found = true;
    if (parser_accept(parser, "((")) {
        TRY(parser_note_bashism(parser, start));
        return parse_arithmetic(parser, "))");
    }
    if (parser_accept(parser, "(")) {
        return parse_subshell(parser);
    }
    for (size_t at = 0; at < COUNT_OF(COMPOUNDS); at++) {
        if (parser_accept_keyword(parser, COMPOUNDS[at].keyword)) {
            TRY(COMPOUNDS[at].is_bashism ? parser_note_bashism(parser, start) : STATUS_OK);
            return COMPOUNDS[at].parse(parser);
        }
    }
    *found = false;
    return STATUS_OK;
}

static bool sees_closer(struct parser *parser)
{
    static const char *const keywords[] = {"}", "then", "elif", "else", "fi", "do", "done", "esac"};
    for (size_t at = 0; at < COUNT_OF(keywords); at++) {
        if (parser_sees_keyword(parser, keywords[at])) {
            return true;
        }
    }
    return parser_peek(parser) == PARSER_END || parser_sees(parser, ")") ||
           parser_sees(parser, ";;") || parser_sees(parser, ";&");
}

enum status parse_command(struct parser *parser)
{
    shell_places places = parser->here;
    bool found = false;
    parser_skip_blanks(parser);
    if (sees_closer(parser) || parser_sees_keyword(parser, "!")) {
        return parser_refuse(parser);
    }
    TRY(parser_enter(parser));
    TRY(parse_compound(parser, &found));
    if (!found) {
        TRY(parse_simple_command(parser));
    }
    while (found) {
        parser_skip_blanks(parser);
        TRY(parse_redirect(parser, places, &found));
        parser->if_moved = 0;
    }
    parser->findings->depth--;
    return STATUS_OK;
}

/* `!` and `time` stand before a pipeline, and run nothing themselves. */
static bool accept_prefix(struct parser *parser)
{
    parser_skip_blanks(parser);
    size_t start = parser->at;
    if (parser_accept(parser, "! ") || parser_accept(parser, "!\t")) {
        return true;
    }
    if (parser_accept_keyword(parser, "time")) {
        parser_skip_blanks(parser);
        parser_accept_keyword(parser, "-p");
        parser_skip_blanks(parser);
        if (!parser_sees(parser, "-") && !parser->is_plain_sh) {
            return true;
        }
    }
    parser->at = start;
    return false;
}

static enum status parse_pipeline(struct parser *parser)
{
    bool is_lone = true;
    while (accept_prefix(parser)) {
        is_lone = false;
    }
    TRY(parse_command(parser));
    while (!parser_sees(parser, "||") &&
           (parser_accept(parser, "|&") || parser_accept(parser, "|"))) {
        is_lone = false;
        TRY(parser_skip_lines(parser));
        TRY(parse_command(parser));
    }
    parser->if_moved = is_lone ? parser->if_moved : 0;
    return STATUS_OK;
}

/* After `cd x &&` the folder is certain, until the chain ends or takes another branch. */
static enum status parse_chain(struct parser *parser)
{
    shell_places visited = 0;
    bool has_branched = false;
    for (;;) {
        TRY(parse_pipeline(parser));
        visited |= parser->here;
        if (parser_accept(parser, "&&")) {
            parser->here = parser->if_moved == 0 || has_branched ? parser->here : parser->if_moved;
        } else if (parser_accept(parser, "||")) {
            has_branched = true;
            parser->here = visited;
        } else {
            parser->here = visited;
            return STATUS_OK;
        }
        TRY(parser_skip_lines(parser));
    }
}

enum status parse_list(struct parser *parser)
{
    for (;;) {
        TRY(parser_skip_lines(parser));
        if (sees_closer(parser)) {
            return STATUS_OK;
        }
        TRY(parse_chain(parser));
        if (!sees_closer(parser) && !parser_sees(parser, "\n") && !parser_accept(parser, ";") &&
            !parser_accept(parser, "&")) {
            return parser_refuse(parser);
        }
    }
}
