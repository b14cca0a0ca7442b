/*
 * What a bash command line would run and write, as far as its text tells. Whatever the text does
 * not tell becomes a command with a `doubt`, so nothing is ever left out in silence.
 */
#pragma once

#include "base/list.h"

#define SHELL_DEPTH_LIMIT 64
#define SHELL_COMMAND_LIMIT 10000 /* and as many redirects */
#define SHELL_WORD_LIMIT 100000
#define SHELL_FOLDER_LIMIT 32

/* Stands in a word for characters that only a run would tell. UTF-8 never holds this byte. */
#define SHELL_GAP '\xFF'

/* How many arguments a word becomes. */
enum shell_spread {
    SHELL_ONE_WORD,
    SHELL_LIKE_WORDS, /* a glob or braces: any number, each of which fits the text */
    SHELL_ANY_WORDS,  /* an expansion without quotes: any number, holding anything */
};

/* What the gaps of a word can hold. */
enum shell_filling {
    SHELL_NO_GAPS,
    SHELL_NUMBERS,
    SHELL_OWN_VARIABLES, /* variables that only the script itself would have set */
    SHELL_ANYTHING,
};

struct shell_word {
    const char *text; /* without its quotes */
    enum shell_spread spread;
    enum shell_filling filling;
};

struct shell_command {
    struct shell_word *words; /* the first is the program, and has no gaps; there may be none */
    size_t count;
    struct slice source; /* as written */
    const char *doubt;   /* why nobody can tell what this runs, or NULL */
    bool assigns;        /* it sets variables that could change what a program does */
    bool is_wrapped;     /* another of the commands runs it */
};

/* A set of the script's folders: bit N is folders.items[N]. */
typedef uint64_t shell_places;
#define SHELL_ELSEWHERE ((shell_places)1 << 63) /* a folder that the text does not tell */

struct shell_redirect {
    struct shell_word target;
    struct slice source;
    shell_places places; /* where the shell may be when it opens the target */
    bool reads;
    bool writes;
};

/* Owns the texts of its words. Sources are borrowed from it, or from the command line. */
struct shell_script {
    struct shell_command *commands;
    size_t command_count;
    struct shell_redirect *redirects;
    size_t redirect_count;
    struct string_list folders; /* normal paths from the starting folder, which is the first */
    struct shell_word *values;  /* of assignments and loops */
    size_t value_count;
    bool passed_limit; /* so a part was not read, and is in doubt */
    struct string_list texts;
};

/* Fills a zeroed script, with at least one command. Fails only without memory. */
MUST_CHECK enum status shell_parse(struct slice command_line, struct shell_script *script,
                                   struct error *error);

/* The text of a variable that the command starts with; or NULL. */
typedef const char *shell_lookup(const void *context, struct slice name);

/*
 * The same, but these variables and ~ stand for their texts. The command may set them anew, so this
 * serves to find files, and never to decide.
 */
MUST_CHECK enum status shell_parse_with(struct slice command_line, shell_lookup *lookup,
                                        const void *context, struct shell_script *script,
                                        struct error *error);
void shell_script_release(struct shell_script *script);
#define AUTO_SCRIPT CLEANUP(shell_script_release)

static inline bool shell_word_is_known(const struct shell_word *word)
{
    return word->filling == SHELL_NO_GAPS;
}

/* Whether some run could turn the word into one that the GLOB_WORD pattern matches. */
bool shell_word_could_match(const struct shell_word *word, struct slice pattern);

/* Whether a program of this base name is a shell, or runs a command that its arguments name. */
bool shell_is_wrapper(struct slice name);
