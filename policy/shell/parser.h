/*
 * What the parts of the shell parser share.
 *
 * A function fails with STATUS_MALFORMED at syntax that it does not cover, and with
 * STATUS_TOO_LARGE at a limit. parse_nested() and shell_parse() turn those into a doubt. The parser
 * never backs up by more than a token, so its time is linear in the text for each level of nesting.
 */
#pragma once

#include "base/buffer.h"
#include "policy/shell/shell.h"

#define PARSER_END (-1)
#define PARSER_TEXT_LIMIT (32 * MIB) /* of words and nested scripts together */

/* What holds for a whole command line, with the scripts nested in it. */
struct parser_findings {
    struct shell_script *script;
    shell_lookup *lookup; /* or NULL */
    const void *lookup_context;
    size_t depth;
    size_t word_count;
    size_t text_bytes;
    size_t moves;        /* how often the folder changes */
    bool blurs_moves;    /* a function, a trap or CDPATH makes it unclear when, or where to */
    bool rewires_output; /* /dev/stdout may be a file that was opened only to read */
    bool sets_text;      /* some variable may hold more than a number */
    struct slice counts; /* arithmetic on variables, which is harmless unless `sets_text` */
};

struct parser_heredoc {
    const char *delimiter;
    bool strips_tabs;
    bool expands;
};

#define PARSER_HEREDOC_LIMIT 16

struct parser {
    struct slice text;
    size_t at;
    struct parser_findings *findings;
    struct error *error;

    bool is_wrapped;      /* the text is an argument, as of `sh -c` */
    bool is_plain_sh;     /* for a shell that may read bash's own syntax otherwise */
    size_t substitutions; /* how many are open */

    shell_places here;     /* where the shell may be now */
    shell_places if_moved; /* where it is if the last command was a `cd` that worked; else 0 */

    /* Here-documents whose bodies start after the next line break. */
    struct parser_heredoc heredocs[PARSER_HEREDOC_LIMIT];
    size_t heredoc_count;
};

/* A word being read. */
struct parser_word {
    struct buffer text;
    enum shell_spread spread;
    enum shell_filling filling;
};

/* scan.c: characters and tokens. All but parser_take_raw() pass over backslash-newline. */
int parser_peek(struct parser *parser);
int parser_take_raw(struct parser *parser);
bool parser_accept(struct parser *parser, const char *token);
bool parser_sees(struct parser *parser, const char *token);
bool parser_accept_keyword(struct parser *parser, const char *keyword);
bool parser_sees_keyword(struct parser *parser, const char *keyword);
bool parser_sees_word(struct parser *parser);
bool parser_is_among(int character, const char *characters);
struct slice parser_take_name(struct parser *parser);
void parser_skip_blanks(struct parser *parser);
MUST_CHECK enum status parser_skip_lines(struct parser *parser);
struct slice parser_since(const struct parser *parser, size_t start);

#define parser_refuse(parser) fail((parser)->error, STATUS_MALFORMED, "syntax that is not covered")

/* script.c: what was found. */
MUST_CHECK enum status parser_enter(struct parser *parser); /* undo with findings->depth-- */
MUST_CHECK enum status parser_count_words(struct parser *parser, size_t count);
MUST_CHECK enum status parser_keep(struct parser *parser, const struct buffer *text,
                                   const char **kept);
MUST_CHECK enum status parser_add_command(struct parser *parser,
                                          const struct shell_command *command);
MUST_CHECK enum status parser_doubt(struct parser *parser, struct slice source, const char *why);
MUST_CHECK enum status parser_note_bashism(struct parser *parser, size_t start);
const char *parser_look_up(const struct parser *parser, struct slice variable); /* or NULL */
MUST_CHECK enum status parser_add_value(struct parser *parser, struct shell_word value);
MUST_CHECK enum status parser_move(struct parser *parser, const char *folder); /* NULL: unknown */

/* A parser for other text, run from where this one stands. The text must outlive the script. */
struct parser parser_within(const struct parser *parser, struct slice text);
MUST_CHECK enum status parse_nested(struct parser *nested);

/* word.c */
MUST_CHECK enum status parse_word(struct parser *parser, struct shell_word *word);
MUST_CHECK enum status parse_double_quoted(struct parser *parser, struct parser_word *word,
                                           int closer);
MUST_CHECK enum status parse_single_quoted(struct parser *parser, struct parser_word *word);
void parser_add_gap(struct parser_word *word, enum shell_filling filling, enum shell_spread spread);

/* expansion.c: each starts after its opening characters. */
MUST_CHECK enum status parse_dollar(struct parser *parser, struct parser_word *word,
                                    bool is_quoted);
MUST_CHECK enum status parse_backquoted(struct parser *parser, struct parser_word *word,
                                        bool is_quoted);
MUST_CHECK enum status parse_substitution(struct parser *parser);
MUST_CHECK enum status parse_arithmetic(struct parser *parser, const char *closer);

/* redirect.c */
MUST_CHECK enum status parse_redirect(struct parser *parser, shell_places places, bool *found);
MUST_CHECK enum status parse_heredoc_bodies(struct parser *parser);

/* grammar.c: reads commands up to whatever closes them, which it leaves. */
MUST_CHECK enum status parse_list(struct parser *parser);
MUST_CHECK enum status parse_command(struct parser *parser);

/* simple.c */
MUST_CHECK enum status parse_simple_command(struct parser *parser);
MUST_CHECK enum status parse_conditional(struct parser *parser);

/* variables.c */
bool variable_is_own(struct slice name);
MUST_CHECK enum status variable_note_set(struct parser *parser, struct slice name,
                                         const struct shell_word *value, struct slice source);
MUST_CHECK enum status variable_note_loop(struct parser *parser, struct slice name,
                                          struct slice source);
MUST_CHECK enum status variable_note_arithmetic(struct parser *parser,
                                                const struct shell_word *word, struct slice source);

/* builtins.c and wrappers.c: what a command does besides running its program. */
MUST_CHECK enum status follow_builtin(struct parser *parser, struct shell_command *command);
MUST_CHECK enum status follow_wrapper(struct parser *parser, const struct shell_command *command);
MUST_CHECK enum status follow_script(struct parser *parser, const struct shell_command *command,
                                     const struct shell_word *script, bool is_plain_sh);
bool word_names_stream(const struct shell_word *word);
