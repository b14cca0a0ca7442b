#include "approvals/model/grant_pattern.h"

#include "approvals/model/grant_terms.h"
#include "base/text.h"
#include "base/url.h"
#include "policy/shell/shell.h"

#define LONGEST_WORD 200

/* False if a pattern cannot spell it on one line. */
static bool append_word(struct buffer *out, const struct shell_word *word)
{
    struct slice text = slice_of(word->text);
    if (!shell_word_is_known(word) || word->spread != SHELL_ONE_WORD ||
        text.length > LONGEST_WORD || strchr(word->text, '\n') != NULL) {
        return false;
    }
    const char *quote = text_is_name(text, LONGEST_WORD, "_-./=:,@+%") ? ""
                        : strchr(word->text, '\'') == NULL             ? "'"
                                                                       : "\"";
    if (quote[0] == '"' && strchr(word->text, '"') != NULL) {
        return false;
    }
    buffer_printf(out, "%s%s%s%s", out->length == 0 ? "" : " ", quote, word->text, quote);
    return true;
}

/* One pattern for each simple command, as the policy decides each alone. */
static enum status for_command(struct slice line, json_t **match, struct error *error)
{
    AUTO_SCRIPT struct shell_script script = {0};
    TRY(shell_parse(line, &script, error));
    AUTO_STRINGS struct string_list patterns = {0};
    for (size_t at = 0; at < script.command_count && patterns.count <= GRANT_MOST_PATTERNS; at++) {
        const struct shell_command *command = &script.commands[at];
        AUTO_BUFFER struct buffer pattern = buffer_make(GRANT_MATCH_LIMIT);
        size_t spelled = 0;
        while (spelled < command->count && append_word(&pattern, &command->words[spelled])) {
            spelled++;
        }
        buffer_append_text(&pattern, spelled < command->count ? " *" : "");
        TRY(buffer_check(&pattern, error));
        if (spelled > 0 && !command->is_wrapped) {
            TRY(string_list_include(&patterns, buffer_slice(&pattern), error));
        }
    }
    return json_yield(match,
                      patterns.count == 1
                          ? json_pack("{ss}", "command", patterns.items[0])
                          : json_pack("{so}", "command", json_from_strings(&patterns)),
                      error);
}

/* Code sends much that nobody has read, so its grant is for one path, such as one repository. */
static enum status for_request(const struct action *action, json_t **match, struct error *error)
{
    const json_t *args = action->args;
    AUTO_URL struct url url = {0};
    TRY(url_parse(json_get_slice(args, "url"), &url, error));
    bool is_bracketed = strchr(url.host.name, ':') != NULL;
    bool names_path = action->parent != NULL && strchr(url.path, '*') == NULL;
    return json_yield(match,
                      json_pack("{so sO* ss*}", "host",
                                json_sprintf("%s%s%s:%u", is_bracketed ? "[" : "", url.host.name,
                                             is_bracketed ? "]" : "", url.port),
                                "method", json_object_get(args, "method"), "url_path",
                                names_path ? url.path : NULL),
                      error);
}

static enum status for_arguments(json_t *args, json_t **match, struct error *error)
{
    TRY(json_yield(match, json_pack("{s{}}", "args"), error));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (args, key, value) {
        bool is_plain = json_is_number(value) || json_is_boolean(value) ||
                        (json_is_string(value) && json_string_length(value) <= LONGEST_WORD);
        if (is_plain && text_is_name(slice_of(key), LONGEST_WORD, "_-")) {
            TRY(json_put(json_object_get(*match, "args"), key, json_incref(value), error));
        }
    }
    return STATUS_OK;
}

static enum status draft_match(const struct action *action, json_t **match, struct error *error)
{
    json_t *path = json_object_get(action->args, "path");
    switch (tool_decided_kind(tool_enforced(action->tool, action->enforcement))) {
    case TOOL_SHELL:
        return for_command(json_get_slice(action->args, "command"), match, error);
    case TOOL_HTTP_REQUEST:
        return for_request(action, match, error);
    case TOOL_READ_FILE:
    case TOOL_LIST_FILES:
    case TOOL_WRITE_FILE:
        return json_yield(match, json_pack("{sO*}", "path", path), error);
    default:
        return for_arguments(action->args, match, error);
    }
}

static enum status find_match(const struct action *action, json_t **match, struct error *error)
{
    AUTO_JSON json_t *drafted = NULL;
    TRY(draft_match(action, &drafted, error));
    AUTO_JSON json_t *offer = NULL;
    AUTO_JSON json_t *terms = NULL;
    TRY(json_yield(&offer, json_pack("{sO}", "match", drafted), error));
    TRY(grant_terms_read(offer, &terms, error));
    bool covers = false;
    TRY(grant_terms_cover(terms, action, action->args, &covers, error));
    *match = covers ? TAKE(drafted) : NULL;
    return STATUS_OK;
}

enum status grant_pattern_suggest(const struct action *action, json_t **match, struct error *error)
{
    enum status status = find_match(action, match, error);
    return status_is_fault(status) ? status : STATUS_OK;
}
