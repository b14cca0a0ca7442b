/*
 * Text that is pasted from a page or a word processor, or written in another tool's syntax, can
 * look right and match nothing. Each refusal here says how to write the pattern if it was meant.
 */
#include "policy/lint/spelling.h"

#include <ctype.h>

#include "base/text.h"
#include "policy/policy.h"

#define FIRST_NON_ASCII 0x80

/* Emoji, and scripts such as Persian and Japanese, have these among their own characters. */
static bool belongs_beside(uint32_t neighbour, uint32_t character)
{
    bool is_joiner = character == 0x200C || character == 0x200D;
    bool is_selector = (character >= 0xFE00 && character <= 0xFE0F) || character >= 0xE0000;
    return neighbour >= FIRST_NON_ASCII && (is_joiner || is_selector || character == 0x3000);
}

/* What the character is mistaken for where it stands, or NULL. */
static const char *disguise_of(uint32_t previous, uint32_t character, uint32_t next,
                               enum spelling_kind kind)
{
    bool starts_word = previous == '\0' || (kind == SPELLING_COMMAND && previous == ' ');
    if (character < FIRST_NON_ASCII) {
        return NULL;
    }
    bool belongs = belongs_beside(previous, character) ||
                   (kind == SPELLING_WHOLE && !starts_word && belongs_beside(next, character));
    if (text_is_hidden(character) && !belongs) {
        return character == 0xA0 || character == 0x202F ? "a no-break space, not a space"
                                                        : "a blank or invisible character";
    }
    if (starts_word && character >= 0x2018 && character <= 0x201F) {
        return "a typographic quote, not ' or \"";
    }
    bool is_dash = (character >= 0x2010 && character <= 0x2015) || character == 0x2212;
    return is_dash && (starts_word || kind == SPELLING_COMMAND) ? "a typographic dash, not - or --"
                                                                : NULL;
}

static enum status check_characters(const struct yaml_node *node, enum spelling_kind kind,
                                    struct error *error)
{
    uint32_t previous = '\0';
    for (struct slice rest = slice_of(node->text); rest.length > 0 && !node->has_escapes;) {
        uint32_t character = 0;
        rest = slice_from(rest, text_decode(rest, &character));
        uint32_t next = '\0';
        if (rest.length > 0) {
            text_decode(rest, &next);
        }
        const char *disguise = disguise_of(previous, character, next, kind);
        if (disguise != NULL) {
            bool is_short = character <= UINT16_MAX;
            return yaml_fail(node, error,
                             "\"%.200s\" holds U+%04X, %s, so it would not match what it seems to; "
                             "type it again or, if you mean that character, write \\%c%0*X within "
                             "double quotes",
                             node->text, character, disguise, is_short ? 'u' : 'U',
                             is_short ? 4 : 8, character);
        }
        previous = character;
    }
    return STATUS_OK;
}

enum status spelling_check_texts(const struct yaml_node *node, enum spelling_kind kind,
                                 struct error *error)
{
    if (node == NULL) {
        return STATUS_OK;
    }
    for (size_t at = 0; at < node->count; at++) {
        TRY(spelling_check_texts(node->entries[at].key, kind, error));
        TRY(spelling_check_texts(node->entries[at].value, kind, error));
    }
    return node->kind == YAML_SCALAR ? check_characters(node, kind, error) : STATUS_OK;
}

/* Claude Code's permissions name a file as Read(PATH). */
static bool is_in_tool_syntax(struct slice text)
{
    return slice_ends_with(text, ")") &&
           (slice_starts_with(text, "Read(") || slice_starts_with(text, "Edit(") ||
            slice_starts_with(text, "Write("));
}

static enum status check_pattern(const struct yaml_node *node, enum spelling_kind kind,
                                 struct error *error)
{
    bool is_path = kind == SPELLING_WHOLE;
    if (node->is_plain && strstr(node->text, is_path ? "," : ", ") != NULL) {
        return yaml_fail(node, error,
                         "this is one pattern with a comma in it; for several, write [%.200s], and "
                         "for one, put it in quotes",
                         node->text);
    }
    if (is_path && node->is_plain && strchr(node->text, '\\') != NULL) {
        return yaml_fail(node, error,
                         "in \"%.200s\" the \\ is part of a name; separate folders with /, or if "
                         "you mean it, put the path in single quotes",
                         node->text);
    }
    if (is_path && is_in_tool_syntax(slice_of(node->text))) {
        return yaml_fail(node, error,
                         "\"%.200s\" would match only a file of just that name; write the path "
                         "alone, or if you mean that name, put ./ before it",
                         node->text);
    }
    return check_characters(node, kind, error);
}

static enum status check_patterns(const struct yaml_node *node, enum spelling_kind kind,
                                  struct error *error)
{
    for (size_t at = 0; node != NULL && at < yaml_item_count(node); at++) {
        TRY(check_pattern(yaml_item(node, at), kind, error));
    }
    return STATUS_OK;
}

/*
 * Other tools read `git diff*` and `git diff:*` as any command that starts so. Here the star ends
 * with its word. To read it otherwise would let an `allow` on `rm build*` remove anything.
 */
static enum status check_last_star(const struct yaml_node *node, bool allows, struct error *error)
{
    struct slice text = slice_trim(slice_of(node->text));
    const char *space = memrchr(text.data, ' ', text.length);
    struct slice before = slice_upto(text, space == NULL ? 0 : (size_t)(space + 1 - text.data));
    struct slice word = slice_from(text, before.length);
    bool has_colon = slice_ends_with(word, ":*");

    /* An `ask` or a `deny` matches whatever words follow, so only the colon can mislead there. */
    if (!has_colon && !(allows && slice_ends_with(word, "*"))) {
        return STATUS_OK;
    }
    struct slice stem = slice_upto(word, word.length - (has_colon ? 2 : 1));
    bool is_meant = has_colon
                        ? stem.length == 0 || strcspn(word.data, "*'\"\\") < stem.length
                        : !text_is_name(stem, stem.length, before.length == 0 ? "-_./" : "-_") ||
                              !isalnum((unsigned char)stem.data[stem.length - 1]);
    if (is_meant) {
        return STATUS_OK;
    }
    return yaml_fail(node, error,
                     "in \"%.200s\" the * stays within its word; for any further words write "
                     "\"%.*s%.*s *\", and for any word that starts so write \"%.*s'%.*s'\"",
                     node->text, (int)before.length, before.data, (int)stem.length, stem.data,
                     (int)before.length, before.data, (int)word.length, word.data);
}

static enum status check_rule(const struct yaml_node *rule, struct error *error)
{
    const struct yaml_node *commands = yaml_get(rule, "command");
    bool allows = strcmp(yaml_get(rule, "effect")->text, POLICY_EFFECT_NAMES[POLICY_ALLOW]) == 0;
    TRY(check_patterns(commands, SPELLING_COMMAND, error));
    for (size_t at = 0; commands != NULL && at < yaml_item_count(commands); at++) {
        TRY(check_last_star(yaml_item(commands, at), allows, error));
    }
    TRY(check_patterns(yaml_get(rule, "path"), SPELLING_WHOLE, error));
    TRY(check_patterns(yaml_get(rule, "url_path"), SPELLING_WHOLE, error));
    TRY(spelling_check_texts(yaml_get(rule, "budget"), SPELLING_WHOLE, error));
    return spelling_check_texts(yaml_get(rule, "args"), SPELLING_WHOLE, error);
}

enum status spelling_check(const struct yaml_node *profile, struct error *error)
{
    TRY(check_patterns(yaml_get(profile, "hide"), SPELLING_WHOLE, error));
    TRY(check_patterns(yaml_get(profile, "file_write"), SPELLING_WHOLE, error));
    const struct yaml_node *rules = yaml_get(profile, "rules");
    for (size_t at = 0; rules != NULL && at < yaml_item_count(rules); at++) {
        TRY(check_rule(yaml_item(rules, at), error));
    }
    return STATUS_OK;
}
