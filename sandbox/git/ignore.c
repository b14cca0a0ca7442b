/*
 * Not `git check-ignore`: it cannot be told that a path which is absent is a folder, and it dies at
 * a path beyond a link. The rules are those of gitignore(5).
 */
#include "sandbox/git/ignore.h"

#include <fnmatch.h>

#include "sandbox/git/index.h"
#include "sandbox/git/refs.h"

#define RULES_LIMIT (4 * MIB) /* a larger file has none */

/* A folder on the way to the path that was last asked about. */
struct level {
    char *path;
    struct string_list rules; /* the last that matches counts */
    bool is_excluded;
    bool is_all_tracked;

    size_t top; /* the level at which its repository starts; only that one has what follows */
    int git_fd;
    bool has_read_index;
    struct string_list tracked;
};

struct git_ignore {
    int tree_fd;
    struct level *levels;
    size_t count;
    size_t allocated;
};

static void leave(struct git_ignore *ignore)
{
    struct level *level = &ignore->levels[--ignore->count];
    free(level->path);
    string_list_release(&level->rules);
    string_list_release(&level->tracked);
    fd_close(&level->git_fd);
}

enum status git_ignore_open(int tree_fd, struct git_ignore **ignore, struct error *error)
{
    *ignore = calloc(1, sizeof **ignore);
    if (*ignore == NULL) {
        return fail_memory(error);
    }
    (*ignore)->tree_fd = tree_fd;
    return STATUS_OK;
}

void git_ignore_close(struct git_ignore *ignore)
{
    while (ignore->count > 0) {
        leave(ignore);
    }
    free(ignore->levels);
    free(ignore);
}

static struct slice without_padding(struct slice line)
{
    line = slice_upto(line, line.length - (slice_ends_with(line, "\r") ? 1 : 0));
    size_t kept = 0;
    for (size_t at = 0; at < line.length; at++) {
        if (line.data[at] != ' ') {
            at += line.data[at] == '\\' ? 1 : 0;
            kept = at + 1;
        }
    }
    return slice_upto(line, kept);
}

/* As for git, a file that is a link, or cannot be read, has no rules. */
static enum status read_rules(int folder_fd, const char *path, struct string_list *rules,
                              struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(RULES_LIMIT);
    enum status status = git_read_file(folder_fd, path, &text, error);
    if (status != STATUS_OK) {
        return status == STATUS_NO_MEMORY ? status : STATUS_OK;
    }
    struct slice rest = buffer_slice(&text);
    rest = slice_from(rest, slice_starts_with(rest, "\xEF\xBB\xBF") ? 3 : 0);
    while (rest.length > 0) {
        struct slice line;
        slice_cut(&rest, '\n', &line);
        line = without_padding(line);
        if (line.length > 0 && line.data[0] != '#') {
            TRY(string_list_add(rules, line, error));
        }
    }
    return STATUS_OK;
}

static bool part_matches(struct slice pattern, struct slice name)
{
    char pattern_text[PATH_MAX];
    char name_text[NAME_MAX + 1];
    return slice_copy_into(pattern, pattern_text, sizeof pattern_text) &&
           slice_copy_into(name, name_text, sizeof name_text) &&
           fnmatch(pattern_text, name_text, 0) == 0;
}

static bool is_any_depth(struct slice part)
{
    return part.length > 1 && strspn(part.data, "*") >= part.length;
}

/* A slash in brackets, as in `[^/]`, ends no part. */
static struct slice take_part(struct slice *pattern)
{
    size_t end = 0;
    for (; end < pattern->length && pattern->data[end] != '/'; end++) {
        const struct slice rest = slice_from(*pattern, end + 2);
        const char *close = pattern->data[end] == '[' ? memchr(rest.data, ']', rest.length) : NULL;
        if (close != NULL) {
            end = (size_t)(close - pattern->data);
        } else if (pattern->data[end] == '\\') {
            end++;
        }
    }
    const struct slice part = slice_upto(*pattern, end);
    *pattern = slice_from(*pattern, end + 1);
    return part;
}

/* Part by part. Only the latest `**` is ever tried again, which bounds the time. */
static bool path_matches(struct slice pattern, struct slice path)
{
    struct slice retried_pattern = {0};
    struct slice retried_path = {0};
    while (path.length > 0) {
        const struct slice part = take_part(&pattern);
        struct slice name;
        if (is_any_depth(part)) {
            if (pattern.length == 0) {
                return true;
            }
            retried_pattern = pattern;
            retried_path = path;
            continue;
        }
        slice_cut(&path, '/', &name);
        if (part_matches(part, name)) {
            continue;
        }
        if (retried_pattern.length == 0) {
            return false;
        }
        slice_cut(&retried_path, '/', &name);
        pattern = retried_pattern;
        path = retried_path;
    }
    return pattern.length == 0;
}

static bool rule_matches(struct slice rule, const char *path, bool is_folder)
{
    if (slice_ends_with(rule, "/")) {
        rule.length--;
        if (!is_folder) {
            return false;
        }
    }
    if (memchr(rule.data, '/', rule.length) == NULL) {
        return part_matches(rule, slice_of(beneath_name(path)));
    }
    return path_matches(slice_from(rule, rule.data[0] == '/' ? 1 : 0), slice_of(path));
}

static const char *seen_from(const struct level *level, const char *path)
{
    return level->path[0] == '\0' ? path : path + strlen(level->path) + 1;
}

/* For a path in the last level. */
static bool is_excluded(const struct git_ignore *ignore, const char *path, bool is_folder)
{
    const struct level *last = &ignore->levels[ignore->count - 1];
    for (size_t depth = ignore->count; !last->is_excluded && depth-- > last->top;) {
        const struct level *level = &ignore->levels[depth];
        for (size_t i = level->rules.count; i-- > 0;) {
            const char *rule = level->rules.items[i];
            bool is_exception = rule[0] == '!';
            if (rule_matches(slice_of(rule + is_exception), seen_from(level, path), is_folder)) {
                return !is_exception;
            }
        }
    }
    return last->is_excluded;
}

/* The first of the sorted paths that does not come before `path`, or "". */
static const char *first_from(const struct string_list *paths, const char *path)
{
    size_t low = 0;
    for (size_t high = paths->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(paths->items[middle], path) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < paths->count ? paths->items[low] : "";
}

enum tracking {
    TRACKS_NOTHING,
    TRACKS_SOME, /* the path, or something in it */
    TRACKS_ALL,
};

/* For a path in the last level. */
static enum status find_tracking(struct git_ignore *ignore, const char *path,
                                 enum tracking *tracking, struct error *error)
{
    const struct level *last = &ignore->levels[ignore->count - 1];
    struct level *top = &ignore->levels[last->top];
    if (top->git_fd >= 0 && !top->has_read_index) {
        TRY(git_index_list(top->git_fd, &top->tracked, error));
        top->has_read_index = true;
    }
    const char *own = seen_from(top, path);
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%s/", own));
    const char *within = first_from(&top->tracked, folder.text);
    if (last->is_all_tracked || strcmp(within, folder.text) == 0) {
        *tracking = TRACKS_ALL;
    } else if (slice_starts_with(slice_of(within), folder.text) ||
               strcmp(first_from(&top->tracked, own), own) == 0) {
        *tracking = TRACKS_SOME;
    } else {
        *tracking = TRACKS_NOTHING;
    }
    return STATUS_OK;
}

static enum status push(struct git_ignore *ignore, const struct level *level, struct slice path,
                        struct error *error)
{
    if (ignore->count == ignore->allocated &&
        LIST_PUSH(ignore->levels, ignore->allocated) == NULL) {
        return fail_memory(error);
    }
    char *copy = slice_copy(path);
    if (copy == NULL) {
        return fail_memory(error);
    }
    ignore->levels[ignore->count] = *level;
    ignore->levels[ignore->count++].path = copy;
    return STATUS_OK;
}

/* For a folder in the last level, or the tree itself. */
static enum status enter(struct git_ignore *ignore, const char *path, struct error *error)
{
    struct level fresh = {.git_fd = -1};
    enum tracking tracking = TRACKS_NOTHING;
    if (ignore->count > 0) {
        TRY(find_tracking(ignore, path, &tracking, error));
        fresh.top = ignore->levels[ignore->count - 1].top;
        fresh.is_excluded = is_excluded(ignore, path, true);
        fresh.is_all_tracked = tracking == TRACKS_ALL;
    }
    TRY(push(ignore, &fresh, slice_of(path), error));
    struct level *level = &ignore->levels[ignore->count - 1];
    if (level->is_excluded && tracking == TRACKS_NOTHING) {
        return STATUS_OK;
    }
    AUTO_CLOSE int folder_fd = beneath_open(ignore->tree_fd, path, O_PATH | O_DIRECTORY);
    level->git_fd = folder_fd < 0 ? -1 : beneath_open(folder_fd, ".git", O_PATH | O_DIRECTORY);
    if (level->git_fd >= 0 && faccessat(level->git_fd, "HEAD", F_OK, AT_EACCESS) != 0) {
        fd_close(&level->git_fd);
    }
    if (level->git_fd >= 0) {
        level->top = ignore->count - 1;
        level->is_excluded = level->is_all_tracked = false;
    }
    TRY(read_rules(level->git_fd, "info/exclude", &level->rules, error));
    return read_rules(folder_fd, ".gitignore", &level->rules, error);
}

enum status git_ignore_test(struct git_ignore *ignore, const char *path, bool is_folder,
                            bool *is_ignored, struct error *error)
{
    *is_ignored = false;
    if (!beneath_is_plain(slice_of(path))) {
        return STATUS_OK;
    }
    struct file_path way;
    TRY(file_path_format(&way, error, "%.*s", SLICE_PRINT(beneath_folder(path))));
    while (ignore->count > 1 &&
           !file_path_within(way.text, ignore->levels[ignore->count - 1].path)) {
        leave(ignore);
    }
    TRY(ignore->count == 0 ? enter(ignore, "", error) : STATUS_OK);
    const char *rest = seen_from(&ignore->levels[ignore->count - 1], path);
    for (const char *slash = strchr(rest, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        TRY(file_path_format(&way, error, "%.*s", (int)(slash - path), path));
        TRY(enter(ignore, way.text, error));
    }
    enum tracking tracking = TRACKS_SOME;
    if (is_excluded(ignore, path, is_folder)) {
        TRY(find_tracking(ignore, path, &tracking, error));
    }
    *is_ignored = tracking == TRACKS_NOTHING;
    return STATUS_OK;
}
