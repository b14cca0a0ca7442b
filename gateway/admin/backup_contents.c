#include "gateway/admin/backup_contents.h"

#include <sys/stat.h>

#include "approvals/store/location.h"
#include "base/yaml.h"
#include "gateway/config/secret_sources.h"

/* The files that the gateway reads as it starts, as the settings write them. */
static enum status list_named(const struct config *config, struct secret_sources *named,
                              struct error *error)
{
    TRY(secret_sources_list(config, named, error));
    TRY(config->tls.chain == NULL
            ? STATUS_OK
            : string_list_include(&named->files, slice_of(config->tls.chain), error));
    return store_location_is_url(config->database)
               ? store_location_credentials(config->database, &named->files, error)
               : STATUS_OK;
}

/* What is left of the path once it has entered the state folder for good; empty if it does not. */
static enum status find_within(const struct config *config, const char *name,
                               struct file_path *within, struct error *error)
{
    struct file_path path;
    struct file_path real;
    TRY(file_path_resolve(&path, config->folder, name, error));
    const char *rest = "";
    for (char *end = strchr(path.text + 1, '/'); end != NULL; end = strchr(end + 1, '/')) {
        *end = '\0';
        if (realpath(path.text, real.text) != NULL && strcmp(real.text, config->folder) == 0) {
            rest = end + 1;
        } else if (slice_ends_with(slice_of(path.text), "/..")) {
            rest = "";
        }
        *end = '/';
    }
    return file_path_format(within, error, "%s", rest);
}

/* Copying. */

static bool is_reserved(const char *name)
{
    return slice_starts_with(slice_of(name), BACKUP_DATABASE) ||
           strcmp(name, BACKUP_CHECKPOINT) == 0;
}

/* By any name: closing a file of the database would drop this process's locks on it. */
static bool is_of_database(const struct config *config, const char *path)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal", "-turnstile", "-serving"};
    struct file_path database;
    struct file_path real;
    if (realpath(config->database, database.text) == NULL || realpath(path, real.text) == NULL) {
        return false;
    }
    const char *names[] = {database.text, config->database};
    for (size_t name = 0; name < COUNT_OF(names); name++) {
        for (size_t at = 0; at < COUNT_OF(endings); at++) {
            if (slice_starts_with(slice_of(real.text), names[name]) &&
                strcmp(real.text + strlen(names[name]), endings[at]) == 0) {
                return true;
            }
        }
    }
    return false;
}

static enum status copy_top(const struct config *config, const char *backup, struct copies *copies,
                            struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(copies_list(config->folder, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        struct file_path path;
        struct stat about;
        TRY(file_path_resolve(&path, config->folder, names.items[at], error));
        if (stat(path.text, &about) == 0 && S_ISREG(about.st_mode) &&
            !is_reserved(names.items[at]) && !is_of_database(config, path.text)) {
            TRY(copies_add(copies, config->folder, backup, names.items[at], error));
        }
    }
    return STATUS_OK;
}

static enum status copy_named(const struct config *config, const char *name, const char *backup,
                              struct copies *copies, struct error *error)
{
    struct file_path within;
    struct file_path real;
    TRY(find_within(config, name, &within, error));
    /* A link elsewhere may lead back into the folder. */
    if (within.text[0] == '\0' && name[0] == '/' && realpath(name, real.text) != NULL) {
        TRY(find_within(config, real.text, &within, error));
    }
    if (is_reserved(within.text)) {
        return fail(error, STATUS_CONFLICT,
                    STATE_SETTINGS
                    " names %s, a name that a backup needs for itself; rename that file",
                    name);
    }
    return within.text[0] == '\0' ? STATUS_OK
                                  : copies_add(copies, config->folder, backup, within.text, error);
}

/* Where the text has the path as a whole value, it gets `./WITHIN` in its place. */
static enum status make_relative(const struct config *config, const char *name, struct buffer *text,
                                 struct error *error)
{
    static const char BEFORE[] = " \t\n\"'";
    static const char AFTER[] = " \t\r\n\"',}";
    struct file_path within;
    TRY(find_within(config, name, &within, error));
    if (within.text[0] == '\0' || (name[0] != '/' && strstr(name, "../") == NULL)) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer changed = buffer_make(YAML_SIZE_LIMIT);
    const char *rest = buffer_text(text);
    for (const char *found = NULL; (found = strstr(rest, name)) != NULL;) {
        const char *end = found + strlen(name);
        bool is_whole =
            found > rest && strchr(BEFORE, found[-1]) != NULL && strchr(AFTER, *end) != NULL;
        buffer_append(&changed, slice_make(rest, (size_t)(found - rest)));
        buffer_printf(&changed, "%s%s", is_whole ? "./" : "", is_whole ? within.text : name);
        rest = end;
    }
    if (rest == buffer_text(text)) {
        return STATUS_OK;
    }
    buffer_append_text(&changed, rest);
    TRY(buffer_check(&changed, error));
    buffer_reset(text);
    buffer_append(text, buffer_slice(&changed));
    return buffer_check(text, error);
}

static enum status copy_settings(const struct config *config, const struct string_list *named,
                                 const char *backup, struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(YAML_SIZE_LIMIT);
    TRY(file_path_resolve(&path, config->folder, STATE_SETTINGS, error));
    enum status status = file_read(path.text, &text, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    for (size_t at = 0; at < named->count; at++) {
        TRY(make_relative(config, named->items[at], &text, error));
    }
    TRY(store_location_is_url(config->database)
            ? STATUS_OK
            : make_relative(config, config->database, &text, error));
    TRY(file_path_resolve(&path, backup, STATE_SETTINGS, error));
    return file_create(path.text, buffer_slice(&text), 0600, error);
}

enum status backup_contents_copy(const struct config *config, const char *backup,
                                 struct copies *copies, struct error *error)
{
    AUTO_SECRET_SOURCES struct secret_sources named = {0};
    TRY(list_named(config, &named, error));
    TRY(copy_settings(config, &named.files, backup, error));
    for (size_t at = 0; at < named.files.count; at++) {
        TRY(copy_named(config, named.files.items[at], backup, copies, error));
    }
    return copy_top(config, backup, copies, error);
}

/* Naming the rest. */

static enum status add_line(struct string_list *lines, const char *kind, const char *name,
                            const char *remark, struct error *error)
{
    AUTO_BUFFER struct buffer line = buffer_make(2 * PATH_MAX);
    buffer_printf(&line, "%s %s%s", kind, name, remark);
    TRY(buffer_check(&line, error));
    return string_list_include(lines, buffer_slice(&line), error);
}

static enum status add_path(struct string_list *lines, const char *kind, const char *path,
                            struct error *error)
{
    return add_line(lines, kind, path, access(path, F_OK) == 0 ? "" : " (missing here)", error);
}

static enum status list_settings(const struct config *config, struct string_list *lines,
                                 struct error *error)
{
    AUTO_SECRET_SOURCES struct secret_sources named = {0};
    TRY(list_named(config, &named, error));
    for (size_t at = 0; at < named.files.count; at++) {
        struct file_path path;
        struct file_path within;
        struct stat about;
        TRY(file_path_resolve(&path, config->folder, named.files.items[at], error));
        TRY(find_within(config, path.text, &within, error));
        if (within.text[0] == '\0' || stat(path.text, &about) != 0 || !S_ISREG(about.st_mode)) {
            TRY(add_path(lines, "the file", path.text, error));
        }
    }
    for (size_t at = 0; at < named.variables.count; at++) {
        const char *name = named.variables.items[at];
        TRY(add_line(lines, "the environment variable", name,
                     getenv(name) == NULL ? " (not set here)" : "", error));
    }
    for (size_t at = 0; at < config->mcp_servers.count; at++) {
        const struct upstream_settings *server = &config->mcp_servers.items[at];
        TRY(server->command.count == 0 ? STATUS_OK
                                       : add_line(lines, "the program of the MCP server",
                                                  server->name, ", and its files", error));
    }
    return STATUS_OK;
}

static enum status list_policy(const struct config *config, struct string_list *lines,
                               struct error *error)
{
    struct file_path path;
    struct error cause;
    AUTO_BUFFER struct buffer text = buffer_make(YAML_SIZE_LIMIT);
    AUTO_POLICY struct policy *policy = NULL;
    TRY(file_path_resolve(&path, config->folder, STATE_POLICY, error));
    if (state_read_policy(path.text, &text, &policy, NULL, &cause) != STATUS_OK) {
        return add_line(lines, "a policy that loads:", cause.message, "", error);
    }
    const struct policy_profile *profile = NULL;
    for (size_t index = 0; (profile = policy_profile_at(policy, index)) != NULL; index++) {
        TRY(profile->workspace == NULL
                ? STATUS_OK
                : add_path(lines, "the workspace", profile->workspace, error));
        for (size_t at = 0; at < profile->mount_count; at++) {
            TRY(add_path(lines, "the mount", profile->mounts[at].value, error));
        }
    }
    return STATUS_OK;
}

enum status backup_contents_list_lacking(const struct config *config, struct string_list *lines,
                                         struct error *error)
{
    struct file_path path;
    TRY(list_settings(config, lines, error));
    TRY(list_policy(config, lines, error));
    TRY(file_path_resolve(&path, config->folder, STATE_WORKSPACES, error));
    TRY(add_line(lines, "the default workspaces, in", path.text, "", error));
    TRY(file_path_resolve(&path, config->folder, STATE_DRAFTS, error));
    TRY(add_line(lines, "the drafts, in", path.text, "", error));
    return string_list_add(lines, slice_of("staged changes that wait for review"), error);
}
