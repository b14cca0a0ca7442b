#include "sandbox/changes/git/listing.h"

#include "base/encoding.h"
#include "sandbox/changes/git.h"
#include "sandbox/git/entries.h"
#include "sandbox/git/ids.h"
#include "sandbox/git/refs.h"
#include "sandbox/paths/path_map.h"

#define LINES_LIMIT 512
#define WORK_TREE "/tmp/tree"
#define TREE_INDEX "/tmp/tree-index"

const struct git_flag_name GIT_FLAG_NAMES[3] = {
    {GIT_INTENT_TO_ADD, "intent-to-add"},
    {GIT_ASSUME_UNCHANGED, "assume-unchanged"},
    {GIT_SKIP_WORKTREE, "skip-worktree"},
};

const char *git_listing_lines(const json_t *entries, const char *path)
{
    return json_slice(json_array_get(json_object_get(entries, path), 0)).data;
}

int git_listing_flags(const json_t *entries, const char *path)
{
    return (int)json_integer_value(json_array_get(json_object_get(entries, path), 1));
}

enum status git_listing_put(json_t *entries, const char *path, struct slice lines, int flags,
                            struct error *error)
{
    return json_object_set_new_nocheck(entries, path,
                                       json_pack("[s% i]", lines.data, lines.length, flags)) == 0
               ? STATUS_OK
               : fail_memory(error);
}

bool git_listing_are_unmerged(const char *lines)
{
    return lines[0] != '\0' &&
           (!slice_ends_with(slice_of(lines), " 0\n") || strchr(lines, '\n')[1] != '\0');
}

enum status git_listing_compare(const json_t *left, const json_t *right, struct string_list *paths,
                                struct error *error)
{
    const json_t *const sides[] = {left, right};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const char *path = NULL;
        json_t *entry = NULL;
        json_object_foreach ((json_t *)sides[i], path, entry) {
            if (!json_equal(entry, json_object_get(sides[1 - i], path))) {
                TRY(string_list_add(paths, slice_of(path), error));
            }
        }
    }
    string_list_sort(paths);
    return STATUS_OK;
}

enum status git_listing_adopt(const struct git *lender, int git_fd, struct git *git,
                              struct error *error)
{
    struct file_path objects;
    TRY(file_path_format(&objects, error, "%s/objects", lender->folder));
    TRY(git_make(git, lender->is_sha256, error));
    TRY(git_borrow(git, objects.text, error));
    return git_fd < 0 ? STATUS_OK : git_adopt_index(git, git_fd, error);
}

/* Git makes a split or sparse one whole. */
static enum status read_whole_index(const struct git *git, struct buffer *bytes,
                                    struct error *error)
{
    AUTO_CLOSE int git_fd = -1;
    TRY(path_map_open_root(git->folder, &git_fd, error));
    TRY(git_read_file(git_fd, GIT_INDEX_NAME, bytes, error));
    if (!git_index_is_partial(buffer_slice(bytes), git->is_sha256)) {
        return STATUS_OK;
    }
    TRY(git_run(git, &(struct git_call){.words = GIT_WORDS("update-index", "--force-write-index")},
                error));
    buffer_reset(bytes);
    TRY(git_read_file(git_fd, GIT_INDEX_NAME, bytes, error));
    return git_index_is_partial(buffer_slice(bytes), git->is_sha256)
               ? fail(error, STATUS_INVALID, "git's index has an extension that cannot be read")
               : STATUS_OK;
}

/* From the file, since no command of git's tells of intent-to-add without a working tree. */
enum status git_listing_of_index(const struct git *git, json_t **entries, struct error *error)
{
    TRY(json_yield(entries, json_object(), error));
    AUTO_BUFFER struct buffer bytes = buffer_make(GIT_INDEX_LIMIT);
    AUTO_BUFFER struct buffer lines = buffer_make(LINES_LIMIT);
    struct file_path path;
    TRY(file_path_resolve(&path, git->folder, GIT_INDEX_NAME, error));
    if (access(path.text, F_OK) != 0) {
        return STATUS_OK;
    }
    TRY(read_whole_index(git, &bytes, error));
    struct git_index index = git_index_start(buffer_slice(&bytes), git->is_sha256);
    while (git_index_next(&index)) {
        struct git_id id;
        hex_encode(index.id, id.text);
        buffer_reset(&lines);
        buffer_printf(&lines, "%s%06o %s %d\n", git_listing_lines(*entries, index.path), index.mode,
                      id.text, index.stage);
        TRY(buffer_check(&lines, error));
        TRY(git_listing_put(*entries, index.path, buffer_slice(&lines), index.flags, error));
    }
    return git_index_check_end(&index, error);
}

enum status git_listing_of_commit(const struct git *git, const char *commit, json_t **entries,
                                  struct error *error)
{
    TRY(json_yield(entries, json_object(), error));
    if (commit == NULL) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer listing = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_run(
        git,
        &(struct git_call){.words = GIT_WORDS("ls-tree", "-r", "-z", commit), .output = &listing},
        error));
    struct slice rest = buffer_slice(&listing);
    for (struct slice path; slice_cut(&rest, '\0', &path);) {
        struct slice mode;
        struct slice id;
        struct file_path line;
        slice_cut(&path, ' ', &mode);
        slice_cut(&path, ' ', &id);
        slice_cut(&path, '\t', &id);
        TRY(file_path_format(&line, error, "%.*s %.*s 0\n", SLICE_PRINT(mode), SLICE_PRINT(id)));
        TRY(git_listing_put(*entries, path.data, slice_of(line.text), 0, error));
    }
    return STATUS_OK;
}

/* All that goes is removed first, since a file may take the place of a folder. */
static enum status write_lines(const struct git *git, const char *index, const json_t *entries,
                               struct error *error)
{
    AUTO_BUFFER struct buffer input = buffer_make(GIT_LISTING_LIMIT);
    const char *path = NULL;
    json_t *entry = NULL;
    json_object_foreach ((json_t *)entries, path, entry) {
        buffer_printf(&input, "0 %0*d\t%s", git->is_sha256 ? 64 : 40, 0, path);
        buffer_append_byte(&input, '\0');
    }
    json_object_foreach ((json_t *)entries, path, entry) {
        struct slice rest = slice_of(git_listing_lines(entries, path));
        for (struct slice line; slice_cut(&rest, '\n', &line);) {
            buffer_printf(&input, "%.*s\t%s", SLICE_PRINT(line), path);
            buffer_append_byte(&input, '\0');
        }
    }
    TRY(buffer_check(&input, error));
    return git_run(git,
                   &(struct git_call){.words = GIT_WORDS("update-index", "-z", "--index-info"),
                                      .index = index,
                                      .input = buffer_slice(&input)},
                   error);
}

enum status git_listing_make_tree(const struct git *git, const char *commit, const json_t *entries,
                                  struct git_id *tree, struct error *error)
{
    TRY(git_run(
        git,
        &(struct git_call){.words = GIT_WORDS("read-tree", commit == NULL ? "--empty" : commit),
                           .index = TREE_INDEX},
        error));
    TRY(write_lines(git, TREE_INDEX, entries, error));
    return git_run_for_id(
        git,
        &(struct git_call){.words = GIT_WORDS("write-tree", "--missing-ok"), .index = TREE_INDEX},
        tree, error);
}

/* Git notes an intent to add only for a file that is there, and not yet in the index. */
static enum status make_stand_in(const char *path, const char *lines, struct error *error)
{
    AUTO_CLOSE int tree_fd = -1;
    AUTO_CLOSE int parent_fd = -1;
    TRY(path_map_open_root(WORK_TREE, &tree_fd, error));
    TRY(beneath_open_parent(tree_fd, path, BENEATH_MAKE_PARENTS, &parent_fd, error));
    const mode_t mode = (mode_t)strtoul(lines, NULL, 8);
    return (S_ISLNK(mode) ? symlinkat("-", parent_fd, beneath_name(path))
                          : mknodat(parent_fd, beneath_name(path),
                                    S_IFREG | (mode & ACCESSPERMS) | S_IRUSR, 0)) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot add %s", path);
}

static enum status set_flag(const struct git *git, const json_t *entries,
                            const struct git_flag_name *flag, struct error *error)
{
    const bool adds = flag->flag == GIT_INTENT_TO_ADD;
    AUTO_BUFFER struct buffer paths = buffer_make(GIT_LISTING_LIMIT);
    const char *path = NULL;
    json_t *entry = NULL;
    json_object_foreach ((json_t *)entries, path, entry) {
        if ((git_listing_flags(entries, path) & flag->flag) != 0) {
            buffer_append(&paths, slice_make(path, strlen(path) + 1));
            TRY(adds ? make_stand_in(path, git_listing_lines(entries, path), error) : STATUS_OK);
        }
    }
    TRY(buffer_check(&paths, error));
    if (paths.length == 0) {
        return STATUS_OK;
    }
    struct file_path option;
    TRY(file_path_format(&option, error, "--%s", flag->name));
    struct git_call call = {.environment = GIT_WORDS("GIT_WORK_TREE=" WORK_TREE),
                            .input = buffer_slice(&paths)};
    const char *const *removing = GIT_WORDS("update-index", "--force-remove", "-z", "--stdin");
    const char *const *marking = GIT_WORDS("update-index", option.text, "-z", "--stdin");
    const char *const *adding =
        GIT_WORDS("add", "--force", option.text, "--pathspec-from-file=-", "--pathspec-file-nul");
    call.words = removing;
    TRY(adds ? git_run(git, &call, error) : STATUS_OK);
    call.words = adds ? adding : marking;
    return git_run(git, &call, error);
}

static enum status restaged(const char *path, struct error *error)
{
    return fail(error, STATUS_CONFLICT, "what git has staged for %s has changed meanwhile", path);
}

enum status git_listing_update(const struct git *git, const json_t *updates, struct error *error)
{
    AUTO_JSON json_t *expected = NULL;
    AUTO_JSON json_t *changed = json_object();
    AUTO_JSON json_t *rewritten = json_object();
    TRY(git_listing_of_index(git, &expected, error));
    for (size_t i = 0; i < json_array_size(updates); i++) {
        const json_t *update = json_array_get(updates, i);
        const char *path = json_get_slice(update, "path").data;
        const char *present = git_listing_lines(expected, path);
        const struct slice new = json_get_slice(update, "new");
        if (!slice_is(json_get_slice(update, "old"), present) && !slice_is(new, present)) {
            return restaged(path, error);
        }
        int flags = git_listing_flags(expected, path) & ~(int)json_get_integer(update, "clear");
        flags |= (int)json_get_integer(update, "set");
        flags = new.length == 0 || git_listing_are_unmerged(new.data) ? 0 : flags;
        /* One that is only marked keeps its times, which git would never refresh after that. */
        if (!slice_is(new, present) || (git_listing_flags(expected, path) & ~flags) != 0) {
            TRY(git_listing_put(rewritten, path, new, flags, error));
        }
        TRY(git_listing_put(changed, path, new, flags, error));
        TRY(git_listing_put(expected, path, new, flags, error));
    }
    TRY(write_lines(git, NULL, rewritten, error));
    TRY(file_make_folders(WORK_TREE, 0755, error));
    for (size_t i = 0; i < COUNT_OF(GIT_FLAG_NAMES); i++) {
        TRY(set_flag(git, changed, &GIT_FLAG_NAMES[i], error));
    }
    /* Without a word, git drops a file that is in the way of a folder, and the other way round. */
    AUTO_JSON json_t *found = NULL;
    AUTO_STRINGS struct string_list paths = {0};
    TRY(git_listing_of_index(git, &found, error));
    TRY(git_listing_compare(expected, found, &paths, error));
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (strcmp(git_listing_lines(expected, path), git_listing_lines(found, path)) != 0) {
            return restaged(path, error);
        }
    }
    return STATUS_OK;
}
