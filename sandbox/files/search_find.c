/* Which files a search looks at. */
#include "base/glob.h"
#include "base/text.h"
#include "sandbox/files/search.h"

#define MOST_GLOBS 64
#define FOLDER_ENTRY_LIMIT 1000000

struct finder {
    struct place root;
    const struct hidden *hidden;
    const json_t *args;
    struct string_list globs;
    struct buffer path; /* of the entry at hand, within the root's mount */
    size_t start;       /* where its part beneath the searched folder begins */
    size_t entries_left;
    json_t *result;
};

static void finder_release(struct finder *finder)
{
    string_list_release(&finder->globs);
    buffer_release(&finder->path);
}

/* Adds the glob, or one for each choice in its braces. */
static enum status add_globs(struct string_list *globs, struct slice glob, struct error *error)
{
    const char *close = memchr(glob.data, '}', glob.length);
    const char *open = close == NULL ? NULL : memrchr(glob.data, '{', (size_t)(close - glob.data));
    if (open == NULL) {
        return globs->count < MOST_GLOBS
                   ? string_list_add(globs, glob, error)
                   : fail(error, STATUS_TOO_LARGE, "\"glob\" has more than %d choices", MOST_GLOBS);
    }
    struct slice choices = slice_make(open + 1, (size_t)(close - open) - 1);
    for (bool has_more = true; has_more;) {
        struct slice choice;
        has_more = slice_cut(&choices, ',', &choice);
        AUTO_BUFFER struct buffer one = buffer_make(glob.length);
        buffer_append(&one, slice_upto(glob, (size_t)(open - glob.data)));
        buffer_append(&one, choice);
        buffer_append(&one, slice_from(glob, (size_t)(close - glob.data) + 1));
        TRY(buffer_check(&one, error));
        TRY(add_globs(globs, buffer_slice(&one), error));
    }
    return STATUS_OK;
}

/* A glob without a slash is for names. One with it may start at the workspace or at `path`. */
static bool fits_glob(const struct finder *finder)
{
    struct slice path = buffer_slice(&finder->path);
    for (size_t at = 0; at < finder->globs.count; at++) {
        struct slice glob = slice_of(finder->globs.items[at]);
        if (strchr(glob.data, '/') == NULL
                ? glob_matches(glob, slice_of(beneath_name(path.data)), GLOB_PATH)
                : glob_matches(glob, path, GLOB_PATH) ||
                      glob_matches(glob, slice_from(path, finder->start), GLOB_PATH)) {
            return true;
        }
    }
    return finder->globs.count == 0;
}

static bool holds(const struct finder *finder, const char *name)
{
    struct error ignored;
    struct file_path path;
    struct stat about;
    return beneath_join(buffer_text(&finder->path), slice_of(name), &path, &ignored) == STATUS_OK &&
           beneath_stat(finder->root.root_fd, path.text, &about, &ignored) == STATUS_OK &&
           about.st_mode != 0;
}

static bool is_named_by_glob(const struct finder *finder, const char *name)
{
    struct slice rest = json_get_slice(finder->args, "glob");
    for (struct slice part; slice_cut(&rest, '/', &part);) {
        if (slice_is(part, name)) {
            return true;
        }
    }
    return false;
}

/* Matches in what was installed or cached would crowd out those in the project itself. */
static bool is_passed_over(const struct finder *finder, const char *name)
{
    static const char *const names[] = {"node_modules", "__pycache__", ".venv"};
    return !is_named_by_glob(finder, name) &&
           (text_index_of(slice_of(name), names, COUNT_OF(names)) >= 0 ||
            holds(finder, "pyvenv.cfg") || holds(finder, "CACHEDIR.TAG"));
}

static enum status add_file(const struct finder *finder, struct error *error)
{
    const char *folder = json_get_text(finder->args, "path");
    const char *rest = slice_from(buffer_slice(&finder->path), finder->start).data;
    return json_push(json_object_get(finder->result, "paths"),
                     finder->start == 0 && finder->root.in_workspace
                         ? json_string(rest)
                         : json_sprintf("%s/%s", folder, rest),
                     error);
}

static enum status visit_folder(struct finder *finder, struct slice after, struct error *error);

/* What the sandbox's user cannot open is passed over, as are other file systems. */
static enum status visit_entry(struct finder *finder, const char *name, struct slice after,
                               struct error *error)
{
    const char *path = buffer_text(&finder->path);
    struct error ignored;
    struct stat about;
    if (strcmp(name, ".git") == 0 ||
        (finder->root.in_workspace && hidden_covers(finder->hidden, path)) ||
        beneath_stat(finder->root.root_fd, path, &about, &ignored) != STATUS_OK) {
        return STATUS_OK;
    }
    if (S_ISDIR(about.st_mode)) {
        return is_passed_over(finder, name) ? STATUS_OK : visit_folder(finder, after, error);
    }
    return S_ISREG(about.st_mode) && fits_glob(finder) ? add_file(finder, error) : STATUS_OK;
}

/* Begins at `after`, a path beneath the folder, which the page before stopped short of. */
static enum status visit_folder(struct finder *finder, struct slice after, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    enum status status = beneath_list(finder->root.root_fd, buffer_text(&finder->path),
                                      FOLDER_ENTRY_LIMIT, &names, error);
    size_t length = finder->path.length;
    TRY(status == STATUS_SYSTEM && length > finder->start ? STATUS_OK : status);
    struct slice first;
    slice_cut(&after, '/', &first);
    for (size_t at = 0; at < names.count && finder->entries_left > 0; at++) {
        struct slice name = slice_of(names.items[at]);
        /* No tool can be given a path that is not UTF-8, or is that long. */
        if (strncmp(name.data, first.data, first.length) < 0 || !text_is_valid(name) ||
            length + name.length + sizeof SANDBOX_WORKSPACE "//" > PATH_MAX) {
            continue;
        }
        buffer_truncate(&finder->path, length);
        buffer_printf(&finder->path, "%s%s", length == 0 ? "" : "/", name.data);
        TRY(buffer_check(&finder->path, error));
        if (--finder->entries_left == 0) {
            return json_put(finder->result, "after", json_string(finder->path.data + finder->start),
                            error);
        }
        TRY(visit_entry(finder, name.data, slice_equal(name, first) ? after : slice_of(""), error));
    }
    return STATUS_OK;
}

enum status search_find_files(struct place place, const struct hidden *hidden, const json_t *args,
                              json_t **result, struct error *error)
{
    TRY(json_yield(result, json_pack("{s[]}", "paths"), error));
    CLEANUP(finder_release)
    struct finder finder = {
        .root = place,
        .hidden = hidden,
        .args = args,
        .path = buffer_make(PATH_MAX),
        .start = place.path[0] == '\0' ? 0 : strlen(place.path) + 1,
        .entries_left = SEARCH_PAGE_ENTRIES,
        .result = *result,
    };
    struct slice glob = json_get_slice(args, "glob");
    glob = slice_from(glob, slice_starts_with(glob, "./") ? 2 : 0);
    TRY(glob.length == 0 ? STATUS_OK : add_globs(&finder.globs, glob, error));
    buffer_append_text(&finder.path, place.path);
    return visit_folder(&finder, json_get_slice(args, "after"), error);
}
