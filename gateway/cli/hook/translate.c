#include "gateway/cli/hook/translate.h"

#include "base/text.h"
#include "gateway/cli/hook/patch.h"

#define REASON_KEPT (4 * KIB)

struct translation {
    const struct mapping *mapping;
    struct project project;
    json_t *input;  /* a copy, to change */
    json_t *reason; /* or NULL */
    json_t *calls;  /* an array of the arguments of each action */
};

struct mapping {
    const char *name; /* the harness's */
    const char *tool;
    const char *path_key;
    enum status (*translate)(struct translation *translation, struct error *error);
};

static enum status read_text(const json_t *object, const char *key, struct slice *text,
                             struct error *error)
{
    *text = json_get_slice(object, key);
    return json_get_text(object, key) != NULL
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "\"%s\" is missing, or is no string", key);
}

/* The same, but what is absent, null or empty is the working folder. */
static enum status read_folder(const json_t *object, const char *key, struct slice *text,
                               struct error *error)
{
    const json_t *value = json_object_get(object, key);
    *text = slice_of(".");
    bool is_given = json_is_string(value) ? json_string_length(value) > 0
                                          : value != NULL && !json_is_null(value);
    return is_given ? read_text(object, key, text, error) : STATUS_OK;
}

/* The rest of the input stays as it is, so that an approver sees all that the tool will get. */
static enum status add_with_path(struct translation *translation, const char *key,
                                 struct slice text, struct error *error)
{
    struct path path;
    TRY(project_place(&translation->project, text, PROJECT_FOLLOW, &path, error));
    json_object_del(translation->input, translation->mapping->path_key);
    TRY(json_put(translation->input, key, json_string(path.text), error));
    return json_push(translation->calls, json_incref(translation->input), error);
}

static enum status translate_shell(struct translation *translation, struct error *error)
{
    json_t *input = translation->input;
    struct slice command;
    struct slice folder;
    TRY(read_text(input, "command", &command, error));
    TRY(read_folder(input, translation->mapping->path_key, &folder, error));
    struct slice description = text_prefix(json_get_slice(input, "description"), REASON_KEPT);
    if (description.length > 0) {
        TRY(json_yield(&translation->reason, json_from_bytes(description), error));
    }
    /* A model words these anew when it retries, and the retry must still be the same call. */
    json_object_del(input, "description");
    json_object_del(input, "timeout");
    return add_with_path(translation, "cwd", folder, error);
}

static enum status translate_file(struct translation *translation, struct error *error)
{
    struct slice path;
    TRY(read_text(translation->input, translation->mapping->path_key, &path, error));
    return add_with_path(translation, "path", path, error);
}

static enum status translate_search(struct translation *translation, struct error *error)
{
    struct slice folder;
    TRY(read_folder(translation->input, translation->mapping->path_key, &folder, error));
    return add_with_path(translation, "path", folder, error);
}

/* A pattern can name a folder of its own, which is then the one that is listed. */
static enum status translate_glob(struct translation *translation, struct error *error)
{
    struct slice folder;
    struct slice pattern;
    TRY(read_folder(translation->input, translation->mapping->path_key, &folder, error));
    TRY(read_text(translation->input, "pattern", &pattern, error));
    size_t fixed = strcspn(pattern.data, "*?[{(\\");
    while (fixed > 0 && pattern.data[fixed - 1] != '/') {
        fixed--;
    }
    const char *wild = pattern.data + fixed;
    if (strstr(wild, "..") != NULL || strstr(wild, "{/") != NULL || strstr(wild, ",/") != NULL) {
        return fail(error, STATUS_INVALID, "the pattern could leave its folder; give a \"path\"");
    }
    AUTO_BUFFER struct buffer listed = buffer_make(PATH_LONGEST);
    if (!slice_starts_with(pattern, "/") && !slice_starts_with(pattern, "~/")) {
        buffer_append(&listed, folder);
        buffer_append_text(&listed, fixed > 0 ? "/" : "");
    }
    buffer_append(&listed, slice_upto(pattern, fixed));
    TRY(buffer_check(&listed, error));
    return add_with_path(translation, "path", buffer_slice(&listed), error);
}

static enum status translate_patch(struct translation *translation, struct error *error)
{
    struct slice patch;
    TRY(read_text(translation->input, "command", &patch, error));
    TRY(patch_split(&translation->project, patch, translation->calls, error));
    size_t count = json_array_size(translation->calls);
    if (count < 2) {
        return STATUS_OK;
    }
    return json_yield(&translation->reason,
                      json_sprintf("One of %zu changes in a patch that needs them all.", count),
                      error);
}

static const struct mapping MAPPINGS[] = {
    {"Bash", "shell", "workdir", translate_shell},
    {"Read", "read_file", "file_path", translate_file},
    {"NotebookRead", "read_file", "notebook_path", translate_file},
    {"Grep", "read_file", "path", translate_search},
    {"Glob", "list_files", "path", translate_glob},
    {"LS", "list_files", "path", translate_search},
    {"Write", "write_file", "file_path", translate_file},
    {"Edit", "write_file", "file_path", translate_file},
    {"MultiEdit", "write_file", "file_path", translate_file},
    {"NotebookEdit", "write_file", "notebook_path", translate_file},

    /* Codex's, besides Bash. */
    {"shell", "shell", "workdir", translate_shell},
    {"shell_command", "shell", "workdir", translate_shell},
    {"apply_patch", "write_file", NULL, translate_patch},
    {"view_image", "read_file", "path", translate_file},
    {"read_file", "read_file", "file_path", translate_file},
    {"grep_files", "read_file", "path", translate_search},
    {"list_dir", "list_files", "dir_path", translate_search},
};

static const struct mapping *mapping_of(struct slice name)
{
    for (size_t at = 0; at < COUNT_OF(MAPPINGS); at++) {
        if (slice_is(name, MAPPINGS[at].name)) {
            return &MAPPINGS[at];
        }
    }
    return NULL;
}

static void translation_release(struct translation *translation)
{
    json_decref(translation->input);
    json_decref(translation->reason);
    json_decref(translation->calls);
}

static enum status translate(const json_t *event, const char *root, struct translation *translation,
                             struct error *error)
{
    json_t *input = json_object_get(event, "tool_input");
    if (input == NULL) {
        return fail(error, STATUS_INVALID, "\"tool_input\" is missing");
    }
    TRY(json_yield(&translation->calls, json_array(), error));
    TRY(json_yield(
        &translation->input,
        json_is_object(input) ? json_deep_copy(input) : json_pack("{sO}", "input", input), error));
    if (translation->mapping == NULL) {
        return json_push(translation->calls, json_incref(translation->input), error);
    }
    TRY(project_find(root, json_get_slice(event, "cwd"), &translation->project, error));
    return translation->mapping->translate(translation, error);
}

enum status hook_translate(const json_t *event, const char *root, json_t **requests,
                           struct error *error)
{
    if (!slice_is(json_get_slice(event, "hook_event_name"), "PreToolUse")) {
        return fail(error, STATUS_INVALID, "\"hook_event_name\" must be PreToolUse");
    }
    struct slice name;
    TRY(read_text(event, "tool_name", &name, error));
    CLEANUP(translation_release) struct translation translation = {.mapping = mapping_of(name)};
    TRY(translate(event, root, &translation, error));

    const char *tool = translation.mapping == NULL ? name.data : translation.mapping->tool;
    TRY(json_yield(requests, json_array(), error));
    for (size_t at = 0; at < json_array_size(translation.calls); at++) {
        TRY(json_push(*requests,
                      json_pack("{ss sO ss sb sO* ss*}", "tool", tool, "args",
                                json_array_get(translation.calls, at), "enforcement", "caller",
                                "rejoin", true, "reason", translation.reason, "conversation",
                                json_get_text(event, "session_id")),
                      error));
    }
    return STATUS_OK;
}
