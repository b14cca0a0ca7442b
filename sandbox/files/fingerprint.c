#include "sandbox/files/fingerprint.h"

#include <fnmatch.h>

/* Only a path that starts so is a pattern: Python's user site is named after its version. */
#define PATTERN_FOLDER "/home/sandbox/.local/lib"
#define PATTERN_START PATTERN_FOLDER "/python*/"
#define MOST_LISTED 100000

struct fingerprinter {
    const struct path_map *path_map;
    const struct hidden *hidden;
    size_t bytes_left;
};

static struct hash hash_identity(const struct stat *about)
{
    const int64_t facts[] = {
        (int64_t)about->st_ino, about->st_size,        about->st_mtim.tv_sec,
        about->st_mtim.tv_nsec, about->st_ctim.tv_sec, about->st_ctim.tv_nsec,
    };
    return hash_of(slice_make(facts, sizeof facts));
}

/* Leaves `found` false unless a file is there. */
static enum status hash_file(struct fingerprinter *work, struct place place, struct hash *hash,
                             bool *found, struct error *error)
{
    struct stat about;
    if (place.root_fd < 0 || beneath_stat(place.root_fd, place.path, &about, error) != STATUS_OK ||
        !S_ISREG(about.st_mode)) {
        return STATUS_OK;
    }
    *found = true;
    AUTO_CLOSE int fd = beneath_open_file(place.root_fd, place.path, &about);
    size_t size = (size_t)about.st_size;
    if (fd < 0 || size > FINGERPRINT_FILE_LIMIT || size > work->bytes_left) {
        *hash = hash_identity(&about);
        return STATUS_OK;
    }
    work->bytes_left -= size;
    enum status status = extent_copy((struct extent){fd, 0, about.st_size}, -1, hash, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", place.path);
}

static bool is_hidden(const struct fingerprinter *work, const char *absolute)
{
    struct place place = path_map_locate(work->path_map, absolute);
    return place.in_workspace && hidden_covers(work->hidden, place.path);
}

/* A hidden file counts as absent, as it is in the sandbox: its hash would confirm a guess. */
static enum status fingerprint(struct fingerprinter *work, const char *path, json_t *fingerprints,
                               struct error *error)
{
    struct file_path absolute;
    AUTO_TRAIL struct trail trail = {0};
    TRY(path_map_absolute(path, &absolute, error));
    TRY(path_map_follow(work->path_map, absolute.text, &trail, error));
    if (trail.unsure && trail.links.count > 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "%s cannot be pinned: a link in it leads out of the workspace, perhaps to "
                    "come back in",
                    path);
    }

    struct hasher way;
    hasher_start(&way);
    size_t seen = 0;
    for (; seen < trail.links.count && !is_hidden(work, trail.links.items[seen]); seen++) {
        const char *target = trail.targets.items[seen];
        hasher_add(&way, slice_make(target, strlen(target) + 1));
    }
    struct hash hash = {0};
    bool found = false;
    if (seen == trail.links.count && !is_hidden(work, trail.end.text)) {
        TRY(hash_file(work, path_map_locate(work->path_map, trail.end.text), &hash, &found, error));
    }
    if (seen == 0) {
        return found ? json_put(fingerprints, path, json_string(hash_format(&hash).text), error)
                     : STATUS_OK;
    }
    /* The prefix keeps a link apart from a file that holds the very bytes hashed here. */
    hasher_add(&way, hash_slice(&hash));
    hash = hasher_finish(&way);
    return json_put(fingerprints, path, json_sprintf("link:%s", hash_format(&hash).text), error);
}

/* `rest` is what is left of a pattern after `path`. */
static enum status fingerprint_matches(struct fingerprinter *work, const char *path,
                                       struct slice rest, json_t *matches, struct error *error)
{
    if (rest.length == 0) {
        return fingerprint(work, path, matches, error);
    }
    struct slice segment;
    char pattern[NAME_MAX + 1];
    slice_cut(&rest, '/', &segment);
    AUTO_TRAIL struct trail trail = {0};
    TRY(path_map_follow(work->path_map, path, &trail, error));
    const struct place place = path_map_locate(work->path_map, trail.end.text);
    struct stat about;
    if (!slice_copy_into(segment, pattern, sizeof pattern) || place.root_fd < 0 ||
        is_hidden(work, trail.end.text) ||
        beneath_stat(place.root_fd, place.path, &about, error) != STATUS_OK ||
        !S_ISDIR(about.st_mode)) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(place.root_fd, place.path, MOST_LISTED, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path inner;
        if (fnmatch(pattern, names.items[i], 0) == 0) {
            TRY(file_path_resolve(&inner, path, names.items[i], error));
            TRY(fingerprint_matches(work, inner.text, rest, matches, error));
        }
    }
    return STATUS_OK;
}

/* All the files that fit it count as one. */
static enum status fingerprint_pattern(struct fingerprinter *work, const char *pattern,
                                       json_t *fingerprints, struct error *error)
{
    AUTO_JSON json_t *matches = json_object();
    TRY(fingerprint_matches(work, PATTERN_FOLDER, slice_of(pattern + sizeof PATTERN_FOLDER),
                            matches, error));
    if (json_object_size(matches) == 0) {
        return STATUS_OK;
    }
    struct hasher all;
    hasher_start(&all);
    const char *path = NULL;
    json_t *own = NULL;
    json_object_foreach (matches, path, own) {
        hasher_add(&all, slice_make(path, strlen(path) + 1));
        hasher_add(&all, json_slice(own));
    }
    const struct hash hash = hasher_finish(&all);
    return json_put(fingerprints, pattern, json_string(hash_format(&hash).text), error);
}

enum status fingerprint_paths(const struct path_map *path_map, const struct hidden *hidden,
                              const json_t *paths, json_t **fingerprints, struct error *error)
{
    AUTO_STRINGS struct string_list list = {0};
    TRY(json_to_strings(paths, &list, error));
    TRY(json_yield(fingerprints, json_object(), error));
    struct fingerprinter work = {path_map, hidden, FINGERPRINT_TOTAL_LIMIT};
    for (size_t i = 0; i < list.count; i++) {
        /* Any word of a command may be taken for a path; one this long can name no file. */
        if (strlen(list.items[i]) >= PATH_MAX - sizeof SANDBOX_WORKSPACE) {
            continue;
        }
        TRY(slice_starts_with(slice_of(list.items[i]), PATTERN_START)
                ? fingerprint_pattern(&work, list.items[i], *fingerprints, error)
                : fingerprint(&work, list.items[i], *fingerprints, error));
    }
    return STATUS_OK;
}

static const char *first_changed_file(const json_t *pinned, const json_t *found)
{
    const char *path = NULL;
    json_t *fingerprint = NULL;
    json_object_foreach ((json_t *)pinned, path, fingerprint) {
        if (!json_same(fingerprint, json_object_get(found, path))) {
            return path;
        }
    }
    return NULL;
}

bool sandbox_pins_hold(const json_t *pinned, const struct tool_result *found, const char *since,
                       struct tool_result *outcome)
{
    if (found->end != TOOL_SUCCEEDED) {
        outcome->end = found->end == TOOL_CANCELLED ? TOOL_CANCELLED : TOOL_NOT_RUN;
        error_set(&outcome->cause,
                  "Nothing ran, as the files that it names could not be checked: %s",
                  found->cause.message);
        return false;
    }
    const char *changed = first_changed_file(pinned, found->result);
    changed = changed != NULL ? changed : first_changed_file(found->result, pinned);
    if (changed != NULL) {
        outcome->end = TOOL_DRIFTED;
        error_set(&outcome->cause, "Nothing ran: %s has changed since %s.", changed, since);
    }
    return changed == NULL;
}
