#include "sandbox/changes/scratch.h"

#include "base/glob.h"
#include "sandbox/confine/procfs.h"

/* At any depth. Not what a later command may need, such as .coverage or .tox. */
static const char *const CACHES[] = {
    ".eslintcache",        ".hypothesis",
    ".mypy_cache",         ".parcel-cache",
    ".phpunit.cache",      ".phpunit.result.cache",
    ".pytest_cache",       ".ruff_cache",
    ".sass-cache",         "__pycache__",
    "node_modules/.cache", "node_modules/.vite",
    ".stylelintcache",     "node_modules/.vite-temp",
};

static bool ends_in(struct slice path, const char *names)
{
    size_t length = strlen(names);
    return slice_ends_with(path, names) &&
           (path.length == length || path.data[path.length - length - 1] == '/');
}

static enum scratch_kind kind_of_last_name(const struct string_list *globs, struct slice path)
{
    for (size_t i = 0; i < COUNT_OF(CACHES); i++) {
        if (ends_in(path, CACHES[i])) {
            return SCRATCH_CACHE;
        }
    }
    for (size_t i = 0; i < globs->count; i++) {
        if (glob_matches(slice_of(globs->items[i]), path, GLOB_PATH)) {
            return SCRATCH_LISTED;
        }
    }
    return SCRATCH_NONE;
}

enum scratch_kind scratch_kind_of(const struct string_list *globs, const char *path)
{
    enum scratch_kind kind = SCRATCH_NONE;
    for (const char *end = path; kind == SCRATCH_NONE && *end != '\0';) {
        end = strchrnul(end + 1, '/');
        const struct slice part = slice_make(path, (size_t)(end - path));
        if (ends_in(part, ".git")) {
            break;
        }
        kind = kind_of_last_name(globs, part);
    }
    return kind;
}

struct tally {
    json_int_t files;
    json_int_t folders;
    bool at_least;
};

static bool is_folder(DIR *listing, const struct dirent *entry)
{
    struct stat about;
    return entry->d_type == DT_DIR ||
           (entry->d_type == DT_UNKNOWN &&
            fstatat(dirfd(listing), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(about.st_mode));
}

/* The limit on folders bounds the depth of this recursion. */
static void count_files(int folder_fd, const char *path, struct tally *tally)
{
    AUTO_LISTING DIR *listing = beneath_open_listing(folder_fd, path);
    tally->at_least |= listing == NULL;
    for (const struct dirent *entry = NULL;
         !tally->at_least && listing != NULL && (entry = readdir(listing)) != NULL;) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) {
            continue;
        }
        if (tally->files == LEFT_OUT_COUNT_LIMIT || tally->folders == LEFT_OUT_COUNT_LIMIT) {
            tally->at_least = true;
        } else if (is_folder(listing, entry)) {
            tally->folders++;
            count_files(dirfd(listing), entry->d_name, tally);
        } else {
            tally->files++;
        }
    }
}

static enum status add_tally(json_t *object, struct tally tally, struct error *error)
{
    TRY(json_put(object, "count", json_integer(json_get_integer(object, "count") + tally.files),
                 error));
    return tally.at_least ? json_put(object, "at_least", json_true(), error) : STATUS_OK;
}

enum status left_out_add(json_t **left_out, int folder_fd, const char *path, const char *reason,
                         struct error *error)
{
    if (*left_out == NULL) {
        TRY(json_yield(left_out, json_pack("{si s[]}", "count", 0, "paths"), error));
    }
    json_t *paths = json_object_get(*left_out, "paths");
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, O_PATH | O_DIRECTORY);
    struct tally tally = {.files = fd < 0};
    if (json_array_size(paths) == LEFT_OUT_PATH_LIMIT) {
        tally.at_least = fd >= 0;
        return add_tally(*left_out, tally, error);
    }
    if (fd >= 0) {
        count_files(fd, "", &tally);
    }
    struct file_path shown;
    TRY(file_path_format(&shown, error, "%s%s", path, fd < 0 ? "" : "/"));
    AUTO_JSON json_t *item =
        json_pack("{so ss}", "path", json_from_bytes(slice_of(shown.text)), "reason", reason);
    TRY(add_tally(item, tally, error));
    TRY(json_push(paths, TAKE(item), error));
    return add_tally(*left_out, tally, error);
}
