#include "sandbox/files/files.h"

#include <errno.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/changes/changes.h"
#include "sandbox/confine/run_as.h"
#include "sandbox/files/edit.h"
#include "sandbox/files/fingerprint.h"
#include "sandbox/files/read.h"
#include "sandbox/files/replace.h"
#include "sandbox/files/search.h"
#include "sandbox/paths/attributes.h"

#define CONTENT_LIMIT (8 * MIB)
#define FINGERPRINT_SECONDS 120
#define GRACE_SECONDS 2       /* in which a search that is out of time still gives what it found */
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
    struct file_path real; /* where a link on the way leads a reader, as a tool's `path` */
};

static void request_release(struct request *request)
{
    path_map_release(&request->path_map);
    buffer_release(&request->content);
}

/* Where the trail ends, if that is a place to read. A link may name the workspace as the host does.
 */
static enum status note_real_path(const struct request *request, const struct hidden *hidden,
                                  const struct trail *trail, struct target *target,
                                  struct error *error)
{
    for (size_t at = 0; at < trail->links.count; at++) {
        struct place link = path_map_locate(&request->path_map, trail->links.items[at]);
        if (link.in_workspace && hidden_covers(hidden, link.path)) {
            return STATUS_OK;
        }
    }
    const char *end = trail->end.text;
    struct place place = path_map_locate(&request->path_map, end);
    const char *host = request->job->host_workspace;
    const char *real = place.in_workspace               ? place.path
                       : place.root_fd >= 0             ? end
                       : host != NULL && host[0] == '/' ? path_beneath(end, host)
                                                        : NULL;
    return real == NULL || !text_is_valid(slice_of(real))
               ? STATUS_OK
               : file_path_format(&target->real, error, "%s", real[0] == '\0' ? "." : real);
}

/* The policy decided on the path as it is written, so a link would lead round its rules. */
static enum status refuse_links(const struct request *request, const struct hidden *hidden,
                                struct target *target, struct error *error)
{
    AUTO_TRAIL struct trail trail = {0};
    TRY(path_map_follow(&request->path_map, target->absolute.text, &trail, error));
    if (trail.links.count == 0) {
        return STATUS_OK;
    }
    bool writes = request->job->task == SANDBOX_WRITE_FILE;
    TRY(writes ? STATUS_OK : note_real_path(request, hidden, &trail, target, error));
    struct place link = path_map_locate(&request->path_map, trail.links.items[0]);
    return fail(error, STATUS_FORBIDDEN, "%s is a link to %s%s",
                link.in_workspace ? link.path : trail.links.items[0], trail.targets.items[0],
                writes ? ", and nothing is written through a link: give the real path"
                : target->real.text[0] == '\0'
                    ? ", which leads to nothing that the file tools reach"
                    : "");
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
    TRY(refuse_links(request, hidden, target, error));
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

static enum status open_file(const struct target *target, int *fd, struct error *error)
{
    TRY(expect_type(target, S_IFREG, error));
    struct stat about;
    *fd = beneath_open_file(target->place.root_fd, target->place.path, &about);
    return *fd < 0 ? fail_errno(error, "cannot read %s", target->shown) : STATUS_OK;
}

static enum status read_file(const struct request *request, const struct target *target,
                             json_t **result, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    TRY(open_file(target, &fd, error));
    enum status status = read_lines(fd, request->job, output_limit(request->job), result, error);
    return status == STATUS_OK ? status : fail_within(error, status, "%s", target->shown);
}

static enum status find_files(const struct request *request, const struct hidden *hidden,
                              const struct target *target, json_t **result, struct error *error)
{
    if (S_ISREG(target->about.st_mode)) {
        return json_yield(result, json_pack("{s[s]}", "paths", target->shown), error);
    }
    TRY(expect_type(target, S_IFDIR, error));
    return search_find_files(target->place, hidden, request->job->args, result, error);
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

static bool is_drafts_own(const struct request *request, struct place place)
{
    return request->job->draft != NULL &&
           (place.root_fd == path_map_locate(&request->path_map, "/tmp").root_fd ||
            place.root_fd == path_map_locate(&request->path_map, FILES_DRAFT_HOME).root_fd);
}

static enum status check_writable(const struct request *request, const struct target *target,
                                  struct error *error)
{
    if (!(target->place.in_workspace || is_drafts_own(request, target->place)) ||
        request->job->writes == SANDBOX_READ_ONLY) {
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

static enum status edit_content(struct request *request, const struct target *target,
                                struct hash *basis, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    TRY(open_file(target, &fd, error));
    AUTO_BUFFER struct buffer before = buffer_make(CONTENT_LIMIT);
    enum status status = file_read_fd(fd, &before, error);
    if (status == STATUS_TOO_LARGE) {
        error_set(error, "it has more than %zu bytes: change it with code or a command",
                  CONTENT_LIMIT);
    } else if (status == STATUS_OK) {
        *basis = hash_of(buffer_slice(&before));
        status = edit_text(buffer_slice(&before), request->job->args, &request->content, error);
    }
    return status == STATUS_OK ? status
                               : fail_within(error, status, "cannot edit %s", target->shown);
}

static enum status refuse_changed(const char *path, struct error *error)
{
    return fail(error, STATUS_CONFLICT,
                "%s has changed since it was read, and was not written: read it again", path);
}

static enum status check_hash(const struct target *target, struct slice digits, struct hash *basis,
                              struct error *error)
{
    AUTO_CLOSE int fd = -1;
    TRY(open_file(target, &fd, error));
    TRY(extent_copy((struct extent){fd, 0, target->about.st_size}, -1, basis, error));
    struct hash expected;
    return hex_decode(digits, expected.bytes, HASH_SIZE) && hash_equal(basis, &expected)
               ? STATUS_OK
               : refuse_changed(target->shown, error);
}

/*
 * A staged write is only checked here; propose_write() then makes its change set. For that, its
 * result also has the hash of the file that it rests on, and what an edit made of that.
 */
static enum status write_file(struct request *request, const struct target *target, json_t **result,
                              struct error *error)
{
    bool is_edit = json_object_get(request->job->args, "old") != NULL;
    struct slice expected = json_get_slice(request->job->args, "if_sha256");
    struct hash basis = {0};
    TRY(is_edit ? edit_content(request, target, &basis, error) : STATUS_OK);
    TRY(expected.length > 0 ? check_hash(target, expected, &basis, error) : STATUS_OK);
    TRY(check_writable(request, target, error));
    if (request->job->writes == SANDBOX_DIRECT) {
        enum status status =
            replace_file(target->place, &target->about, buffer_slice(&request->content),
                         request->attributes_fd, error);
        TRY(status == STATUS_OK ? status
                                : fail_within(error, status, "cannot write %s", target->shown));
    }
    TRY(json_yield(result, json_pack("{s:I}", "bytes", (json_int_t)request->content.length),
                   error));
    if (request->job->writes != SANDBOX_STAGED || (!is_edit && expected.length == 0)) {
        return STATUS_OK;
    }
    TRY(json_put(*result, "basis", json_string(hash_format(&basis).text), error));
    return is_edit ? json_put(*result, "content_base64",
                              json_from_base64_of(buffer_slice(&request->content)), error)
                   : STATUS_OK;
}

static enum status serve(void *context, json_t **result, struct error *error)
{
    struct request *request = context;
    const struct sandbox_job *job = request->job;
    AUTO_HIDDEN struct hidden hidden = {0};
    TRY(hidden_find(request->path_map.fds[0], job, &hidden, error));
    if (job->task == SANDBOX_HASH_FILES && json_get_text(job->args, "path") == NULL) {
        return fingerprint_paths(&request->path_map, &hidden, json_object_get(job->args, "paths"),
                                 result, error);
    }
    if (job->task == SANDBOX_SEARCH_FILES) {
        return search_lines(&request->path_map, &hidden, job, result, error);
    }
    struct target target = {0};
    enum status status = find_target(request, &hidden, &target, error);
    if (target.real.text[0] != '\0') {
        return json_yield(
            result, json_pack("{ss ss}", "target", target.real.text, "why", error->message), error);
    }
    TRY(status);
    switch (job->task) {
    case SANDBOX_READ_FILE:
        return read_file(request, &target, result, error);
    case SANDBOX_LIST_FILES:
        return list_files(request, &hidden, &target, result, error);
    case SANDBOX_HASH_FILES:
        return STATUS_OK; /* it was asked for a link's target, and there is no link */
    case SANDBOX_FIND_FILES:
        return find_files(request, &hidden, &target, result, error);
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
                       : (unsigned)(job->limits.timeout_ms / SECOND_MS + GRACE_SECONDS),
        .serve = job->task == SANDBOX_WRITE_FILE ? attributes_serve : NULL,
        .socket_fd = &request->attributes_fd,
    };
    return run_as(&task, result, error);
}

/* Somebody may have saved the file since it was checked, and the diff would then undo that. */
static bool starts_from(const json_t *changes, const json_t *basis)
{
    const json_t *change = json_array_get(changes, json_array_size(changes) - 1);
    return basis == NULL || change == NULL || json_same(json_object_get(change, "old_hash"), basis);
}

static void propose_write(struct request *request, struct owner owner, struct tool_result *outcome)
{
    const char *path = json_get_text(request->job->args, "path");
    struct file_path absolute;
    outcome->end = TOOL_FAILED;
    if (path_map_absolute(path, &absolute, &outcome->cause) == STATUS_OK &&
        decode_content(outcome->result, &request->content, &outcome->cause) == STATUS_OK) {
        changes_propose(request->job, owner,
                        path_map_locate(&request->path_map, absolute.text).path,
                        buffer_slice(&request->content), outcome);
    }
    if (!starts_from(outcome->changes, json_object_get(outcome->result, "basis"))) {
        json_decref(TAKE(outcome->changes));
        outcome->end = TOOL_FAILED;
        refuse_changed(path, &outcome->cause);
    }
    json_object_del(outcome->result, "basis");
    json_object_del(outcome->result, "content_base64");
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
    } else if (job->task != SANDBOX_HASH_FILES &&
               json_get_text(outcome->result, "target") != NULL) {
        outcome->end = TOOL_FAILED;
        error_set(&outcome->cause, "%s", json_get_slice(outcome->result, "why").data);
    } else if (writing && job->writes == SANDBOX_STAGED) {
        propose_write(&request, owner, outcome);
    } else {
        outcome->end = TOOL_SUCCEEDED;
    }
}
