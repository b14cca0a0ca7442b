/* Command lines, which are parsed and never run. */
#include "base/text.h"
#include "policy/shell/shell.h"
#include "tests/fuzz/fuzz.h"

#define MARKER "marker-program"

static void check_word(const struct shell_word *word)
{
    insist(word->text != NULL);
    insist(!shell_word_is_known(word) || strchr(word->text, SHELL_GAP) == NULL);
    insist(shell_word_could_match(word, slice_of("*")));
}

/* A source is quoted to people, so it must be readable memory and whole characters. */
static void check_script(const struct shell_script *script)
{
    bool has_doubt = false;
    insist(script->command_count > 0 && script->folders.count <= SHELL_FOLDER_LIMIT);
    for (size_t at = 0; at < script->command_count; at++) {
        const struct shell_command *command = &script->commands[at];
        has_doubt = has_doubt || command->doubt != NULL;
        insist(memchr(command->source.data, '\0', command->source.length) == NULL);
        insist(command->count == 0 || shell_word_is_known(&command->words[0]));
        for (size_t index = 0; index < command->count; index++) {
            check_word(&command->words[index]);
        }
    }
    insist(has_doubt || !script->passed_limit);
    if (script->command_count > 1) {
        fuzz_reach();
    }
    for (size_t at = 0; at < script->redirect_count; at++) {
        const struct shell_redirect *redirect = &script->redirects[at];
        check_word(&redirect->target);
        insist(memchr(redirect->source.data, '\0', redirect->source.length) == NULL);
        insist((redirect->places & ~SHELL_ELSEWHERE) >> script->folders.count == 0);
    }
    for (size_t at = 0; at < script->value_count; at++) {
        check_word(&script->values[at]);
    }
}

/* Nothing that follows a command can hide it: it is found, or something is in doubt. */
static void check_nothing_hides(struct slice text)
{
    struct error error;
    AUTO_BUFFER struct buffer line = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_SCRIPT struct shell_script script = {0};
    buffer_printf(&line, MARKER "\n%.*s", SLICE_PRINT(text));
    insist_ok(shell_parse(buffer_slice(&line), &script, &error));
    bool is_seen = false;
    for (size_t at = 0; at < script.command_count; at++) {
        const struct shell_command *command = &script.commands[at];
        is_seen = is_seen || command->doubt != NULL ||
                  (command->count > 0 && strcmp(command->words[0].text, MARKER) == 0);
    }
    insist(is_seen);
}

/* Any text in single quotes is one argument, and comes back as it was. */
static void check_quoting(struct slice text)
{
    struct error error;
    AUTO_BUFFER struct buffer line = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_SCRIPT struct shell_script script = {0};
    buffer_append_text(&line, MARKER " '");
    struct slice rest = text;
    struct slice piece;
    while (slice_cut(&rest, '\'', &piece)) {
        buffer_printf(&line, "%.*s'\\''", SLICE_PRINT(piece));
    }
    buffer_printf(&line, "%.*s'", SLICE_PRINT(piece));
    insist_ok(shell_parse(buffer_slice(&line), &script, &error));
    insist(script.command_count == 1 && script.redirect_count == 0);
    insist(script.commands[0].doubt == NULL && script.commands[0].count == 2);
    insist(slice_is(text, script.commands[0].words[1].text));
}

void fuzz_one(struct slice input)
{
    struct error error;
    AUTO_SCRIPT struct shell_script script = {0};
    insist_ok(shell_parse(input, &script, &error));

    /* A real command line comes from a JSON string. */
    if (text_is_valid(input)) {
        check_script(&script);
        check_nothing_hides(input);
        check_quoting(input);
    }
}
