#include "policy/rule/command.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/path.h"
#include "base/text.h"

void command_pattern_release(struct command_pattern *pattern)
{
    free(pattern->text);
    string_list_release(&pattern->words);
}

/* Quotes and backslashes keep a word together, as in a shell. */
static enum status take_word(struct slice *rest, struct buffer *word, struct error *error)
{
    char quote = '\0';
    while (rest->length > 0 && (quote != '\0' || !isspace((unsigned char)rest->data[0]))) {
        char next = rest->data[0];
        *rest = slice_from(*rest, 1);
        if (next == quote) {
            quote = '\0';
        } else if (quote == '\0' && (next == '\'' || next == '"')) {
            quote = next;
        } else if (quote == '\0' && next == '\\' && rest->length > 0) {
            buffer_append_byte(word, rest->data[0]);
            *rest = slice_from(*rest, 1);
        } else if (quote == '\0' && strchr("|&;<>()`", next) != NULL) {
            return fail(error, STATUS_INVALID,
                        "a pattern is one simple command, so %c would never match; write a pattern "
                        "for each command, a `path` for a redirect, or quotes around an argument",
                        next);
        } else {
            buffer_append_byte(word, next);
        }
    }
    return quote == '\0' ? buffer_check(word, error)
                         : fail(error, STATUS_INVALID, "the pattern's %c is never closed", quote);
}

enum status command_pattern_parse(struct slice text, struct command_pattern *pattern,
                                  struct error *error)
{
    pattern->text = slice_copy(slice_trim(text));
    if (pattern->text == NULL) {
        return fail_memory(error);
    }
    for (struct slice rest = slice_trim(text); rest.length > 0; rest = slice_trim(rest)) {
        AUTO_BUFFER struct buffer word = buffer_make(GLOB_LONGEST);
        pattern->is_open_ended = slice_is(rest, "*");
        TRY(take_word(&rest, &word, error));
        if (!pattern->is_open_ended || pattern->words.count == 0) {
            TRY(string_list_add(&pattern->words, buffer_slice(&word), error));
        }
    }
    if (pattern->words.count == 0) {
        return fail(error, STATUS_INVALID, "the pattern is empty");
    }
    struct slice program = slice_of(pattern->words.items[0]);
    struct slice name;
    if (slice_cut(&program, '=', &name) && text_is_name(name, GLOB_LONGEST, "_")) {
        return fail(error, STATUS_INVALID,
                    "a pattern starts with a program; an assignment would never match");
    }
    return STATUS_OK;
}

/* Only a star can match a gap, so this holds whatever fills it. */
static bool surely_matches(const char *pattern, const struct shell_word *word)
{
    return word->spread != SHELL_ANY_WORDS &&
           glob_matches(slice_of(pattern), slice_of(word->text), GLOB_WORD);
}

bool command_matches_narrowly(const struct command_pattern *pattern,
                              const struct shell_command *command)
{
    if (command->assigns || command->count < pattern->words.count ||
        (command->count > pattern->words.count && !pattern->is_open_ended)) {
        return false;
    }
    for (size_t at = 0; at < pattern->words.count; at++) {
        const char *wanted = pattern->words.items[at];
        const struct shell_word *word = &command->words[at];

        /* A bare star stands for one word, and braces could put several in its place. */
        if (!surely_matches(wanted, word) ||
            (word->spread != SHELL_ONE_WORD && strcmp(wanted, "*") == 0)) {
            return false;
        }
    }
    return true;
}

static bool names_program(struct slice pattern, struct slice program)
{
    struct slice name = path_base_name(pattern);
    if (!slice_is(name, "*") || name.length == pattern.length) {
        return glob_matches(name, path_base_name(program), GLOB_WORD);
    }

    /* A folder and a star mean what lies in a folder of that name, not every program there is. */
    struct slice folder = path_base_name(slice_upto(pattern, pattern.length - 2));
    struct slice segment;
    while (slice_cut(&program, '/', &segment)) {
        if (glob_matches(folder, segment, GLOB_WORD)) {
            return true;
        }
    }
    return false;
}

enum match command_matches_broadly(const struct command_pattern *pattern,
                                   const struct shell_command *command)
{
    char *const *wanted = pattern->words.items;
    const size_t count = pattern->words.count;
    if (command->doubt != NULL) {
        return MATCH_MAYBE;
    }
    if (command->count == 0 ||
        !names_program(slice_of(wanted[0]), slice_of(command->words[0].text))) {
        return MATCH_NO;
    }
    size_t surely = 1;
    size_t maybe = 1;
    for (size_t at = 1; at < command->count && surely < count; at++) {
        const struct shell_word *word = &command->words[at];
        surely += surely_matches(wanted[surely], word);
        bool can_serve = true;
        while (can_serve && maybe < count &&
               shell_word_could_match(word, slice_of(wanted[maybe]))) {
            maybe++;
            can_serve = word->spread != SHELL_ONE_WORD;
        }
    }
    if (surely == count) {
        return MATCH_YES;
    }
    return maybe == count ? MATCH_MAYBE : MATCH_NO;
}
