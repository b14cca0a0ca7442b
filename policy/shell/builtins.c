/* The builtins that change folder, set variables, or turn their arguments into commands. */
#include "base/text.h"
#include "policy/shell/parser.h"

static const char ODD_NAME[] = "the name of a variable in it can hold a command";

static bool is_name(const char *text)
{
    return text_is_name(slice_of(text), SIZE_MAX, "_");
}

static bool is_option_with(const struct shell_word *word, const char *letters)
{
    return parser_is_among(word->text[0], "-+") && strpbrk(word->text, letters) != NULL;
}

static enum status follow_opaque(struct parser *parser, struct shell_command *command)
{
    return parser_doubt(parser, command->source, "it makes commands out of text as it runs");
}

static enum status follow_cd(struct parser *parser, struct shell_command *command)
{
    size_t at = command->count > 2 && strcmp(command->words[1].text, "--") == 0 ? 2 : 1;
    const struct shell_word *folder = at + 1 == command->count ? &command->words[at] : NULL;
    bool is_known = folder != NULL && shell_word_is_known(folder) &&
                    !parser_is_among(folder->text[0], "-+") &&
                    strcmp(command->words[0].text, "popd") != 0;
    if (command->count == 1 && strcmp(command->words[0].text, "cd") == 0) {
        return parser_move(parser, parser_look_up(parser, slice_of("HOME")));
    }
    return parser_move(parser, is_known ? folder->text : NULL);
}

bool word_names_stream(const struct shell_word *word)
{
    return !shell_word_is_known(word) || strstr(word->text, "dev/") != NULL ||
           strstr(word->text, "proc/") != NULL || strstr(word->text, "fd/") != NULL ||
           slice_ends_with(slice_of(word->text), "stdin");
}

/* A file is a program like any other, but this one runs within the shell. */
static enum status follow_source(struct parser *parser, struct shell_command *command)
{
    parser->findings->sets_text = true;
    if (command->count > 1 &&
        (word_names_stream(&command->words[1]) || command->words[1].text[0] == '-')) {
        TRY(follow_opaque(parser, command));
    }
    return parser_move(parser, NULL);
}

static enum status follow_trap(struct parser *parser, struct shell_command *command)
{
    size_t at = command->count > 1 && strcmp(command->words[1].text, "--") == 0 ? 2 : 1;
    if (at >= command->count ||
        (command->words[at].text[0] == '-' && strlen(command->words[at].text) <= 2 &&
         shell_word_is_known(&command->words[at]))) {
        return STATUS_OK;
    }
    parser->findings->blurs_moves = true;
    return follow_script(parser, command, &command->words[at], parser->is_plain_sh);
}

static enum status note_target(struct parser *parser, struct shell_command *command,
                               const char *name)
{
    command->assigns = command->assigns || !variable_is_own(slice_of(name));
    return is_name(name) ? variable_note_set(parser, slice_of(name), NULL, command->source)
                         : parser_doubt(parser, command->source, ODD_NAME);
}

/* `valued` lists the options that take a value which is no name. */
static enum status note_targets(struct parser *parser, struct shell_command *command, size_t first,
                                const char *valued)
{
    parser->findings->sets_text = true;
    for (size_t at = first; at < command->count; at++) {
        const struct shell_word *word = &command->words[at];
        if (word->text[0] != '-' || !shell_word_is_known(word)) {
            TRY(note_target(parser, command, word->text));
            continue;
        }
        const char *letter = strpbrk(word->text, valued);
        const char *array = strchr(word->text, 'a');
        if (array != NULL && array[1] != '\0' && (letter == NULL || array < letter)) {
            TRY(note_target(parser, command, array + 1));
        } else if (letter != NULL && letter[1] == '\0' && at + 1 < command->count &&
                   command->words[at + 1].spread == SHELL_ONE_WORD) {
            at++;
        }
    }
    return STATUS_OK;
}

static enum status follow_read(struct parser *parser, struct shell_command *command)
{
    return note_targets(parser, command, 1, "dinNptu");
}

static enum status follow_mapfile(struct parser *parser, struct shell_command *command)
{
    for (size_t at = 1; at < command->count; at++) {
        if (is_option_with(&command->words[at], "C")) {
            return follow_opaque(parser, command);
        }
    }
    return note_targets(parser, command, 1, "dnOsuc");
}

static enum status follow_getopts(struct parser *parser, struct shell_command *command)
{
    if (command->count < 3) {
        return command->count == 2 && command->words[1].spread != SHELL_ONE_WORD
                   ? follow_opaque(parser, command)
                   : STATUS_OK;
    }
    return note_target(parser, command, command->words[2].text);
}

static enum status follow_printf(struct parser *parser, struct shell_command *command)
{
    if (command->count < 2 || !shell_word_could_match(&command->words[1], slice_of("-v*"))) {
        return STATUS_OK;
    }
    bool names_one = strcmp(command->words[1].text, "-v") == 0 && command->count > 3 &&
                     !shell_word_could_match(&command->words[3], slice_of("-v*"));
    return note_target(parser, command, names_one ? command->words[2].text : "");
}

static enum status follow_declare(struct parser *parser, struct shell_command *command)
{
    bool is_array = false;
    for (size_t at = 1; at < command->count; at++) {
        const struct shell_word *word = &command->words[at];
        struct slice rest = slice_of(word->text);
        struct slice name;
        bool has_value = slice_cut(&rest, '=', &name);
        struct shell_word value = {.text = rest.data, .filling = word->filling};
        is_array = is_array || is_option_with(word, "aA");

        /* Integers and references evaluate what they are given, and arrays a text in brackets. */
        if (is_option_with(word, "in\xFF") || value.text[0] == '(' ||
            (is_array && !shell_word_is_known(word))) {
            return follow_opaque(parser, command);
        }
        if (!parser_is_among(word->text[0], "-+")) {
            TRY(variable_note_set(parser, name, has_value || !is_name(word->text) ? &value : NULL,
                                  command->source));
            if (!text_is_name(name, SIZE_MAX, "_+")) {
                return parser_doubt(parser, command->source, ODD_NAME);
            }
        }
    }
    return STATUS_OK;
}

static enum status follow_unset(struct parser *parser, struct shell_command *command)
{
    for (size_t at = 1; at < command->count; at++) {
        if (strpbrk(command->words[at].text, "[\xFF") != NULL) {
            return parser_doubt(parser, command->source, ODD_NAME);
        }
    }
    return STATUS_OK;
}

static enum status follow_wait(struct parser *parser, struct shell_command *command)
{
    for (size_t at = 1; at < command->count; at++) {
        const struct shell_word *word = &command->words[at];
        if (is_option_with(word, "p")) {
            return parser_doubt(parser, command->source, ODD_NAME);
        }
        struct shell_word gap = {.text = "", .filling = word->filling};
        TRY(variable_note_arithmetic(parser, &gap, command->source));
    }
    return STATUS_OK;
}

static enum status follow_let(struct parser *parser, struct shell_command *command)
{
    for (size_t at = 1; at < command->count; at++) {
        TRY(variable_note_arithmetic(parser, &command->words[at], command->source));
    }
    return STATUS_OK;
}

/* `test -v NAME` evaluates a subscript in the name, and both words can come out of one variable. */
static enum status follow_test(struct parser *parser, struct shell_command *command)
{
    for (size_t at = 1; at < command->count; at++) {
        const struct shell_word *word = &command->words[at];
        if (!shell_word_could_match(word, slice_of("-v")) || word->filling == SHELL_NUMBERS) {
            continue;
        }
        if (word->spread != SHELL_ONE_WORD) {
            struct shell_word gap = {.text = "", .filling = word->filling};
            TRY(variable_note_arithmetic(parser, &gap, command->source));
        }
        if (at + 1 < command->count && strpbrk(word[1].text, "[\xFF") != NULL) {
            return parser_doubt(parser, command->source, ODD_NAME);
        }
    }
    return STATUS_OK;
}

/* Most options change how later text is read: aliases, history, assignments among arguments. */
static enum status follow_options(struct parser *parser, struct shell_command *command)
{
    static const char *const harmless[] = {"dotglob", "failglob", "globstar", "nullglob"};
    bool is_set = strcmp(command->words[0].text, "set") == 0;
    for (size_t at = 1; at < command->count; at++) {
        const struct shell_word *word = &command->words[at];
        struct slice text = slice_of(word->text);
        if (is_set && slice_is(text, "--")) {
            break;
        }
        bool is_risky =
            is_set ? is_option_with(word, "kH") || slice_is(text, "keyword") ||
                         slice_starts_with(text, "hist")
                   : word->text[0] != '-' && text_index_of(text, harmless, COUNT_OF(harmless)) < 0;
        if (is_risky || !shell_word_is_known(word)) {
            return parser_doubt(parser, command->source, "it changes how bash reads what follows");
        }
    }
    return STATUS_OK;
}

static enum status follow_hash(struct parser *parser, struct shell_command *command)
{
    for (size_t at = 1; at < command->count; at++) {
        if (shell_word_could_match(&command->words[at], slice_of("-*p*"))) {
            return parser_doubt(parser, command->source, "it gives a program another name");
        }
    }
    return STATUS_OK;
}

static const struct {
    const char *name;
    enum status (*follow)(struct parser *parser, struct shell_command *command);
} BUILTINS[] = {
    {".", follow_source},
    {"[", follow_test},
    {"alias", follow_opaque},
    {"bind", follow_opaque},
    {"cd", follow_cd},
    {"compgen", follow_opaque},
    {"complete", follow_opaque},
    {"declare", follow_declare},
    {"enable", follow_opaque},
    {"eval", follow_opaque},
    {"export", follow_declare},
    {"fc", follow_opaque},
    {"getopts", follow_getopts},
    {"hash", follow_hash},
    {"let", follow_let},
    {"local", follow_declare},
    {"mapfile", follow_mapfile},
    {"popd", follow_cd},
    {"printf", follow_printf},
    {"pushd", follow_cd},
    {"read", follow_read},
    {"readarray", follow_mapfile},
    {"readonly", follow_declare},
    {"set", follow_options},
    {"shopt", follow_options},
    {"source", follow_source},
    {"test", follow_test},
    {"trap", follow_trap},
    {"typeset", follow_declare},
    {"unset", follow_unset},
    {"wait", follow_wait},
};

enum status follow_builtin(struct parser *parser, struct shell_command *command)
{
    const char *program = command->words[0].text;
    for (size_t at = 0; at < COUNT_OF(BUILTINS); at++) {
        if (BUILTINS[at].name[0] == program[0] && strcmp(BUILTINS[at].name, program) == 0) {
            return BUILTINS[at].follow(parser, command);
        }
    }
    return STATUS_OK;
}
