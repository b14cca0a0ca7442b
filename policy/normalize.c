/* The shapes of the built-in tools' arguments, and their one form. */
#include <ctype.h>

#include "base/encoding.h"
#include "base/glob.h"
#include "base/regex.h"
#include "base/text.h"
#include "policy/path_location.h"
#include "policy/plan/plan.h"
#include "policy/profile.h"
#include "policy/request/arguments.h"

#define LONGEST_LABEL 64
#define LONGEST_SUMMARY (64 * KIB)

/* `args` is a copy, to check and change. */
struct request {
    const struct policy_profile *profile;
    bool is_caller;
    json_t *args;
};

static enum status settle_path(const struct request *request, const char *key, struct error *error)
{
    struct path path;
    enum status status = path_location_resolve(request->profile, request->is_caller, ".",
                                               json_get_slice(request->args, key), &path, error);
    return status == STATUS_OK ? json_put(request->args, key, json_string(path.text), error)
                               : fail_within(error, status, "\"%s\"", key);
}

enum status policy_check_label(struct slice label, const char *what, struct error *error)
{
    return text_is_name(label, LONGEST_LABEL, "_-")
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "%s is 1 to %d letters, digits, _ and -", what,
                      LONGEST_LABEL);
}

static enum status check_upload(const json_t *upload, struct error *error)
{
    static const struct json_field fields[] = {
        {"variable", KIND_STRING, true, 0},
        {"sha256", KIND_STRING, true, 0},
        {"bytes", KIND_INTEGER, true, 0},
    };
    TRY(json_check_fields(upload, fields, COUNT_OF(fields), error));
    struct slice variable = json_get_slice(upload, "variable");
    if (!text_is_name(variable, LONGEST_LABEL, "_") || isdigit((unsigned char)variable.data[0])) {
        return fail(error, STATUS_INVALID,
                    "a variable's name is 1 to %d letters, digits and _, and starts with no digit",
                    LONGEST_LABEL);
    }
    return STATUS_OK;
}

static enum status settle_python(const struct request *request, struct error *error)
{
    const json_t *name = json_object_get(request->args, "interpreter");
    const json_t *upload = json_object_get(request->args, "upload");
    if (request->is_caller || (name == NULL && upload == NULL)) {
        return STATUS_OK;
    }
    TRY(policy_check_label(json_slice(name), "an interpreter's name", error));
    return upload == NULL ? STATUS_OK : check_upload(upload, error);
}

static enum status settle_shell(const struct request *request, struct error *error)
{
    if (!text_is_valid(json_get_slice(request->args, "command"))) {
        return fail(error, STATUS_INVALID, "\"command\" may not hold NUL");
    }
    const json_t *timeout = json_object_get(request->args, "timeout");
    if (!request->is_caller && timeout != NULL && json_number_value(timeout) <= 0) {
        return fail(error, STATUS_INVALID, "\"timeout\" is a number of seconds above zero");
    }
    return json_object_get(request->args, "cwd") == NULL ? STATUS_OK
                                                         : settle_path(request, "cwd", error);
}

static enum status settle_list(const struct request *request, struct error *error)
{
    return settle_path(request, "path", error);
}

static enum status settle_file(const struct request *request, struct error *error)
{
    return json_get_slice(request->args, "path").length == 0
               ? fail(error, STATUS_INVALID, "\"path\" is empty")
               : settle_path(request, "path", error);
}

static enum status settle_read(const struct request *request, struct error *error)
{
    static const char *const counts[] = {"from_line", "lines"};
    for (size_t at = 0; at < COUNT_OF(counts) && !request->is_caller; at++) {
        const json_t *count = json_object_get(request->args, counts[at]);
        if (count != NULL && json_integer_value(count) < 1) {
            return fail(error, STATUS_INVALID, "\"%s\" is 1 or more", counts[at]);
        }
    }
    return settle_file(request, error);
}

static enum status settle_search(const struct request *request, struct error *error)
{
    size_t length = json_get_slice(request->args, "pattern").length;
    if (length == 0 || length > REGEX_LONGEST) {
        return fail(error, STATUS_INVALID, "\"pattern\" is 1 to %d bytes", REGEX_LONGEST);
    }
    if (json_get_slice(request->args, "glob").length > GLOB_LONGEST) {
        return fail(error, STATUS_INVALID, "\"glob\" is at most %d bytes", GLOB_LONGEST);
    }
    return settle_path(request, "path", error);
}

static enum status settle_edit(const struct request *request, struct error *error)
{
    return json_get_slice(request->args, "old").length == 0
               ? fail(error, STATUS_INVALID, "\"old\" is empty; to make a file, use write_file")
               : settle_file(request, error);
}

/* As read_file gives it, whichever program it was copied from. */
static enum status settle_hash(json_t *args, struct error *error)
{
    struct slice given = json_get_slice(args, "if_sha256");
    given = slice_from(given, slice_starts_with(given, "sha256:") ? strlen("sha256:") : 0);
    char digits[2 * HASH_SIZE + 1] = {0};
    for (size_t at = 0; at < given.length && at + 1 < sizeof digits; at++) {
        digits[at] = (char)tolower((unsigned char)given.data[at]);
    }
    struct hash hash;
    return given.length < sizeof digits && hex_decode(slice_of(digits), hash.bytes, HASH_SIZE)
               ? json_put(args, "if_sha256", json_string(digits), error)
               : fail(error, STATUS_INVALID, "\"if_sha256\" is 64 hex digits");
}

static enum status settle_write(const struct request *request, struct error *error)
{
    const json_t *encoded = json_object_get(request->args, "content_base64");
    int forms = (json_object_get(request->args, "content") != NULL) + (encoded != NULL);
    if (forms > 1 || (forms == 0 && !request->is_caller)) {
        return fail(error, STATUS_INVALID, "give one of \"content\" and \"content_base64\"");
    }
    if (slice_ends_with(json_get_slice(request->args, "path"), "/")) {
        return fail(error, STATUS_INVALID,
                    "\"path\" ends in /, so it names a folder; write a file in it, and it is made");
    }
    if (encoded != NULL) {
        AUTO_BUFFER struct buffer bytes = buffer_make(json_string_length(encoded));
        enum status status = base64_decode(json_slice(encoded), BASE64_STANDARD, &bytes, error);
        if (status != STATUS_OK) {
            return fail_within(error, status_is_fault(status) ? status : STATUS_INVALID,
                               "\"content_base64\"");
        }
    }
    if (!request->is_caller && json_object_get(request->args, "if_sha256") != NULL) {
        TRY(settle_hash(request->args, error));
    }
    return settle_file(request, error);
}

static enum status settle_request(const struct request *request, struct error *error)
{
    return request_settle(request->args, error);
}

static enum status settle_show(const struct request *request, struct error *error)
{
    return json_object_get(request->args, "path") == NULL ? STATUS_OK
                                                          : settle_path(request, "path", error);
}

static enum status settle_submit(const struct request *request, struct error *error)
{
    struct slice summary = json_get_slice(request->args, "summary");
    if (slice_trim(summary).length == 0 || summary.length > LONGEST_SUMMARY) {
        return fail(error, STATUS_INVALID, "\"summary\" says what was done, in 1 to %zu bytes",
                    LONGEST_SUMMARY);
    }
    const json_t *given = json_object_get(request->args, "paths");
    if (given == NULL) {
        return STATUS_OK;
    }
    if (json_array_size(given) == 0 || json_array_size(given) > POLICY_NAMED_PATH_LIMIT) {
        return fail(error, STATUS_INVALID,
                    "\"paths\" lists 1 to %d paths; leave it out to submit the whole draft",
                    POLICY_NAMED_PATH_LIMIT);
    }
    AUTO_JSON json_t *paths = json_array();
    for (size_t at = 0; at < json_array_size(given); at++) {
        struct slice written = json_slice(json_array_get(given, at));
        struct path path;
        TRY(path_location_resolve(request->profile, false, ".", written, &path, error));
        if (written.length == 0 || path.text[0] == '/') {
            return fail(error, STATUS_INVALID, "\"paths\" takes paths within the workspace");
        }
        TRY(json_push(paths, json_string(path.text), error));
    }
    return json_put(request->args, "paths", TAKE(paths), error);
}

typedef enum status settler(const struct request *request, struct error *error);

static settler *const SETTLERS[TOOL_BUILT_IN_COUNT] = {
    [TOOL_EXECUTE_PYTHON] = settle_python, [TOOL_SHELL] = settle_shell,
    [TOOL_READ_FILE] = settle_read,        [TOOL_LIST_FILES] = settle_list,
    [TOOL_WRITE_FILE] = settle_write,      [TOOL_HTTP_REQUEST] = settle_request,
    [TOOL_SEARCH_FILES] = settle_search,   [TOOL_EDIT_FILE] = settle_edit,
    [TOOL_SHOW_DRAFT] = settle_show,       [TOOL_SUBMIT_DRAFT] = settle_submit,
};

/* A caller's own tool may take more than the built-in one of that name. */
static enum status check_shape(const struct request *request, const struct tool *tool,
                               struct error *error)
{
    AUTO_JSON json_t *known = request->is_caller ? json_object() : NULL;
    struct json_field fields[TOOL_MOST_ARGUMENTS] = {0};
    size_t count = 0;
    for (; tool->arguments[count].field.name != NULL; count++) {
        fields[count] = tool->arguments[count].field;
        const char *name = fields[count].name;
        json_t *value = json_object_get(request->args, name);
        if (request->is_caller && tool->arguments[count].is_ours_only) {
            continue;
        }
        if (json_is_null(value)) {
            json_object_del(request->args, name);
        } else if (value != NULL && request->is_caller) {
            TRY(json_put(known, name, json_incref(value), error));
        }
    }
    return json_check_fields(request->is_caller ? known : request->args, fields, count, error);
}

enum status policy_normalize(const struct policy_profile *profile, const char *tool, json_t *args,
                             json_t **normalized, struct error *error)
{
    if (plan_is_tool(tool)) {
        return plan_normalize(profile, args, normalized, error);
    }
    if (!text_is_name(slice_of(tool), TOOL_LONGEST_NAME, "_.-")) {
        return fail(error, STATUS_INVALID, "a tool's name is 1 to %d letters, digits and _ . -",
                    TOOL_LONGEST_NAME);
    }
    if (args != NULL && !json_is_object(args) && !json_is_null(args)) {
        return fail(error, STATUS_INVALID, "\"args\" must be an object");
    }
    enum tool_kind kind = tool_in_profile(profile, tool)->kind;
    if (kind == TOOL_OTHER) {
        return json_yield(normalized, json_is_object(args) ? json_incref(args) : json_object(),
                          error);
    }

    /* json_copy() leaves out a member that it has no memory for. */
    AUTO_JSON json_t *copy = json_is_object(args) ? json_copy(args) : json_object();
    if (copy == NULL || json_object_size(copy) != json_object_size(args)) {
        return fail_memory(error);
    }
    struct request request = {
        .profile = profile,
        .is_caller = profile != NULL && tool_set_has(&profile->rules->caller_tools, tool),
        .args = copy,
    };
    enum status status = check_shape(&request, &TOOLS[kind], error);
    if (status == STATUS_OK && SETTLERS[kind] != NULL) {
        status = SETTLERS[kind](&request, error);
    }
    return status == STATUS_OK ? json_yield(normalized, TAKE(copy), error)
                               : fail_within(error, status, "the args of %s", tool);
}
