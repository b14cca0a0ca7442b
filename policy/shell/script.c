/* Collects what the parser finds, within the limits. */
#include "base/glob.h"
#include "base/path.h"
#include "policy/shell/parser.h"

#define fail_limit(parser) fail((parser)->error, STATUS_TOO_LARGE, "past a limit of the parser")

void shell_script_release(struct shell_script *script)
{
    for (size_t at = 0; at < script->command_count; at++) {
        free(script->commands[at].words);
    }
    free(script->commands);
    free(script->redirects);
    free(script->values);
    string_list_release(&script->folders);
    string_list_release(&script->texts);
    *script = (struct shell_script){0};
}

enum status parser_enter(struct parser *parser)
{
    return ++parser->findings->depth > SHELL_DEPTH_LIMIT ? fail_limit(parser) : STATUS_OK;
}

enum status parser_count_words(struct parser *parser, size_t count)
{
    parser->findings->word_count += count;
    return parser->findings->word_count > SHELL_WORD_LIMIT ? fail_limit(parser) : STATUS_OK;
}

enum status parser_keep(struct parser *parser, const struct buffer *text, const char **kept)
{
    struct string_list *texts = &parser->findings->script->texts;
    TRY(buffer_check(text, parser->error));
    TRY(parser_count_words(parser, 1));
    parser->findings->text_bytes += text->length;
    if (parser->findings->text_bytes > PARSER_TEXT_LIMIT) {
        return fail_limit(parser);
    }
    TRY(string_list_add(texts, buffer_slice(text), parser->error));
    *kept = texts->items[texts->count - 1];
    return STATUS_OK;
}

static enum status store_command(struct parser *parser, const struct shell_command *command)
{
    struct shell_script *script = parser->findings->script;
    AUTO_FREE struct shell_word *words = calloc(command->count + 1, sizeof *words);
    struct shell_command *stored =
        words == NULL ? NULL : LIST_PUSH(script->commands, script->command_count);
    if (stored == NULL) {
        return fail_memory(parser->error);
    }
    for (size_t at = 0; at < command->count; at++) {
        words[at] = command->words[at];
    }
    *stored = *command;
    stored->words = TAKE(words);
    return STATUS_OK;
}

enum status parser_doubt(struct parser *parser, struct slice source, const char *why)
{
    return parser_add_command(parser, &(struct shell_command){.source = source, .doubt = why});
}

enum status parser_add_command(struct parser *parser, const struct shell_command *command)
{
    if (parser->findings->script->command_count >= SHELL_COMMAND_LIMIT) {
        return fail_limit(parser);
    }
    if (command->count == 0) {
        return store_command(parser, command);
    }
    if (!shell_word_is_known(&command->words[0])) {
        return parser_doubt(parser, command->source, "its program is only known once it runs");
    }
    struct shell_command followed = *command;
    TRY(parser_enter(parser));
    TRY(follow_builtin(parser, &followed));
    TRY(store_command(parser, &followed));
    TRY(follow_wrapper(parser, &followed));
    parser->findings->depth--;
    return STATUS_OK;
}

/* dash reads `[[ a || b ]]` as two commands, `((a))` as subshells and `a &> b c` as `a & c`. */
enum status parser_note_bashism(struct parser *parser, size_t start)
{
    return parser->is_plain_sh ? parser_doubt(parser, slice_from(parser->text, start),
                                              "sh may read this otherwise than bash does")
                               : STATUS_OK;
}

enum status parser_add_value(struct parser *parser, struct shell_word value)
{
    struct shell_script *script = parser->findings->script;
    struct shell_word *added = LIST_PUSH(script->values, script->value_count);
    if (added == NULL) {
        return fail_memory(parser->error);
    }
    *added = value;
    return STATUS_OK;
}

static enum status add_place(struct parser *parser, const char *from, const char *folder,
                             shell_places *places)
{
    struct string_list *folders = &parser->findings->script->folders;
    struct path path;
    if (path_join(from, slice_of(folder), &path, parser->error) != STATUS_OK) {
        *places |= SHELL_ELSEWHERE;
        return STATUS_OK;
    }
    size_t at = 0;
    while (at < folders->count && strcmp(folders->items[at], path.text) != 0) {
        at++;
    }
    *places |= at < SHELL_FOLDER_LIMIT ? (shell_places)1 << at : SHELL_ELSEWHERE;
    return at == folders->count && at < SHELL_FOLDER_LIMIT
               ? string_list_add(folders, slice_of(path.text), parser->error)
               : STATUS_OK;
}

/* A `cd` can fail, so the shell may also still be where it was. */
enum status parser_move(struct parser *parser, const char *folder)
{
    const struct string_list *folders = &parser->findings->script->folders;
    shell_places moved = folder == NULL ? SHELL_ELSEWHERE : 0;
    if (folder != NULL && folder[0] == '/') {
        TRY(add_place(parser, "/", folder, &moved));
    } else if (folder != NULL) {
        moved = parser->here & SHELL_ELSEWHERE;
        for (size_t at = 0; at < folders->count; at++) {
            if ((parser->here >> at & 1) != 0) {
                TRY(add_place(parser, folders->items[at], folder, &moved));
            }
        }
    }
    parser->findings->moves++;
    parser->here |= moved;
    parser->if_moved = moved;
    return STATUS_OK;
}

const char *parser_look_up(const struct parser *parser, struct slice variable)
{
    const struct parser_findings *findings = parser->findings;
    return findings->lookup == NULL ? NULL : findings->lookup(findings->lookup_context, variable);
}

struct parser parser_within(const struct parser *parser, struct slice text)
{
    return (struct parser){
        .text = text,
        .findings = parser->findings,
        .error = parser->error,
        .is_wrapped = parser->is_wrapped,
        .is_plain_sh = parser->is_plain_sh,
        .here = parser->here,
    };
}

enum status parse_nested(struct parser *nested)
{
    size_t depth = nested->findings->depth;
    enum status status = parse_list(nested);
    if (status == STATUS_MALFORMED || (status == STATUS_OK && parser_peek(nested) != PARSER_END)) {
        nested->findings->depth = depth;
        return parser_doubt(nested, nested->text,
                            "it is not bash, or uses syntax that the policy cannot read");
    }
    return status;
}

static enum status add_last_doubts(struct parser *parser)
{
    const struct parser_findings *findings = parser->findings;
    struct shell_script *script = findings->script;
    for (size_t at = 0; at < script->redirect_count; at++) {
        if (findings->blurs_moves && findings->moves > 0) {
            script->redirects[at].places |= SHELL_ELSEWHERE;
        }
        struct shell_word *target = &script->redirects[at].target;
        if (findings->rewires_output && word_names_stream(target) &&
            strcmp(target->text, "/dev/null") != 0) {
            target->filling = SHELL_ANYTHING;
        }
    }
    struct shell_command last = {.source = parser->text};
    if (script->passed_limit) {
        last.doubt = "it is too long or too deeply nested to read";
    } else if (findings->sets_text && findings->counts.length > 0) {
        last.source = findings->counts;
        last.doubt = "arithmetic runs any command that the text of a variable holds";
    }
    return last.doubt != NULL || script->command_count == 0 ? store_command(parser, &last)
                                                            : STATUS_OK;
}

enum status shell_parse(struct slice command_line, struct shell_script *script, struct error *error)
{
    return shell_parse_with(command_line, NULL, NULL, script, error);
}

enum status shell_parse_with(struct slice command_line, shell_lookup *lookup, const void *context,
                             struct shell_script *script, struct error *error)
{
    struct parser_findings findings = {
        .script = script, .lookup = lookup, .lookup_context = context};
    struct parser parser = {.text = command_line, .findings = &findings, .error = error, .here = 1};
    TRY(string_list_add(&script->folders, slice_of("."), error));
    enum status status = parse_nested(&parser);
    script->passed_limit = status == STATUS_TOO_LARGE;
    return status == STATUS_OK || script->passed_limit ? add_last_doubts(&parser) : status;
}

static bool ends_agree(struct slice left, struct slice right)
{
    size_t shared = left.length < right.length ? left.length : right.length;
    return slice_equal(slice_from(left, left.length - shared),
                       slice_from(right, right.length - shared));
}

static struct slice after_last(struct slice text, char byte)
{
    const char *last = memrchr(text.data, byte, text.length);
    return last == NULL ? text : slice_from(text, (size_t)(last - text.data) + 1);
}

bool shell_word_could_match(const struct shell_word *word, struct slice pattern)
{
    struct slice text = slice_of(word->text);
    if (word->spread == SHELL_ANY_WORDS) {
        return true;
    }
    if (shell_word_is_known(word)) {
        return glob_matches(pattern, text, GLOB_WORD);
    }
    struct slice pattern_start = glob_literal_prefix(pattern, GLOB_WORD);
    if (pattern_start.length == pattern.length && text.length <= GLOB_LONGEST) {
        char starred[GLOB_LONGEST];
        for (size_t at = 0; at < text.length; at++) {
            starred[at] = (char)(text.data[at] == SHELL_GAP ? '*' : text.data[at]);
        }
        return glob_matches(slice_make(starred, text.length), pattern, GLOB_WORD);
    }

    /* With a gap in each, some word fits both unless their starts or their ends differ. */
    struct slice start = slice_upto(text, (size_t)(strchrnul(word->text, SHELL_GAP) - word->text));
    return slice_equal(slice_upto(start, pattern_start.length),
                       slice_upto(pattern_start, start.length)) &&
           ends_agree(after_last(text, SHELL_GAP), after_last(pattern, '*'));
}
