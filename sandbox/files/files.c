#include "sandbox/files/files.h"

#include <errno.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"
#include "sandbox/changes/changes.h"
#include "sandbox/confine/run_as.h"
#include "sandbox/files/fingerprint.h"
#include "sandbox/files/replace.h"
#include "sandbox/paths/attributes.h"

#define CONTENT_LIMIT (8 * MIB)
#define FINGERPRINT_SECONDS 120
#define LISTED_ENTRY_BYTES 48 /* what an entry takes besides its name */

struct request {
    const struct sandbox_job *job;
    struct path_map path_map;
    struct buffer content; /* for write_file */
    int attributes_fd;
};

/* What a file tool was pointed at. */
struct target {
    const char *shown; /* the path as the agent gave it */
    struct file_path absolute;
    struct place place;
    struct stat about;
};

static void request_release(struct request *request)
{
    path_map_release(&request->path_map);
    buffer_release(&request->content);
}

/* The policy decided on the path as it is written, so a link would lead round its rules. */
static enum status refuse_links(const struct path_map *path_map, const struct target *target,
                                struct error *error)
{
    AUTO_TRAIL struct trail trail = {0};
    TRY(path_map_follow(path_map, target->absolute.text, &trail, error));
    if (trail.links.count == 0) {
        return STATUS_OK;
    }
    struct place link = path_map_locate(path_map, trail.links.items[0]);
    return fail(error, STATUS_FORBIDDEN,
                "%s is a link to %s, and the file tools follow no links: give the real path",
                link.in_workspace ? link.path : trail.links.items[0], trail.targets.items[0]);
}

static enum status find_target(const struct request *request, const struct hidden *hidden,
                               struct target *target, struct error *error)
{
    target->shown = json_get_text(request->job->args, "path");
    if (target->shown == NULL) {
        return fail(error, STATUS_INVALID, "the job names no path");
    }
    TRY(path_map_absolute(target->shown, &target->absolute, error));
    target->place = path_map_locate(&request->path_map, target->absolute.text);
    if (target->place.root_fd < 0 || !beneath_is_plain(slice_of(target->absolute.text + 1))) {
        return fail(error, STATUS_FORBIDDEN, "%s is outside the workspace and the mounts",
                    target->shown);
    }
    if (target->place.in_workspace && hidden_covers(hidden, target->place.path)) {
        return fail(error, STATUS_FORBIDDEN, "%s is hidden by the profile", target->shown);
    }
    TRY(refuse_links(&request->path_map, target, error));
    return beneath_stat(target->place.root_fd, target->place.path, &target->about, error);
}

static enum status expect_type(const struct target *target, mode_t type, struct error *error)
{
    if (target->about.st_mode == 0) {
        return fail(error, STATUS_NOT_FOUND, "%s: no such %s", target->shown,
                    beneath_type_name(type));
    }
    if ((target->about.st_mode & S_IFMT) != type) {
        return fail(error, STATUS_INVALID, "%s is a %s, not a %s", target->shown,
                    beneath_type_name(target->about.st_mode), beneath_type_name(type));
    }
    return STATUS_OK;
}

static size_t output_limit(const struct sandbox_job *job)
{
    size_t asked = (size_t)job->limits.output_bytes;
    return asked < FILES_READ_LIMIT ? asked : FILES_READ_LIMIT;
}

static enum status read_file(const struct request *request, const struct target *target,
                             json_t **result, struct error *error)
{
    TRY(expect_type(target, S_IFREG, error));
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(target->place.root_fd, target->place.path, &about);
    if (fd < 0) {
        return fail_errno(error, "cannot read %s", target->shown);
    }
    size_t limit = output_limit(request->job);
    if ((size_t)about.st_size > limit) {
        return fail(error, STATUS_TOO_LARGE,
                    "%s has %jd bytes, and read_file returns at most %zu: read a part of it with "
                    "code or a command",
                    target->shown, (intmax_t)about.st_size, limit);
    }
    AUTO_BUFFER struct buffer content = buffer_make(limit);
    enum status status = file_read_fd(fd, &content, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "%s", target->shown);
    }
    struct slice bytes = buffer_slice(&content);
    TRY(json_yield(result, json_object(), error));
    return text_is_valid(bytes)
               ? json_put(*result, "content", json_from_bytes(bytes), error)
               : json_put(*result, "content_base64", json_from_base64_of(bytes), error);
}

static enum status list_entry(int folder_fd, const char *name, json_t *entries, struct error *error)
{
    struct stat about;
    if (fstatat(folder_fd, name, &about, AT_SYMLINK_NOFOLLOW) != 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "%s", name);
    }
    bool ordinary = S_ISREG(about.st_mode) || S_ISDIR(about.st_mode) || S_ISLNK(about.st_mode);
    AUTO_JSON json_t *entry =
        json_pack("{s:o, s:s}", "name", json_from_bytes(slice_of(name)), "type",
                  ordinary ? beneath_type_name(about.st_mode) : "other");
    if (S_ISREG(about.st_mode)) {
        TRY(json_put(entry, "bytes", json_integer(about.st_size), error));
    }
    return json_push(entries, TAKE(entry), error);
}

static enum status list_files(const struct request *request, const struct hidden *hidden,
                              const struct target *target, json_t **result, struct error *error)
{
    TRY(expect_type(target, S_IFDIR, error));
    const struct place *place = &target->place;
    AUTO_CLOSE int folder_fd = beneath_open(place->root_fd, place->path, BENEATH_FOLDER);
    if (folder_fd < 0) {
        return fail_errno(error, "cannot list %s", target->shown);
    }
    AUTO_STRINGS struct string_list names = {0};
    enum status status = beneath_list(folder_fd, "", FILES_LIST_LIMIT, &names, error);
    bool truncated = status == STATUS_TOO_LARGE;
    TRY(truncated ? STATUS_OK : status);

    AUTO_JSON json_t *entries = json_array();
    size_t bytes = 0;
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(beneath_join(place->path, slice_of(names.items[i]), &path, error));
        if (place->in_workspace && hidden_covers(hidden, path.text)) {
            continue;
        }
        bytes += strlen(names.items[i]) + LISTED_ENTRY_BYTES;
        if (bytes > output_limit(request->job)) {
            truncated = true;
            break;
        }
        TRY(list_entry(folder_fd, names.items[i], entries, error));
    }
    return json_yield(result, json_pack("{s:O, s:b}", "entries", entries, "truncated", truncated),
                      error);
}

/* The nearest part of the path that exists must be a folder that the owner can write. */
static enum status check_parents(const struct target *target, struct error *error)
{
    struct file_path parent;
    struct stat about = {0};
    TRY(file_path_format(&parent, error, "%s", target->place.path));
    while (about.st_mode == 0 && parent.text[0] != '\0') {
        char *slash = strrchr(parent.text, '/');
        *(slash == NULL ? parent.text : slash) = '\0';
        TRY(beneath_stat(target->place.root_fd, parent.text, &about, error));
    }
    if (!S_ISDIR(about.st_mode)) {
        return fail(error, STATUS_INVALID, "cannot write %s: %s is a %s, not a folder",
                    target->shown, parent.text, beneath_type_name(about.st_mode));
    }
    if (faccessat(target->place.root_fd, parent.text, W_OK | X_OK, AT_EMPTY_PATH) != 0) {
        error_set_errno(error, "cannot write %s", target->shown);
        return beneath_blame_owner(target->place.root_fd, parent.text, S_IWUSR | S_IXUSR, error);
    }
    return STATUS_OK;
}

static enum status check_writable(const struct request *request, const struct target *target,
                                  struct error *error)
{
    if (!target->place.in_workspace || request->job->writes == SANDBOX_READ_ONLY) {
        return fail(error, STATUS_FORBIDDEN, "%s is read-only", target->shown);
    }
    if (request->content.length > (size_t)request->job->limits.disk_bytes) {
        return fail(error, STATUS_TOO_LARGE, "the content is over the `disk` limit of %jd bytes",
                    (intmax_t)request->job->limits.disk_bytes);
    }
    if (target->about.st_mode != 0) {
        TRY(expect_type(target, S_IFREG, error));
        if (faccessat(target->place.root_fd, target->place.path, W_OK, 0) != 0) {
            error_set_errno(error, "cannot write %s", target->shown);
            return beneath_blame_owner(target->place.root_fd, target->place.path, S_IWUSR, error);
        }
    }
    return check_parents(target, error);
}

/* A staged write is only checked here; propose_write() then makes its change set. */
static enum status write_file(const struct request *request, const struct target *target,
                              json_t **result, struct error *error)
{
    TRY(check_writable(request, target, error));
    if (request->job->writes == SANDBOX_DIRECT) {
        enum status status =
            replace_file(target->place, &target->about, buffer_slice(&request->content),
                         request->attributes_fd, error);
        TRY(status == STATUS_OK ? status
                                : fail_within(error, status, "cannot write %s", target->shown));
    }
    return json_yield(result, json_pack("{s:I}", "bytes", (json_int_t)request->content.length),
                      error);
}

static enum status serve(void *context, json_t **result, struct error *error)
{
    const struct request *request = context;
    const struct sandbox_job *job = request->job;
    AUTO_HIDDEN struct hidden hidden = {0};
    TRY(hidden_find(request->path_map.fds[0], job, &hidden, error));
    if (job->task == SANDBOX_HASH_FILES) {
        return fingerprint_paths(&request->path_map, &hidden, json_object_get(job->args, "paths"),
                                 result, error);
    }
    struct target target = {0};
    TRY(find_target(request, &hidden, &target, error));
    switch (job->task) {
    case SANDBOX_READ_FILE:
        return read_file(request, &target, result, error);
    case SANDBOX_LIST_FILES:
        return list_files(request, &hidden, &target, result, error);
    case SANDBOX_WRITE_FILE:
        return write_file(request, &target, result, error);
    default:
        return fail(error, STATUS_INVALID, "the job is not for a file tool");
    }
}

static enum status decode_content(const json_t *args, struct buffer *content, struct error *error)
{
    if (json_get_text(args, "content_base64") != NULL) {
        TRY(base64_decode(json_get_slice(args, "content_base64"), BASE64_STANDARD, content, error));
    } else {
        buffer_append(content, json_get_slice(args, "content"));
    }
    return buffer_check(content, error);
}

static enum status serve_as(struct owner owner, struct request *request, json_t **result,
                            struct error *error)
{
    const struct sandbox_job *job = request->job;
    TRY(path_map_open(job, &request->path_map, error));
    TRY(decode_content(job->args, &request->content, error));
    const struct run_as_task task = {
        .owner = owner,
        .function = serve,
        .context = request,
        .kept_fds = request->path_map.fds,
        .kept_count = request->path_map.count,
        .seconds = job->task == SANDBOX_HASH_FILES
                       ? FINGERPRINT_SECONDS
                       : (unsigned)(job->limits.timeout_ms / SECOND_MS + 1),
        .serve = job->task == SANDBOX_WRITE_FILE ? attributes_serve : NULL,
        .socket_fd = &request->attributes_fd,
    };
    return run_as(&task, result, error);
}

static void propose_write(const struct request *request, struct owner owner,
                          struct tool_result *outcome)
{
    struct file_path absolute;
    outcome->end = TOOL_FAILED;
    if (path_map_absolute(json_get_text(request->job->args, "path"), &absolute, &outcome->cause) ==
        STATUS_OK) {
        changes_propose(request->job, owner,
                        path_map_locate(&request->path_map, absolute.text).path,
                        buffer_slice(&request->content), outcome);
    }
    if (outcome->end != TOOL_SUCCEEDED) {
        json_decref(TAKE(outcome->result));
    }
}

void files_run(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome)
{
    CLEANUP(request_release)
    struct request request = {.job = job, .content = buffer_make(CONTENT_LIMIT)};
    enum status status = serve_as(owner, &request, &outcome->result, &outcome->cause);
    bool writing = job->task == SANDBOX_WRITE_FILE;
    if (status == STATUS_UNAVAILABLE && writing && job->writes == SANDBOX_DIRECT) {
        outcome->end = TOOL_LOST;
    } else if (status != STATUS_OK) {
        outcome->end = TOOL_FAILED;
    } else if (writing && job->writes == SANDBOX_STAGED) {
        propose_write(&request, owner, outcome);
    } else {
        outcome->end = TOOL_SUCCEEDED;
    }
}
