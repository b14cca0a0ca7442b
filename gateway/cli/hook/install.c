#include "gateway/cli/hook/install.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"

#define SETTINGS_LIMIT (4 * MIB)
#define TIMEOUT_MARGIN_SECONDS 60

/* Any other exit code lets the call through: that of a program that is gone, or killed, too. */
#define OR_BLOCK " || { echo 'Assent did not permit this call.' >&2; exit 2; }"

static enum status make_group(const struct harness *harness, int64_t wait_seconds, json_t **group,
                              struct error *error)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (program == NULL) {
        return fail_errno(error, "cannot find this program's own path");
    }
    AUTO_BUFFER struct buffer command = buffer_make(32 * KIB);
    buffer_append_byte(&command, '\'');
    for (const char *at = program; *at != '\0'; at++) {
        buffer_append(&command, *at == '\'' ? slice_of("'\\''") : slice_make(at, 1));
    }
    buffer_printf(&command, "' hook %s --wait %" PRId64 OR_BLOCK, harness->name, wait_seconds);
    TRY(buffer_check(&command, error));
    return json_yield(group,
                      json_pack("{ss s[{ss ss sI ss*}]}", "matcher", "*", "hooks", "type",
                                "command", "command", command.data, "timeout",
                                (json_int_t)wait_seconds + TIMEOUT_MARGIN_SECONDS, "onFailure",
                                harness->knows_on_failure ? "block" : NULL),
                      error);
}

/* Not json_parse_strict(): what is written back must be what was read, whatever that is. */
static enum status read_settings(const char *path, json_t **settings, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(SETTINGS_LIMIT);
    enum status status = file_read(path, &text, error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    if (slice_trim(buffer_slice(&text)).length == 0) {
        return json_yield(settings, json_object(), error);
    }
    json_error_t fault;
    *settings = json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (*settings == NULL) {
        return fail(error, STATUS_MALFORMED, "line %d: %s", fault.line, fault.text);
    }
    return json_is_object(*settings) ? STATUS_OK : fail(error, STATUS_INVALID, "it is no object");
}

static enum status find_groups(json_t *settings, json_t **groups, struct error *error)
{
    if (json_object_get(settings, "hooks") == NULL) {
        TRY(json_put(settings, "hooks", json_object(), error));
    }
    json_t *events = json_object_get(settings, "hooks");
    if (json_is_object(events) && json_object_get(events, "PreToolUse") == NULL) {
        TRY(json_put(events, "PreToolUse", json_array(), error));
    }
    *groups = json_object_get(events, "PreToolUse");
    return json_is_array(*groups) ? STATUS_OK
                                  : fail(error, STATUS_INVALID,
                                         "\"hooks\" must be an object, and \"PreToolUse\" a list");
}

/* Two of ours would each claim an approval that can be claimed once. */
static void remove_ours(const struct harness *harness, json_t *groups)
{
    char by_hand[64];
    snprintf(by_hand, sizeof by_hand, "assent hook %s", harness->name);
    for (size_t place = json_array_size(groups); place-- > 0;) {
        json_t *hooks = json_object_get(json_array_get(groups, place), "hooks");
        size_t before = json_array_size(hooks);
        for (size_t at = before; at-- > 0;) {
            struct slice command = json_get_slice(json_array_get(hooks, at), "command");
            if (slice_ends_with(command, OR_BLOCK) || strstr(command.data, by_hand) != NULL) {
                json_array_remove(hooks, at);
            }
        }
        if (before > 0 && json_array_size(hooks) == 0) {
            json_array_remove(groups, place);
        }
    }
}

/* With 15 digits 0.1 stays 0.1; a number that needs more gets them. */
static enum status format_settings(const json_t *settings, struct buffer *out, struct error *error)
{
    AUTO_FREE char *brief = json_dumps(settings, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    AUTO_FREE char *exact = json_dumps(settings, JSON_INDENT(2));
    if (brief == NULL || exact == NULL) {
        return fail_memory(error);
    }
    AUTO_JSON json_t *read_back = json_loads(brief, JSON_ALLOW_NUL, NULL);
    buffer_printf(out, "%s\n", json_equal(read_back, settings) ? brief : exact);
    return buffer_check(out, error);
}

/* Keeps the file's mode, and a link to it. */
static enum status write_settings(const char *path, struct slice text, struct error *error)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct file_path other;
    struct stat old;
    if (real == NULL || stat(real, &old) != 0) {
        TRY(file_path_format(&other, error, "%s", path));
        TRY(file_make_folders(dirname(other.text), 0755, error));
        return file_create(path, text, 0644, error);
    }
    TRY(file_path_format(&other, error, "%s.%d.new", real, getpid()));
    TRY(file_create(other.text, text, old.st_mode & 0777, error));
    if ((geteuid() == 0 && chown(other.text, old.st_uid, old.st_gid) != 0) ||
        rename(other.text, real) != 0) {
        error_set_errno(error, "cannot replace it");
        unlink(other.text);
        return STATUS_SYSTEM;
    }
    return STATUS_OK;
}

static enum status install(const struct harness *harness, const char *path, int64_t wait_seconds,
                           struct error *error)
{
    AUTO_JSON json_t *group = NULL;
    AUTO_JSON json_t *settings = NULL;
    json_t *groups = NULL;
    TRY(make_group(harness, wait_seconds, &group, error));
    TRY(read_settings(path, &settings, error));
    TRY(find_groups(settings, &groups, error));
    for (size_t at = 0; at < json_array_size(groups); at++) {
        if (json_equal(json_array_get(groups, at), group)) {
            return STATUS_OK;
        }
    }
    remove_ours(harness, groups);
    TRY(json_push(groups, TAKE(group), error));
    AUTO_BUFFER struct buffer text = buffer_make(4 * SETTINGS_LIMIT);
    TRY(format_settings(settings, &text, error));
    return write_settings(path, buffer_slice(&text), error);
}

enum status hook_install(const struct harness *harness, const char *path, int64_t wait_seconds,
                         struct error *error)
{
    enum status status = install(harness, path, wait_seconds, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s is unchanged", path);
}
