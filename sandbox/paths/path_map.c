#include "sandbox/paths/path_map.h"

#define LINK_LIMIT 40 /* the kernel's own */

void path_map_release(struct path_map *path_map)
{
    for (size_t i = 0; i < path_map->count; i++) {
        fd_close(&path_map->fds[i]);
    }
    free(path_map->fds);
    free(path_map->paths);
    *path_map = (struct path_map){0};
}

enum status path_map_open_root(const char *host_path, int *fd, struct error *error)
{
    *fd = open(host_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *fd < 0 ? fail_errno(error, "cannot open the folder %s", host_path) : STATUS_OK;
}

static enum status add_root(struct path_map *path_map, const char *path, const char *host_path,
                            struct error *error)
{
    TRY(path_map_open_root(host_path, &path_map->fds[path_map->count], error));
    path_map->paths[path_map->count++] = path;
    return STATUS_OK;
}

enum status path_map_open(const struct sandbox_job *job, struct path_map *path_map,
                          struct error *error)
{
    path_map->paths = calloc(job->mount_count + 1, sizeof *path_map->paths);
    path_map->fds = calloc(job->mount_count + 1, sizeof *path_map->fds);
    if (path_map->paths == NULL || path_map->fds == NULL) {
        return fail_memory(error);
    }
    path_map->host_workspace = job->host_workspace;
    TRY(add_root(path_map, SANDBOX_WORKSPACE, job->workspace, error));
    for (size_t i = 0; i < job->mount_count; i++) {
        TRY(add_root(path_map, job->mounts[i].key, job->mounts[i].value, error));
    }
    return STATUS_OK;
}

enum status path_map_absolute(const char *path, struct file_path *absolute, struct error *error)
{
    if (path[0] == '\0' || strcmp(path, ".") == 0) {
        return file_path_format(absolute, error, SANDBOX_WORKSPACE);
    }
    return file_path_resolve(absolute, SANDBOX_WORKSPACE, path, error);
}

struct place path_map_locate(const struct path_map *path_map, const char *absolute)
{
    struct place place = {.root_fd = -1, .path = ""};
    size_t longest = 0;
    for (size_t i = 0; i < path_map->count; i++) {
        size_t length = strlen(path_map->paths[i]);
        if (length > longest && file_path_within(absolute, path_map->paths[i])) {
            const char *rest = absolute + length;
            place = (struct place){path_map->fds[i], rest[0] == '/' ? rest + 1 : rest, i == 0};
            longest = length;
        }
    }
    return place;
}

void trail_release(struct trail *trail)
{
    string_list_release(&trail->links);
    string_list_release(&trail->targets);
}

static void drop_last_part(struct file_path *path)
{
    char *slash = strrchr(path->text, '/');
    if (slash != NULL) {
        *slash = '\0';
    }
}

static bool read_link(const struct path_map *path_map, const char *absolute,
                      struct file_path *target)
{
    struct place place = path_map_locate(path_map, absolute);
    struct error ignored;
    if (place.root_fd >= 0) {
        return beneath_read_link(place.root_fd, place.path, target, &ignored) == STATUS_OK;
    }
    if (slice_is(slice_of(path_map->host_workspace), absolute)) {
        return file_path_format(target, &ignored, SANDBOX_WORKSPACE) == STATUS_OK;
    }
    ssize_t length =
        path_map->is_on_host ? readlink(absolute, target->text, sizeof target->text - 1) : -1;
    target->text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* Moves the trail's end by one part of a path. `target` is left empty unless that is a link. */
static enum status step(const struct path_map *path_map, struct slice part, struct trail *trail,
                        struct file_path *target, struct error *error)
{
    target->text[0] = '\0';
    if (part.length == 0 || slice_is(part, ".")) {
        return STATUS_OK;
    }
    if (slice_is(part, "..")) {
        /* Outside the roots, the folder that is left may itself have been a link. */
        trail->unsure |=
            trail->end.text[0] != '\0' && path_map_locate(path_map, trail->end.text).root_fd < 0;
        drop_last_part(&trail->end);
        return STATUS_OK;
    }
    struct file_path before = trail->end;
    TRY(file_path_format(&trail->end, error, "%s/%.*s", before.text, SLICE_PRINT(part)));
    trail->unsure |=
        strcmp(trail->end.text, "/proc") == 0 || strcmp(trail->end.text, "/dev/fd") == 0;

    /* What cannot be read as a link cannot be followed as one in the sandbox either. */
    if (!read_link(path_map, trail->end.text, target)) {
        return STATUS_OK;
    }
    TRY(string_list_add(&trail->links, slice_of(trail->end.text), error));
    TRY(string_list_add(&trail->targets, slice_of(target->text), error));
    trail->end = target->text[0] == '/' ? (struct file_path){0} : before;
    return STATUS_OK;
}

enum status path_map_follow(const struct path_map *path_map, const char *absolute,
                            struct trail *trail, struct error *error)
{
    struct file_path ahead;
    TRY(file_path_format(&ahead, error, "%s", absolute));
    struct slice rest = slice_of(ahead.text);
    while (rest.length > 0) {
        struct slice part;
        struct file_path target;
        slice_cut(&rest, '/', &part);
        TRY(step(path_map, part, trail, &target, error));
        if (trail->links.count > LINK_LIMIT) {
            trail->end.text[0] = '\0';
            break;
        }
        if (target.text[0] != '\0') {
            struct file_path joined;
            TRY(file_path_format(&joined, error, "%s/%.*s", target.text, SLICE_PRINT(rest)));
            ahead = joined;
            rest = slice_of(ahead.text);
        }
    }
    return STATUS_OK;
}

void hidden_release(struct hidden *hidden)
{
    string_list_release(&hidden->paths);
    string_list_release(&hidden->links);
}

static enum status include_if_inside(const struct path_map *path_map, const char *absolute,
                                     struct string_list *list, struct error *error)
{
    struct place place = path_map_locate(path_map, absolute);
    return place.path[0] == '\0' ? STATUS_OK
                                 : string_list_include(list, slice_of(place.path), error);
}

static enum status include_trail(const struct path_map *path_map, const char *path,
                                 struct hidden *hidden, struct error *error)
{
    struct file_path absolute;
    AUTO_TRAIL struct trail trail = {0};
    TRY(file_path_resolve(&absolute, path_map->paths[0], path, error));
    TRY(path_map_follow(path_map, absolute.text, &trail, error));
    TRY(include_if_inside(path_map, trail.end.text, &hidden->paths, error));
    for (size_t link = 0; link < trail.links.count; link++) {
        TRY(include_if_inside(path_map, trail.links.items[link], &hidden->links, error));
    }
    return STATUS_OK;
}

enum status hidden_find(int workspace_fd, const struct sandbox_job *job, struct hidden *hidden,
                        struct error *error)
{
    const char *roots[] = {job->host_workspace, SANDBOX_WORKSPACE};
    int fds[] = {workspace_fd, workspace_fd};
    const struct path_map on_host = {roots, fds, COUNT_OF(roots), true, NULL};
    const struct path_map in_sandbox = {roots + 1, fds, 1, false, job->host_workspace};
    for (size_t i = 0; i < job->hide.count; i++) {
        const char *path = job->hide.items[i];
        if (!beneath_is_plain(slice_of(path))) {
            return fail(error, STATUS_INVALID, "cannot hide \"%s\": name a path in the workspace",
                        path);
        }
        TRY(string_list_include(&hidden->paths, slice_of(path), error));
        TRY(include_trail(&in_sandbox, path, hidden, error));
        TRY(include_trail(&on_host, path, hidden, error));
    }
    string_list_sort(&hidden->paths);
    return STATUS_OK;
}

bool hidden_covers(const struct hidden *hidden, const char *path)
{
    for (size_t i = 0; i < hidden->paths.count; i++) {
        if (file_path_within(path, hidden->paths.items[i])) {
            return true;
        }
    }
    return false;
}

static bool any_within(const struct string_list *paths, const char *folder)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (file_path_within(paths->items[i], folder)) {
            return true;
        }
    }
    return false;
}

bool hidden_lies_behind(const struct hidden *hidden, const char *path)
{
    return any_within(&hidden->paths, path) || any_within(&hidden->links, path);
}
