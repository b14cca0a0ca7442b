#include "sandbox/git/config.h"

#include <ctype.h>
#include <strings.h>

static struct slice leading_word(struct slice text)
{
    size_t length = 0;
    while (length < text.length &&
           (isalnum((unsigned char)text.data[length]) || text.data[length] == '-')) {
        length++;
    }
    return slice_upto(text, length);
}

static void read_value(struct slice text, struct file_path *value)
{
    size_t length = 0;
    size_t kept = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < text.length && length + 1 < sizeof value->text; at++) {
        char byte = text.data[at];
        if (!is_quoted && (byte == '#' || byte == ';')) {
            break;
        }
        if (byte == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        at += byte == '\\' && at + 1 < text.length ? 1 : 0;
        value->text[length++] = text.data[at];
        kept = is_quoted || !isspace((unsigned char)byte) ? length : kept;
    }
    value->text[kept] = '\0';
}

bool git_config_next(struct git_config *config)
{
    if (config->rest.length == 0) {
        return false;
    }
    struct slice whole = config->rest;
    struct slice text;
    slice_cut(&config->rest, '\n', &text);
    config->line = slice_upto(whole, whole.length - config->rest.length);
    text = slice_trim(slice_starts_with(text, "\xEF\xBB\xBF") ? slice_from(text, 3) : text);
    if (slice_starts_with(text, "[")) {
        config->section = leading_word(slice_from(text, 1));
        text = slice_of("");
    }
    config->key = leading_word(text);
    text = slice_trim(slice_from(text, config->key.length));
    read_value(slice_starts_with(text, "=") ? slice_trim(slice_from(text, 1)) : slice_of("true"),
               &config->value);
    return true;
}

static bool is_word(struct slice text, const char *word)
{
    return text.length == strlen(word) && strncasecmp(text.data, word, text.length) == 0;
}

bool git_config_is(const struct git_config *config, const char *section, const char *key)
{
    return is_word(config->section, section) && is_word(config->key, key);
}

struct file_path git_config_get(struct slice text, const char *section, const char *key)
{
    struct file_path value = {0};
    for (struct git_config config = {.rest = text}; git_config_next(&config);) {
        if (git_config_is(&config, section, key)) {
            value = config.value;
        }
    }
    return value;
}

bool git_config_says_sha256(struct slice text)
{
    return strcasecmp(git_config_get(text, "extensions", "objectFormat").text, "sha256") == 0;
}
