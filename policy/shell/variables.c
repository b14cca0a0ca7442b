/*
 * The ways in which a variable's text becomes a command. The main one is arithmetic: it evaluates
 * the text of each variable in it, and a subscript there, as in a[$(...)], runs.
 */
#include <ctype.h>

#include "base/text.h"
#include "policy/shell/parser.h"

/* By convention, what bash and other programs set or obey is in upper case. */
bool variable_is_own(struct slice name)
{
    if (!text_is_name(name, SIZE_MAX, "_") || !isalpha((unsigned char)name.data[0])) {
        return false;
    }
    return name.length == 1 ||
           (islower((unsigned char)name.data[0]) && !slice_ends_with(name, "_proxy") &&
            !slice_starts_with(name, "npm_config_"));
}

static bool is_run_by_bash(struct slice name)
{
    static const char *const names[] = {
        "BASH_ALIASES",
        "BASH_CMDS",
        "BASH_ENV",
        "BASHOPTS",
        "BASHPID",
        "ENV",
        "HISTCMD",
        "OPTIND",
        "PS0",
        "PS1",
        "PS2",
        "PS4",
        "RANDOM",
        "SECONDS",
        "SHELLOPTS",
        "SRANDOM",
        "PROMPT_COMMAND",
    };
    return text_index_of(name, names, COUNT_OF(names)) >= 0 || !text_is_name(name, SIZE_MAX, "_+");
}

static bool is_number(const struct shell_word *word)
{
    return word != NULL && word->filling <= SHELL_NUMBERS &&
           word->text[strspn(word->text, "0123456789-\xFF")] == '\0';
}

/* `value` is NULL if it could be anything. */
enum status variable_note_set(struct parser *parser, struct slice name,
                              const struct shell_word *value, struct slice source)
{
    struct parser_findings *findings = parser->findings;
    name.length -= slice_ends_with(name, "+");
    findings->sets_text = findings->sets_text || !is_number(value);
    findings->blurs_moves = findings->blurs_moves || slice_is(name, "CDPATH");

    /* ENV=production is common, and names a file that only an interactive shell would read. */
    bool is_plain_env =
        slice_is(name, "ENV") && value != NULL && text_is_name(slice_of(value->text), 64, "_-");
    if (is_run_by_bash(name) && !is_number(value) && !is_plain_env) {
        TRY(parser_doubt(parser, source, "bash can run the text of that variable"));
    }
    return value == NULL ? STATUS_OK : parser_add_value(parser, *value);
}

/* `for PATH in .` changes what every later program name means, as `PATH=.` does. */
enum status variable_note_loop(struct parser *parser, struct slice name, struct slice source)
{
    struct shell_command assignment = {
        .source = source,
        .assigns = true,
        .is_wrapped = parser->is_wrapped,
    };
    return variable_is_own(name) ? STATUS_OK : parser_add_command(parser, &assignment);
}

/* The worst that the names in an expression can hold. */
static enum shell_filling filling_of_names(const char *text)
{
    enum shell_filling worst = SHELL_NO_GAPS;
    while (*text != '\0') {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_') {
            length++;
        }
        struct slice name = slice_make(text, length);
        if (length > 0 && !isdigit((unsigned char)text[0])) {
            bool is_random = slice_is(name, "RANDOM") && text[length] != '=';
            if (!variable_is_own(name) && !is_random) {
                return SHELL_ANYTHING;
            }
            worst = SHELL_OWN_VARIABLES;
        }
        text += length == 0 ? 1 : length;
    }
    return worst;
}

enum status variable_note_arithmetic(struct parser *parser, const struct shell_word *word,
                                     struct slice source)
{
    enum shell_filling names = filling_of_names(word->text);
    enum shell_filling worst = names > word->filling ? names : word->filling;
    if (worst == SHELL_ANYTHING || strpbrk(word->text, "$`") != NULL) {
        return parser_doubt(parser, source, "arithmetic runs any command that its operands hold");
    }
    if (worst == SHELL_OWN_VARIABLES) {
        parser->findings->counts = source;
    }
    return STATUS_OK;
}
