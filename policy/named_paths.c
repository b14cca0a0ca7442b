/* The workspace files that an action's text names, and so what its approver took on trust. */
#include <limits.h>

#include "base/text.h"
#include "policy/draft_home.h"
#include "policy/path_location.h"
#include "policy/plan/plan.h"
#include "policy/profile.h"
#include "policy/python_paths.h"
#include "policy/rule/command.h"
#include "policy/shell/operands.h"

/* Of names and folders joined, repeats included. */
#define WORK_LIMIT (16 * MIB)
#define WORK_PER_NAME 64
#define MOST_VARIABLES 32

enum selection {
    SELECT_INPUTS,
    SELECT_SCRIPTS,
    SELECT_OUTPUTS,
};

struct collector {
    enum selection selection;
    const struct string_list *spelled; /* the only words to take, or NULL for all */
    const json_t *outputs;             /* with SELECT_SCRIPTS */
    enum operand_use use;              /* of the name at hand */
    const struct policy_profile *profile;
    const char *workspace; /* on the host, or NULL */
    bool is_caller;
    bool is_in_draft;
    bool takes_likely_only; /* with SELECT_INPUTS */
    const char *cwd;
    const struct string_list *folders; /* from cwd */
    json_t *found;                     /* by path, how many times it is written */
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

static bool is_named_like_data(const char *path)
{
    static const char *const endings[] = {".csv", ".gz",  ".html", ".json", ".jsonl", ".log", ".md",
                                          ".png", ".tgz", ".tsv",  ".txt",  ".xml",   ".zip"};
    const char *ending = strrchr(path, '.');
    return ending != NULL && text_index_of(slice_of(ending), endings, COUNT_OF(endings)) >= 0;
}

static bool is_selected(const struct collector *collector, const char *path)
{
    bool is_output = collector->use == OPERAND_WRITTEN || collector->use == OPERAND_REMOVED;
    if (collector->selection != SELECT_SCRIPTS) {
        return collector->selection == SELECT_INPUTS || is_output;
    }
    /* What is copied, moved or piped may be run further on. */
    if (json_get_integer(collector->outputs, path) == 0) {
        return collector->use != OPERAND_WRITTEN;
    }
    /* So may its own output, which it need not write each time, or whole. */
    return collector->use == OPERAND_MAY_RUN && !is_named_like_data(path);
}

/* A draft's /tmp, home folder and /dev/shm last, so another call can change a file there too. */
static bool can_be_changed(const struct collector *collector, const char *path)
{
    return path_beneath(path, ".") != NULL ||
           (collector->is_in_draft &&
            (path_location_area(collector->profile, false, path) == AREA_TEMPORARY ||
             path_beneath(path, "/dev/shm") != NULL));
}

/* False unless it leads to something that can be changed. */
static bool resolve(const struct collector *collector, const char *folder, struct slice text,
                    struct path *path)
{
    struct error ignored;
    struct path joined;
    if (path_join(folder, text, &joined, &ignored) != STATUS_OK ||
        path_location_resolve(collector->profile, collector->is_caller, collector->cwd,
                              slice_of(joined.text), path, &ignored) != STATUS_OK) {
        return false;
    }
    joined = *path;
    const char *inside = collector->workspace == NULL || joined.text[0] != '/'
                             ? NULL
                             : path_beneath(joined.text, collector->workspace);
    return (inside == NULL || path_normalize(slice_of(inside), path, &ignored) == STATUS_OK) &&
           can_be_changed(collector, path->text) && strcmp(path->text, ".") != 0;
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
        struct path path;
        if (!resolve(collector, collector->folders->items[at], text, &path) ||
            !is_selected(collector, path.text)) {
            continue;
        }
        int64_t writes = json_get_integer(collector->found, path.text);
        TRY(json_put(collector->found, path.text,
                     json_integer(writes + (collector->use == OPERAND_WRITTEN)), error));
        if (json_object_size(collector->found) > POLICY_NAMED_PATH_LIMIT) {
            return fail(error, STATUS_TOO_LARGE,
                        "an action that waits for approval may name at most %d possible files",
                        POLICY_NAMED_PATH_LIMIT);
        }
    }
    return STATUS_OK;
}

static enum status add_in_home(struct collector *collector, const char *folder, struct slice name)
{
    struct error ignored;
    struct path start;
    struct path path;
    struct collector once = *collector;
    once.folders = &(struct string_list){collector->folders->items, 1};
    if (path_join(DRAFT_HOME, slice_of(folder), &start, &ignored) != STATUS_OK ||
        path_join(start.text, name, &path, &ignored) != STATUS_OK) {
        return STATUS_OK;
    }
    TRY(add_name(&once, slice_of(path.text)));
    collector->work = once.work;
    return STATUS_OK;
}

/* Python's expanduser() and many options take a ~ that no shell has expanded. */
static enum status add_text(struct collector *collector, struct slice text)
{
    TRY(collector->is_in_draft && slice_starts_with(text, "~/")
            ? add_in_home(collector, ".", slice_from(text, 2))
            : STATUS_OK);
    return add_name(collector, text);
}

/* A program that the system lacks is looked for in the home folder. */
static enum status add_installed(struct collector *collector, const char *program)
{
    if (!collector->is_in_draft || collector->selection == SELECT_OUTPUTS ||
        strchr(program, '/') != NULL) {
        return STATUS_OK;
    }
    collector->use = OPERAND_MAY_RUN;
    for (const char *const *folder = DRAFT_HOME_PROGRAMS; *folder != NULL; folder++) {
        TRY(add_in_home(collector, *folder, slice_of(program)));
    }
    return STATUS_OK;
}

static enum status add_start_files(struct collector *collector)
{
    if (!collector->is_in_draft || collector->selection != SELECT_INPUTS ||
        collector->takes_likely_only) {
        return STATUS_OK;
    }
    for (const char *const *name = DRAFT_HOME_START_FILES; *name != NULL; name++) {
        TRY(add_in_home(collector, ".", slice_of(*name)));
    }
    return STATUS_OK;
}

/* A file can also stand in --config=FILE, if=FILE, -fFILE and @FILE. */
static enum status add_word(struct collector *collector, const struct shell_word *word)
{
    struct slice text = slice_of(word->text);
    if (!shell_word_is_known(word) ||
        (collector->spelled != NULL && !string_list_has(collector->spelled, text))) {
        return STATUS_OK;
    }
    struct slice value = text;
    struct slice name;
    if (slice_cut(&value, '=', &name)) {
        TRY(add_text(collector, slice_from(value, slice_starts_with(value, "@") ? 1 : 0)));
    } else if (slice_starts_with(text, "@")) {
        TRY(add_text(collector, slice_from(text, 1)));
    } else if (slice_starts_with(text, "-") && strpbrk(word->text, "./") != NULL) {
        TRY(add_name(collector, slice_from(text, 2)));
    }
    return slice_starts_with(text, "-") ? STATUS_OK : add_text(collector, text);
}

static bool runs_anything(const struct shell_script *script)
{
    for (size_t at = 0; at < script->command_count; at++) {
        const struct shell_command *command = &script->commands[at];
        if (command->count > 0 && operand_use_of(command, 0) == OPERAND_MAY_RUN) {
            return true;
        }
    }
    return false;
}

static enum status add_python_path(void *context, struct slice text, enum python_use use)
{
    struct collector *collector = context;
    collector->use = use == PYTHON_NAMED ? OPERAND_MAY_RUN : OPERAND_WRITTEN;
    return use == PYTHON_OPENED_TO_WRITE && collector->selection == SELECT_INPUTS
               ? STATUS_OK
               : add_text(collector, text);
}

static enum status add_python(struct collector *collector, struct slice code)
{
    struct python_search search = {
        .found = add_python_path,
        .context = collector,
        .variables_left = collector->selection == SELECT_OUTPUTS ? MOST_VARIABLES : 0,
    };
    return python_find_paths(&search, code);
}

/* What `cp sub/a .` writes. */
static enum status add_copy(struct collector *collector, const struct shell_command *command,
                            size_t at)
{
    const char *folder = operand_target_folder(command, at);
    struct slice name = path_base_name(slice_of(command->words[at].text));
    struct path copy;
    collector->use = OPERAND_WRITTEN;
    return folder != NULL && path_join(folder, name, &copy, collector->error) == STATUS_OK
               ? add_name(collector, slice_of(copy.text))
               : STATUS_OK;
}

static enum status add_command(struct collector *collector, const struct shell_command *command)
{
    bool is_likely_only = collector->takes_likely_only;
    if (command->count == 0 || (is_likely_only && operand_none_is_a_file(command))) {
        return STATUS_OK;
    }
    TRY(is_likely_only && operand_use_of(command, 0) == OPERAND_DATA
            ? STATUS_OK
            : add_installed(collector, command->words[0].text));
    for (size_t at = 0; at < command->count; at++) {
        const struct shell_word *word = &command->words[at];
        /* Bash looks for a program without a slash in PATH, and not here. */
        if (at == 0 && (collector->selection == SELECT_SCRIPTS || is_likely_only) &&
            strchr(word->text, '/') == NULL) {
            continue;
        }
        collector->use =
            collector->selection == SELECT_INPUTS ? OPERAND_MAY_RUN : operand_use_of(command, at);
        TRY(collector->selection == SELECT_OUTPUTS && operand_is_python(command, at)
                ? add_python(collector, slice_of(word->text))
                : add_word(collector, word));
        TRY(collector->selection == SELECT_OUTPUTS ? add_copy(collector, command, at) : STATUS_OK);
    }
    return STATUS_OK;
}

/* The parser keeps no here-documents, so this gives all that follows the line of the first. */
static struct slice find_python_input(const struct shell_script *script, struct slice command_line)
{
    for (size_t at = 0; at < script->command_count; at++) {
        const char *start = operand_input_is_python(&script->commands[at])
                                ? memmem(command_line.data, command_line.length, "<<", 2)
                                : NULL;
        if (start != NULL) {
            struct slice rest = slice_from(command_line, (size_t)(start - command_line.data));
            struct slice line;
            slice_cut(&rest, '\n', &line);
            return rest;
        }
    }
    return slice_of("");
}

static enum status add_shell(struct collector collector, struct slice command_line)
{
    AUTO_SCRIPT struct shell_script script = {0};
    TRY(shell_parse_with(command_line, collector.is_in_draft ? draft_home_variable : NULL,
                         collector.profile, &script, collector.error));
    if (script.passed_limit || script.folders.count == SHELL_FOLDER_LIMIT) {
        return fail(collector.error, STATUS_TOO_LARGE,
                    "the command is too long, too deeply nested or in too many folders to find "
                    "the files that it names");
    }
    if (collector.selection == SELECT_SCRIPTS && !runs_anything(&script)) {
        return STATUS_OK;
    }
    collector.folders = &script.folders;
    for (size_t at = 0; at < script.command_count; at++) {
        TRY(add_command(&collector, &script.commands[at]));
    }
    collector.use = OPERAND_MAY_RUN;
    for (size_t at = 0; at < script.value_count; at++) {
        TRY(add_word(&collector, &script.values[at]));
    }
    bool takes_outputs = collector.selection == SELECT_OUTPUTS;
    collector.use = takes_outputs ? OPERAND_WRITTEN : OPERAND_MAY_RUN;
    for (size_t at = 0; at < script.redirect_count; at++) {
        const struct shell_redirect *redirect = &script.redirects[at];
        TRY((takes_outputs ? redirect->writes : redirect->reads)
                ? add_word(&collector, &redirect->target)
                : STATUS_OK);
    }
    return takes_outputs ? add_python(&collector, find_python_input(&script, command_line))
                         : STATUS_OK;
}

/* `collector` comes with its selection, and what that needs. */
static enum status collect(const struct policy_action *action, struct collector collector,
                           json_t **found, struct error *error)
{
    char here[] = ".";
    TRY(json_yield(found, json_object(), error));
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    policy_offers_tool(action->profile, action->tool, &enforcement);
    collector.profile = action->profile;
    collector.is_caller = enforcement == POLICY_ENFORCED_BY_CALLER;
    collector.is_in_draft = !collector.is_caller && action->profile != NULL &&
                            action->profile->writes == POLICY_WRITES_DRAFT;
    collector.cwd = here;
    collector.folders = &(struct string_list){(char *[]){here}, 1};
    collector.found = *found;
    collector.error = error;
    enum tool_kind kind = tool_kind_of(action->tool);
    TRY(kind == TOOL_SHELL || kind == TOOL_EXECUTE_PYTHON ? add_start_files(&collector)
                                                          : STATUS_OK);
    if (kind == TOOL_SHELL) {
        collector.cwd = json_get_slice(action->args, "cwd").data;
        return add_shell(collector, json_get_slice(action->args, "command"));
    }
    if (kind == TOOL_EXECUTE_PYTHON) {
        return add_python(&collector, json_get_slice(action->args, "code"));
    }
    const char *path = json_get_text(action->args, "path");
    if (kind == TOOL_EDIT_FILE && !collector.is_caller && collector.selection == SELECT_OUTPUTS) {
        return json_put(*found, path, json_integer(1), error);
    }
    bool is_read = kind == TOOL_READ_FILE && path != NULL && can_be_changed(&collector, path);
    return is_read && collector.selection == SELECT_INPUTS
               ? json_put(*found, path, json_integer(0), error)
               : STATUS_OK;
}

static enum status list(const struct policy_action *action, struct collector collector,
                        struct string_list *paths, struct error *error)
{
    AUTO_JSON json_t *found = NULL;
    TRY(collect(action, collector, &found, error));
    for (void *at = json_object_iter(found); at != NULL; at = json_object_iter_next(found, at)) {
        TRY(string_list_add(paths, slice_of(json_object_iter_key(at)), error));
    }
    string_list_sort(paths);
    return STATUS_OK;
}

enum status policy_named_paths(const struct policy_action *action, const char *workspace,
                               struct string_list *paths, struct error *error)
{
    return plan_is_tool(action->tool)
               ? plan_named_paths(action, workspace, paths, error)
               : list(action,
                      (struct collector){.selection = SELECT_INPUTS, .workspace = workspace}, paths,
                      error);
}

enum status policy_likely_inputs(const struct policy_action *action, const char *workspace,
                                 struct string_list *paths, struct error *error)
{
    const struct collector collector = {
        .selection = SELECT_INPUTS, .workspace = workspace, .takes_likely_only = true};
    return list(action, collector, paths, error);
}

enum status policy_may_write_unnamed(const struct policy_action *action, bool *may,
                                     struct error *error)
{
    *may = true;
    if (tool_kind_of(action->tool) != TOOL_SHELL) {
        return STATUS_OK;
    }
    AUTO_SCRIPT struct shell_script script = {0};
    TRY(shell_parse(json_get_slice(action->args, "command"), &script, error));
    *may = script.passed_limit;
    for (size_t at = 0; at < script.command_count; at++) {
        const struct shell_command *command = &script.commands[at];
        *may |= command->doubt != NULL || command->assigns || !operand_none_is_written(command);
    }
    for (size_t at = 0; at < script.redirect_count; at++) {
        const struct shell_redirect *redirect = &script.redirects[at];
        *may |= redirect->writes && (!shell_word_is_known(&redirect->target) ||
                                     (redirect->places & SHELL_ELSEWHERE) != 0);
    }
    return STATUS_OK;
}

enum status policy_written_paths(const struct policy_action *action, const char *workspace,
                                 json_t **writes, struct error *error)
{
    return collect(action, (struct collector){.selection = SELECT_OUTPUTS, .workspace = workspace},
                   writes, error);
}

enum status policy_script_paths(const struct policy_action *action, const char *workspace,
                                const json_t *patterns, struct string_list *paths,
                                struct error *error)
{
    AUTO_JSON json_t *outputs = NULL;
    TRY(policy_written_paths(action, workspace, &outputs, error));
    AUTO_STRINGS struct string_list spelled = {0};
    size_t count = json_is_array(patterns) ? json_array_size(patterns) : patterns != NULL;
    for (size_t at = 0; at < count; at++) {
        const json_t *pattern = json_is_array(patterns) ? json_array_get(patterns, at) : patterns;
        CLEANUP(command_pattern_release) struct command_pattern parsed = {0};
        TRY(command_pattern_parse(json_slice(pattern), &parsed, error));
        TRY(string_list_merge(&spelled, &parsed.words, error));
    }
    const struct collector collector = {.selection = SELECT_SCRIPTS,
                                        .workspace = workspace,
                                        .spelled = patterns == NULL ? NULL : &spelled,
                                        .outputs = outputs};
    return list(action, collector, paths, error);
}
