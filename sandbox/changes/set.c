#include "sandbox/changes/set.h"

#include "base/text.h"

#define MODE_DIGITS 6

void change_set_release(struct change_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        free(set->items[i].path);
    }
    for (size_t i = 0; i < set->folder_count; i++) {
        free(set->folders[i].path);
    }
    free(set->items);
    free(set->folders);
    *set = (struct change_set){0};
}

enum status change_set_add(struct change_set *set, const struct change *change, struct error *error)
{
    if (set->count == CHANGES_COUNT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "more than %d paths changed", CHANGES_COUNT_LIMIT);
    }
    AUTO_FREE char *path = strdup(change->path);
    struct change *added = path == NULL ? NULL : LIST_PUSH(set->items, set->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = *change;
    added->path = TAKE(path);
    return STATUS_OK;
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct change *)left)->path, ((const struct change *)right)->path);
}

static int path_against_change(const void *path, const void *change)
{
    return strcmp(path, ((const struct change *)change)->path);
}

static int by_old_content(const void *left, const void *right)
{
    const struct change_state *first = &(*(const struct change *const *)left)->old;
    const struct change_state *second = &(*(const struct change *const *)right)->old;
    int order = memcmp(first->hash.bytes, second->hash.bytes, HASH_SIZE);
    return order != 0 ? order : (int)first->mode - (int)second->mode;
}

static int by_old_content_and_name(const void *left, const void *right)
{
    int order = by_old_content(left, right);
    return order != 0 ? order
                      : strcmp(beneath_name((*(const struct change *const *)left)->path),
                               beneath_name((*(const struct change *const *)right)->path));
}

/* A file counts as moved if one with its content and mode goes. An empty one needs its name too. */
static const struct change *find_source(const struct change *change, const struct change **olds,
                                        size_t count)
{
    if (!S_ISREG(change->new.mode) || S_ISREG(change->old.mode)) {
        return S_ISREG(change->new.mode) ? change : NULL;
    }
    const struct change *wanted = &(struct change){.path = change->path, .old = change->new};
    const struct hash empty = hash_of(slice_of(""));
    const struct change **found =
        bsearch(&wanted, olds, count, sizeof *olds, by_old_content_and_name);
    if (found == NULL && !hash_equal(&change->new.hash, &empty)) {
        found = bsearch(&wanted, olds, count, sizeof *olds, by_old_content);
    }
    return found == NULL ? NULL : *found;
}

enum status change_set_complete(struct change_set *set, struct error *error)
{
    if (set->count == 0) {
        return STATUS_OK;
    }
    qsort(set->items, set->count, sizeof *set->items, by_path);
    AUTO_FREE const struct change **olds = calloc(set->count, sizeof *olds);
    if (olds == NULL) {
        return fail_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (S_ISREG(set->items[i].old.mode)) {
            olds[count++] = &set->items[i];
        }
    }
    qsort(olds, count, sizeof *olds, by_old_content_and_name);
    for (size_t i = 0; i < set->count; i++) {
        set->items[i].source = find_source(&set->items[i], olds, count);
    }
    return STATUS_OK;
}

struct change *change_set_find(const struct change_set *set, const char *path)
{
    return set->count == 0
               ? NULL
               : bsearch(path, set->items, set->count, sizeof *set->items, path_against_change);
}

enum status change_check_path(const char *path, struct error *error)
{
    size_t depth = 1;
    for (const char *at = path; *at != '\0'; at++) {
        depth += *at == '/';
    }
    if (depth > CHANGES_DEPTH_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "a path is more than %d levels deep: %s",
                    CHANGES_DEPTH_LIMIT, path);
    }
    if (strlen(path) > CHANGES_PATH_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "a path is longer than %d bytes: %s",
                    CHANGES_PATH_LIMIT, path);
    }
    if (!text_is_valid(slice_of(path))) {
        return fail(
            error, STATUS_FORBIDDEN,
            "the name %s is not UTF-8, so it cannot be shown. Rename it, or undo the change to it",
            path);
    }
    if (!beneath_is_plain(slice_of(path)) || file_path_within(path, CHANGES_TEMP_FOLDER)) {
        return fail(error, STATUS_FORBIDDEN, "the name %s is reserved", path);
    }
    return STATUS_OK;
}

enum status change_check(const struct change *change, const struct hidden *hidden,
                         struct error *error)
{
    TRY(change_check_path(change->path, error));
    mode_t mode = change->new.mode;
    bool new_folder = change->old.mode == 0 && S_ISDIR(mode);
    if (hidden_covers(hidden, change->path)) {
        return fail(error, STATUS_FORBIDDEN, "%s is hidden by the profile", change->path);
    }
    if (hidden_lies_behind(hidden, change->path) && !new_folder) {
        return fail(error, STATUS_FORBIDDEN, "%s leads to a path that is hidden by the profile",
                    change->path);
    }
    if (mode != 0 && !S_ISDIR(mode) && !change_has_content(&change->new)) {
        return fail(error, STATUS_FORBIDDEN,
                    "%s is a %s; only files, folders and links can be kept", change->path,
                    beneath_type_name(mode));
    }
    /* On a folder, setgid only passes the group on, and shared workspaces rely on it. */
    if ((mode & S_ISUID) != 0 || ((mode & S_ISGID) != 0 && !S_ISDIR(mode))) {
        return fail(error, STATUS_FORBIDDEN, "%s has a setuid or setgid bit", change->path);
    }
    return STATUS_OK;
}

bool change_state_equal(const struct change_state *left, const struct change_state *right)
{
    return left->mode == right->mode &&
           (!change_has_content(left) || hash_equal(&left->hash, &right->hash));
}

static enum status read_file_state(int folder_fd, const char *path, struct change_state *state,
                                   struct stat *about, struct error *error)
{
    AUTO_CLOSE int fd = beneath_open_file(folder_fd, path, about);
    if (fd < 0) {
        error_set_errno(error, "cannot read %s", path);
        return beneath_blame_owner(folder_fd, path, S_IRUSR, error);
    }
    *state = (struct change_state){.mode = about->st_mode, .bytes = about->st_size};
    enum status status = extent_copy((struct extent){fd, 0, state->bytes}, -1, &state->hash, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "%s", path);
    }
    return fstat(fd, about) == 0 ? STATUS_OK : fail_errno(error, "%s", path);
}

enum status change_state_read(int folder_fd, const char *path, struct change_state *state,
                              struct stat *about, struct error *error)
{
    TRY(beneath_stat(folder_fd, path, about, error));
    *state = (struct change_state){.mode = about->st_mode};
    if (S_ISLNK(about->st_mode)) {
        struct file_path target;
        TRY(beneath_read_link(folder_fd, path, &target, error));
        state->hash = hash_of(slice_of(target.text));
        state->bytes = (int64_t)strlen(target.text);
    }
    return S_ISREG(about->st_mode) ? read_file_state(folder_fd, path, state, about, error)
                                   : STATUS_OK;
}

static json_t *mode_to_json(const struct change_state *state)
{
    return state->mode == 0 ? json_null() : json_sprintf("%0*o", MODE_DIGITS, state->mode);
}

static json_t *hash_to_json(const struct change_state *state)
{
    return change_has_content(state) ? json_string(hash_format(&state->hash).text) : json_null();
}

static json_t *bytes_to_json(const struct change_state *state)
{
    return change_has_content(state) ? json_integer(state->bytes) : json_null();
}

json_t *change_to_json(const struct change *change)
{
    const char *kind = "modified";
    if (change->old.mode == 0 || change->new.mode == 0) {
        kind = change->old.mode == 0 ? "added" : "deleted";
    }
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "path", change->path, "kind", kind,
                     "old_mode", mode_to_json(&change->old), "new_mode", mode_to_json(&change->new),
                     "old_hash", hash_to_json(&change->old), "new_hash", hash_to_json(&change->new),
                     "old_bytes", bytes_to_json(&change->old), "new_bytes",
                     bytes_to_json(&change->new));
}

static bool state_from_json(const json_t *entry, const char *mode_key, const char *hash_key,
                            struct change_state *state)
{
    const char *digits = json_get_text(entry, mode_key);
    if (digits == NULL) {
        return true;
    }
    if (strlen(digits) != MODE_DIGITS || strspn(digits, "01234567") != MODE_DIGITS) {
        return false;
    }
    state->mode = (mode_t)strtoul(digits, NULL, 8);
    return !change_has_content(state) || hash_parse(json_get_slice(entry, hash_key), &state->hash);
}

bool change_states_from_json(const json_t *entry, struct change *change)
{
    return state_from_json(entry, "old_mode", "old_hash", &change->old) &&
           state_from_json(entry, "new_mode", "new_hash", &change->new);
}

enum status change_set_from_json(const json_t *entries, struct change_set *set, struct error *error)
{
    if (!json_is_array(entries)) {
        return fail(error, STATUS_CORRUPT, "the job holds no change set");
    }
    const struct hidden nothing_hidden = {0};
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        AUTO_FREE char *path = slice_copy(json_get_slice(entry, "path"));
        if (path == NULL) {
            return fail_memory(error);
        }
        struct change change = {.path = path};
        if (!change_states_from_json(entry, &change) ||
            (i > 0 && strcmp(set->items[i - 1].path, path) >= 0)) {
            return fail(error, STATUS_CORRUPT, "entry %zu of the change set is damaged", i);
        }
        TRY(change_check(&change, &nothing_hidden, error));
        TRY(change_set_add(set, &change, error));
    }
    return change_set_complete(set, error);
}
