#include "sandbox/git/refs.h"

#define SHA1_DIGITS 40
#define SHA256_DIGITS 64
#define NAME_LIMIT 512
#define SYMBOLIC_DEPTH 5
#define SYMBOLIC "ref: "

static const char *const WORKTREES_OWN[] = {"refs/bisect", "refs/rewritten", "refs/worktree"};

void git_refs_release(struct git_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++) {
        free(refs->items[i].name);
        free(refs->items[i].value);
    }
    free(refs->items);
    *refs = (struct git_refs){0};
}

bool git_same(const char *left, const char *right)
{
    return left == NULL || right == NULL ? left == right : strcmp(left, right) == 0;
}

bool git_is_id(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\0' || strchr("0123456789abcdef", text.data[i]) == NULL) {
            return false;
        }
    }
    return text.length == SHA1_DIGITS || text.length == SHA256_DIGITS;
}

/* The rules are those of git-check-ref-format(1). */
bool git_is_ref_name(const char *name)
{
    static const char *const BARRED[] = {"..", "/.", "//", "@{", ".lock/"};
    const struct slice text = slice_of(name);
    for (size_t i = 0; i < COUNT_OF(BARRED); i++) {
        if (strstr(name, BARRED[i]) != NULL) {
            return false;
        }
    }
    for (const char *at = name; *at != '\0'; at++) {
        if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\x7F", *at) != NULL) {
            return false;
        }
    }
    return slice_starts_with(text, "refs/") && text.length <= NAME_LIMIT &&
           !slice_ends_with(text, "/") && !slice_ends_with(text, ".") &&
           !slice_ends_with(text, ".lock");
}

bool git_is_stash(const char *name)
{
    return strcmp(name, GIT_STASH) == 0 || slice_starts_with(slice_of(name), GIT_STASH "@{");
}

bool git_is_worktrees_own(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(WORKTREES_OWN); i++) {
        if (file_path_within(name, WORKTREES_OWN[i])) {
            return true;
        }
    }
    return strcmp(name, GIT_HEAD) == 0;
}

enum status git_read_file(int folder_fd, const char *path, struct buffer *out, struct error *error)
{
    if (folder_fd < 0) {
        return STATUS_OK;
    }
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(folder_fd, path, &about);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        return STATUS_OK;
    }
    if (fd < 0) {
        return errno == ELOOP || errno == EINVAL
                   ? fail(error, STATUS_FORBIDDEN, "git's %s is not a plain file", path)
                   : fail_errno(error, "cannot read git's %s", path);
    }
    enum status status = file_read_fd(fd, out, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "git's %s", path);
}

static enum status add(struct git_refs *refs, struct slice name, struct slice value,
                       struct error *error)
{
    if (refs->count == GIT_REFS_MOST) {
        return fail(error, STATUS_TOO_LARGE, "there are more than %d refs", GIT_REFS_MOST);
    }
    struct git_ref *added = LIST_PUSH(refs->items, refs->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = (struct git_ref){slice_copy(name), slice_copy(value)};
    return added->name == NULL || added->value == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status read_loose(int folder_fd, const char *name, struct git_refs *refs,
                              struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(2 * NAME_LIMIT);
    enum status status = git_read_file(folder_fd, name, &text, error);
    TRY(status == STATUS_TOO_LARGE ? STATUS_OK : status);
    struct slice value = slice_trim(buffer_slice(&text));
    const bool is_symbolic = slice_starts_with(value, SYMBOLIC);
    value = slice_from(value, is_symbolic ? strlen(SYMBOLIC) : 0);
    char target[NAME_LIMIT + 1];
    if (status == STATUS_OK &&
        (is_symbolic ? slice_copy_into(value, target, sizeof target) && git_is_ref_name(target)
                     : git_is_id(value))) {
        return add(refs, slice_of(name), value, error);
    }
    /* Git too passes over what other programs leave among its refs, such as desktop.ini. */
    return strcmp(name, GIT_HEAD) != 0 || text.length == 0
               ? STATUS_OK
               : fail(error, STATUS_FORBIDDEN, "git's %s names neither a commit nor a ref", name);
}

/* The limit on a name bounds the depth of this recursion. */
static enum status read_folder(int folder_fd, const char *path, struct git_refs *refs,
                               struct error *error)
{
    struct stat about;
    TRY(beneath_stat(folder_fd, path, &about, error));
    if (!S_ISDIR(about.st_mode)) {
        return read_loose(folder_fd, path, refs, error);
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(folder_fd, path, GIT_REFS_MOST, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        AUTO_BUFFER struct buffer inner = buffer_make(PATH_MAX);
        buffer_printf(&inner, "%s/%s", path, names.items[i]);
        TRY(buffer_check(&inner, error));
        /* Locks and the like are no refs to git either. */
        TRY(git_is_ref_name(inner.data) ? read_folder(folder_fd, inner.data, refs, error)
                                        : STATUS_OK);
    }
    return STATUS_OK;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct git_ref *)left)->name, ((const struct git_ref *)right)->name);
}

static void sort(struct git_refs *refs)
{
    if (refs->count > 0) {
        qsort(refs->items, refs->count, sizeof *refs->items, by_name);
    }
}

static int name_against_ref(const void *name, const void *ref)
{
    return strcmp(name, ((const struct git_ref *)ref)->name);
}

const char *git_refs_value(const struct git_refs *refs, const char *name)
{
    const struct git_ref *found = refs->count == 0 ? NULL
                                                   : bsearch(name, refs->items, refs->count,
                                                             sizeof *refs->items, name_against_ref);
    return found == NULL ? NULL : found->value;
}

const char *git_refs_resolve(const struct git_refs *refs, const char *value)
{
    for (int depth = 0; value != NULL && depth < SYMBOLIC_DEPTH; depth++) {
        if (git_is_id(slice_of(value))) {
            return value;
        }
        value = git_refs_value(refs, value);
    }
    return NULL;
}

/* After the loose ones, which win, and which git removes only once they are packed. */
static enum status read_packed(int folder_fd, struct git_refs *refs, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_REF_LIST_LIMIT);
    TRY(git_read_file(folder_fd, GIT_PACKED_REFS, &text, error));
    const size_t loose_count = refs->count;
    for (struct slice rest = buffer_slice(&text); rest.length > 0;) {
        struct slice line;
        struct slice id;
        char name[NAME_LIMIT + 1];
        slice_cut(&rest, '\n', &line);
        if (slice_starts_with(line, "#") || slice_starts_with(line, "^")) {
            continue;
        }
        if (!slice_cut(&line, ' ', &id) || !git_is_id(id)) {
            return fail(error, STATUS_FORBIDDEN, "git's packed-refs is damaged");
        }
        if (slice_copy_into(line, name, sizeof name) && git_is_ref_name(name) &&
            git_refs_value(&(struct git_refs){refs->items, loose_count}, name) == NULL) {
            TRY(add(refs, slice_of(name), id, error));
        }
    }
    return STATUS_OK;
}

enum status git_packed_refs_without(int common_fd, const struct string_list *names,
                                    struct buffer *kept, bool *has_any, struct error *error)
{
    AUTO_BUFFER struct buffer packed = buffer_make(GIT_REF_LIST_LIMIT);
    TRY(git_read_file(common_fd, GIT_PACKED_REFS, &packed, error));
    bool drops = false;
    for (struct slice rest = buffer_slice(&packed); rest.length > 0;) {
        struct slice line;
        struct slice id;
        slice_cut(&rest, '\n', &line);
        struct slice name = line;
        slice_cut(&name, ' ', &id);
        /* A line that starts with ^ belongs to the tag before it. */
        drops = slice_starts_with(line, "^") ? drops : string_list_has(names, name);
        *has_any |= drops;
        if (!drops) {
            buffer_printf(kept, "%.*s\n", SLICE_PRINT(line));
        }
    }
    return buffer_check(kept, error);
}

/* The log's last line is the ref itself. */
static enum status read_stash(int folder_fd, struct git_refs *refs, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_REF_LIST_LIMIT);
    TRY(git_read_file(folder_fd, "logs/" GIT_STASH, &text, error));
    struct slice rest = slice_trim(buffer_slice(&text));
    for (size_t place = 0; rest.length > 0; place++) {
        const char *newline = memrchr(rest.data, '\n', rest.length);
        size_t start = newline == NULL ? 0 : (size_t)(newline - rest.data) + 1;
        struct slice line = slice_from(rest, start);
        struct slice id;
        rest = slice_trim(slice_upto(rest, start));
        slice_cut(&line, ' ', &id); /* that of the entry before */
        if (!slice_cut(&line, ' ', &id) || !git_is_id(id)) {
            return fail(error, STATUS_FORBIDDEN, "the list of git's stash is damaged");
        }
        struct file_path name;
        TRY(file_path_format(&name, error, GIT_STASH "@{%zu}", place));
        TRY(place == 0 ? STATUS_OK : add(refs, slice_of(name.text), id, error));
    }
    return STATUS_OK;
}

/* The shared folder also holds those of the main worktree. */
static enum status take_own_refs(int own_fd, struct git_refs *refs, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < refs->count; i++) {
        if (git_is_worktrees_own(refs->items[i].name)) {
            free(refs->items[i].name);
            free(refs->items[i].value);
        } else {
            refs->items[kept++] = refs->items[i];
        }
    }
    refs->count = kept;
    for (size_t i = 0; i < COUNT_OF(WORKTREES_OWN); i++) {
        TRY(read_folder(own_fd, WORKTREES_OWN[i], refs, error));
    }
    return read_loose(own_fd, GIT_HEAD, refs, error);
}

enum status git_refs_read(struct git_fds folders, struct git_refs *refs, struct error *error)
{
    if (folders.own_fd < 0) {
        return STATUS_OK;
    }
    TRY(read_folder(folders.common_fd, "refs", refs, error));
    TRY(take_own_refs(folders.own_fd, refs, error));
    sort(refs);
    TRY(read_packed(folders.common_fd, refs, error));
    sort(refs);
    if (git_refs_value(refs, GIT_STASH) != NULL) {
        TRY(read_stash(folders.common_fd, refs, error));
        sort(refs);
    }
    for (size_t i = 1; i < refs->count; i++) {
        if (strcmp(refs->items[i - 1].name, refs->items[i].name) == 0) {
            return fail(error, STATUS_FORBIDDEN, "git's packed-refs has %s twice",
                        refs->items[i].name);
        }
    }
    return STATUS_OK;
}
