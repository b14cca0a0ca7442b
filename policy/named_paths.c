/* The workspace files that an action's text names, and so what its approver took on trust. */
#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "policy/path_location.h"
#include "policy/plan/plan.h"
#include "policy/profile.h"

/* Of names and folders joined, repeats included. */
#define WORK_LIMIT (16 * MIB)
#define WORK_PER_NAME 64

struct collector {
    const struct policy_profile *profile;
    bool is_caller;
    const char *cwd;
    const struct string_list *folders; /* from cwd */
    json_t *found;                     /* its keys */
    size_t work;
    struct error *error;
};

static bool could_be_file(struct slice text)
{
    if (text.length == 0 || text.length > PATH_LONGEST || !text_is_valid(text) ||
        memchr(text.data, '\n', text.length) != NULL) {
        return false;
    }
    while (text.length > 0) {
        struct slice segment;
        slice_cut(&text, '/', &segment);
        if (segment.length > NAME_MAX) {
            return false;
        }
    }
    return true;
}

static enum status add_name(struct collector *collector, struct slice text)
{
    struct error *error = collector->error;
    for (size_t at = 0; at < collector->folders->count && could_be_file(text); at++) {
        collector->work += WORK_PER_NAME + text.length + strlen(collector->cwd) +
                           strlen(collector->folders->items[at]);
        if (collector->work > WORK_LIMIT) {
            return fail(error, STATUS_TOO_LARGE,
                        "the action has too many words to find the files that it names");
        }
        struct path joined;
        struct path path;
        if (path_join(collector->folders->items[at], text, &joined, error) != STATUS_OK ||
            path_location_resolve(collector->profile, collector->is_caller, collector->cwd,
                                  slice_of(joined.text), &path, error) != STATUS_OK ||
            path_beneath(path.text, ".") == NULL || strcmp(path.text, ".") == 0) {
            continue;
        }
        TRY(json_put(collector->found, path.text, json_true(), error));
        if (json_object_size(collector->found) > POLICY_NAMED_PATH_LIMIT) {
            return fail(error, STATUS_TOO_LARGE,
                        "an action that waits for approval may name at most %d possible files",
                        POLICY_NAMED_PATH_LIMIT);
        }
    }
    return STATUS_OK;
}

/* A file can also stand in --config=FILE, if=FILE, -fFILE and @FILE. */
static enum status add_word(struct collector *collector, const struct shell_word *word)
{
    if (!shell_word_is_known(word)) {
        return STATUS_OK;
    }
    struct slice text = slice_of(word->text);
    struct slice value = text;
    struct slice name;
    if (slice_cut(&value, '=', &name)) {
        TRY(add_name(collector, slice_from(value, slice_starts_with(value, "@") ? 1 : 0)));
    } else if (slice_starts_with(text, "@")) {
        TRY(add_name(collector, slice_from(text, 1)));
    } else if (slice_starts_with(text, "-") && strpbrk(word->text, "./") != NULL) {
        TRY(add_name(collector, slice_from(text, 2)));
    }
    return slice_starts_with(text, "-") ? STATUS_OK : add_name(collector, text);
}

static enum status add_shell(struct collector collector, struct slice command_line)
{
    AUTO_SCRIPT struct shell_script script = {0};
    TRY(shell_parse(command_line, &script, collector.error));
    if (script.passed_limit || script.folders.count == SHELL_FOLDER_LIMIT) {
        return fail(collector.error, STATUS_TOO_LARGE,
                    "the command is too long, too deeply nested or in too many folders to find "
                    "the files that it names");
    }
    collector.folders = &script.folders;
    for (size_t at = 0; at < script.command_count; at++) {
        for (size_t index = 0; index < script.commands[at].count; index++) {
            TRY(add_word(&collector, &script.commands[at].words[index]));
        }
    }
    for (size_t at = 0; at < script.value_count; at++) {
        TRY(add_word(&collector, &script.values[at]));
    }
    for (size_t at = 0; at < script.redirect_count; at++) {
        TRY(script.redirects[at].reads ? add_word(&collector, &script.redirects[at].target)
                                       : STATUS_OK);
    }
    return STATUS_OK;
}

/* Takes the Python string literal that `rest` starts with, and gives what its quotes hold. */
static struct slice take_literal(struct slice *rest)
{
    const char triple[] = {rest->data[0], rest->data[0], rest->data[0], '\0'};
    const char *quotes = slice_starts_with(*rest, triple) ? triple : triple + 2;
    struct slice inside = slice_from(*rest, strlen(quotes));
    size_t length = 0;
    while (length < inside.length && !slice_starts_with(slice_from(inside, length), quotes) &&
           (inside.data[length] != '\n' || quotes == triple)) {
        length += inside.data[length] == '\\' ? 2 : 1;
    }
    *rest = slice_from(inside, length + strlen(quotes));
    return slice_upto(inside, length);
}

/* Whether what follows open()'s first argument is a mode that reads nothing. */
static bool has_writing_mode(struct slice rest)
{
    static const char *const optional[] = {"mode", "="};
    const size_t lookahead = 64;
    rest = slice_trim(slice_upto(rest, lookahead));
    if (!slice_starts_with(rest, ",")) {
        return false;
    }
    rest = slice_trim(slice_from(rest, 1));
    for (size_t at = 0; at < COUNT_OF(optional) && slice_starts_with(rest, optional[at]); at++) {
        rest = slice_trim(slice_from(rest, strlen(optional[at])));
    }
    if (!slice_starts_with(rest, "\"") && !slice_starts_with(rest, "'")) {
        return false;
    }
    struct slice mode = take_literal(&rest);
    return text_is_name(mode, 3, "") && strchr("wax", mode.data[0]) != NULL;
}

static enum status add_literal(struct collector *collector, struct slice before, struct slice text,
                               struct slice after)
{
    while (before.length > 0 && (isspace((unsigned char)before.data[before.length - 1]) ||
                                 before.data[before.length - 1] == 'r')) {
        before.length--;
    }
    bool is_opened = slice_ends_with(before, "open(");
    bool looks_like_path = is_opened || slice_ends_with(before, "Path(") ||
                           memchr(text.data, '.', text.length) != NULL ||
                           memchr(text.data, '/', text.length) != NULL;
    return !looks_like_path || (is_opened && has_writing_mode(after)) ? STATUS_OK
                                                                      : add_name(collector, text);
}

static enum status add_python(struct collector *collector, struct slice code)
{
    struct slice rest = code;
    while (rest.length > 0) {
        struct slice before = slice_upto(code, code.length - rest.length);
        if (rest.data[0] == '#') {
            struct slice comment;
            slice_cut(&rest, '\n', &comment);
        } else if (rest.data[0] == '"' || rest.data[0] == '\'') {
            struct slice text = take_literal(&rest);
            TRY(add_literal(collector, before, text, rest));
        } else {
            rest = slice_from(rest, 1);
        }
    }
    return STATUS_OK;
}

enum status policy_named_paths(const struct policy_action *action, struct string_list *paths,
                               struct error *error)
{
    if (plan_is_tool(action->tool)) {
        return plan_named_paths(action, paths, error);
    }
    char here[] = ".";
    AUTO_JSON json_t *found = json_object();
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    policy_offers_tool(action->profile, action->tool, &enforcement);
    struct collector collector = {
        .profile = action->profile,
        .is_caller = enforcement == POLICY_ENFORCED_BY_CALLER,
        .cwd = here,
        .folders = &(struct string_list){(char *[]){here}, 1},
        .found = found,
        .error = error,
    };
    enum tool_kind kind = tool_kind_of(action->tool);
    const char *path = json_get_text(action->args, "path");
    if (kind == TOOL_SHELL) {
        collector.cwd = json_get_slice(action->args, "cwd").data;
        TRY(add_shell(collector, json_get_slice(action->args, "command")));
    } else if (kind == TOOL_EXECUTE_PYTHON) {
        TRY(add_python(&collector, json_get_slice(action->args, "code")));
    } else if (kind == TOOL_READ_FILE && path != NULL && path_beneath(path, ".") != NULL) {
        TRY(json_put(found, path, json_true(), error));
    }
    for (void *at = json_object_iter(found); at != NULL; at = json_object_iter_next(found, at)) {
        TRY(string_list_add(paths, slice_of(json_object_iter_key(at)), error));
    }
    string_list_sort(paths);
    return STATUS_OK;
}
