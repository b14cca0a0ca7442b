#include "sandbox/draft/merge/differences.h"

#include <strings.h>

#include "sandbox/changes/scratch.h"
#include "sandbox/draft/tree/walk.h"

static const char IGNORED[] = "ignored";

struct search {
    const struct trees *trees;
    struct differences *found;
    struct git_ignore *ignore;
    struct string_list folders;
    int64_t new_bytes;
    int64_t old_bytes;
};

static void search_release(struct search *search)
{
    cleanup_git_ignore(&search->ignore);
    string_list_release(&search->folders);
}

void differences_release(struct differences *differences)
{
    string_list_release(&differences->selected);
    string_list_release(&differences->committed);
    change_set_release(&differences->set);
    cleanup_json(&differences->left_out);
    string_list_release(&differences->shelters);
    string_list_release(&differences->git_folders);
}

enum status differences_reason(const struct trees *trees, struct git_ignore *ignore,
                               const char *path, mode_t one, mode_t other, const char **reason,
                               struct error *error)
{
    if (scratch_kind_of(&trees->job->scratch, path) != SCRATCH_NONE) {
        *reason = "scratch";
        return STATUS_OK;
    }
    bool is_ignored = true;
    const mode_t modes[] = {one, other};
    for (size_t i = 0; is_ignored && i < COUNT_OF(modes); i++) {
        if (modes[i] != 0) {
            TRY(git_ignore_test(ignore, path, S_ISDIR(modes[i]), &is_ignored, error));
        }
    }
    *reason = is_ignored ? IGNORED : NULL;
    return STATUS_OK;
}

enum choice {
    NOT_CHOSEN,
    ON_THE_WAY, /* to something that is */
    CHOSEN,
};

static enum choice choice_of(const struct differences *asked, const char *path)
{
    for (size_t i = 0; i < json_array_size(asked->excluded); i++) {
        const char *folder = json_slice(json_array_get(asked->excluded, i)).data;
        if (folder[0] == '\0' || file_path_within(path, folder)) {
            return NOT_CHOSEN;
        }
    }
    enum choice choice = asked->selected.count == 0 ? CHOSEN : NOT_CHOSEN;
    for (size_t i = 0; i < asked->selected.count; i++) {
        const char *selected = asked->selected.items[i];
        if (strcmp(selected, ".") == 0 || file_path_within(path, selected)) {
            return CHOSEN;
        }
        choice = file_path_within(selected, path) ? ON_THE_WAY : choice;
    }
    return choice;
}

static enum status read_states(const struct trees *trees, struct change *change,
                               struct error *error)
{
    struct stat about;
    TRY(change_state_read(trees->view_fd, change->path, &change->new, &about, error));
    change->written = about.st_mtim;
    return change_state_read(trees->base_fd, change->path, &change->old, &about, error);
}

/* A folder that is left out is never read, so it counts as changed once code has written in it. */
static enum status is_changed(const struct trees *trees, const struct walk_entry *entry,
                              bool *differs, struct error *error)
{
    *differs = true;
    if (S_ISDIR(entry->found.st_mode)) {
        struct stat about;
        TRY(beneath_stat(trees->view_upper_fd, entry->path, &about, error));
        *differs = about.st_mode != 0;
    } else if (entry->found.st_mode == entry->base.st_mode &&
               entry->found.st_size == entry->base.st_size && entry->base.st_size <= (off_t)MIB) {
        struct change change = {.path = (char *)entry->path};
        TRY(read_states(trees, &change, error));
        *differs = !change_state_equal(&change.old, &change.new);
    }
    return STATUS_OK;
}

static enum status leave_out(struct search *search, const struct walk_entry *entry,
                             const char *reason, struct error *error)
{
    struct differences *found = search->found;
    bool differs = false;
    TRY(found->is_for_git ? STATUS_OK : is_changed(search->trees, entry, &differs, error));
    if (!differs) {
        return STATUS_OK;
    }
    TRY(string_list_add(&found->shelters, beneath_folder(entry->path), error));
    return left_out_add(&found->left_out, search->trees->view_upper_fd, entry->path, reason, error);
}

/* Sizes are counted before anything is read, so a sparse file of a terabyte costs nothing. */
static enum status count_bytes(const struct walk_entry *entry, const struct stat *about,
                               int64_t *total, int64_t limit, struct error *error)
{
    int64_t bytes = S_ISREG(about->st_mode) ? about->st_size : 0;
    if (bytes > limit - *total) {
        return fail(error, STATUS_TOO_LARGE,
                    "with %s (%jd bytes), the changed files pass the limit of %jd bytes",
                    entry->path, (intmax_t)bytes, (intmax_t)limit);
    }
    *total += bytes;
    return STATUS_OK;
}

static enum status compare(struct search *search, const struct walk_entry *entry,
                           struct error *error)
{
    TRY(count_bytes(entry, &entry->found, &search->new_bytes, search->trees->job->limits.disk_bytes,
                    error));
    TRY(count_bytes(entry, &entry->base, &search->old_bytes, CHANGES_OLD_BYTES_LIMIT, error));
    struct change change = {.path = (char *)entry->path};
    TRY(read_states(search->trees, &change, error));
    if (change_state_equal(&change.old, &change.new)) {
        return STATUS_OK;
    }
    TRY(change_check_path(entry->path, error));
    enum status status = change_set_add(&search->found->set, &change, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "at %s", entry->path);
}

/* A new project has no rule for these yet. They are told by name alone, which code cannot add to.
 */
static bool is_new_install(const struct differences *asked, const struct walk_entry *entry)
{
    const char *name = beneath_name(entry->path);
    bool is_install = S_ISDIR(entry->found.st_mode) && entry->base.st_mode == 0 &&
                      (strcmp(name, "node_modules") == 0 || strcmp(name, ".venv") == 0 ||
                       strcmp(entry->path, "venv") == 0);
    for (size_t i = 0; is_install && i < asked->selected.count; i++) {
        is_install = !file_path_within(asked->selected.items[i], entry->path);
    }
    return is_install;
}

static enum status visit(void *context, const struct walk_entry *entry, struct error *error)
{
    struct search *search = context;
    struct differences *found = search->found;
    const mode_t mode = entry->found.st_mode;
    const enum choice choice = choice_of(found, entry->path);
    if (choice == NOT_CHOSEN) {
        return STATUS_OK;
    }
    if (strcmp(beneath_name(entry->path), ".git") == 0 && S_ISDIR(mode)) {
        TRY(string_list_add(&found->shelters, beneath_folder(entry->path), error));
        return string_list_add(&found->git_folders, slice_of(entry->path), error);
    }
    if (strcasecmp(beneath_name(entry->path), ".git") == 0) {
        return leave_out(search, entry, "git", error);
    }
    const char *reason = NULL;
    TRY(differences_reason(search->trees, search->ignore, entry->path, mode, entry->base.st_mode,
                           &reason, error));
    if (reason == NULL && is_new_install(found, entry)) {
        reason = IGNORED;
    }
    if (reason == IGNORED && string_list_has_sorted(&found->committed, entry->path)) {
        reason = NULL;
    }
    /* Servers leave the first two behind, and they mean nothing without their process. */
    if (reason == NULL &&
        (S_ISSOCK(mode) || S_ISFIFO(mode) || strcmp(entry->path, CHANGES_TEMP_FOLDER) == 0)) {
        reason = "scratch";
    }
    if (reason != NULL) {
        return leave_out(search, entry, reason, error);
    }
    if (S_ISDIR(mode) || S_ISDIR(entry->base.st_mode)) {
        TRY(string_list_add(&search->folders, slice_of(entry->path), error));
    }
    bool is_needed = choice == CHOSEN || (S_ISDIR(mode) && !S_ISDIR(entry->base.st_mode));
    return is_needed && !found->is_for_git ? compare(search, entry, error) : STATUS_OK;
}

enum status differences_find(const struct trees *trees, struct differences *differences,
                             struct error *error)
{
    /* By the base's rules: with its own, a draft could keep a file from review with one line. */
    CLEANUP(search_release) struct search search = {.trees = trees, .found = differences};
    TRY(git_ignore_open(trees->base_fd, &search.ignore, error));
    struct walk walk = {
        .tree_fd = trees->view_fd,
        .base_fd = trees->base_fd,
        .layer_fds = {trees->view_upper_fd, trees->base_upper_fd},
        .visit = visit,
        .context = &search,
    };
    TRY(string_list_add(&search.folders, slice_of(""), error));
    while (search.folders.count > 0) {
        AUTO_FREE char *folder = search.folders.items[--search.folders.count];
        TRY(walk_folder(&walk, folder, error));
    }
    string_list_sort(&differences->shelters);
    return change_set_complete(&differences->set, error);
}

/* How many names two paths share at their ends. */
static size_t count_shared_names(const char *one, const char *other)
{
    size_t count = 0;
    size_t left = strlen(one);
    size_t right = strlen(other);
    while (left > 0 && right > 0 && one[left - 1] == other[right - 1]) {
        left--;
        right--;
        count += (left == 0 || one[left - 1] == '/') && (right == 0 || other[right - 1] == '/');
    }
    return count;
}

/* 0 unless the two have the same content, or the same name where the old folder has gone. */
static size_t likeness(const struct change_set *set, const struct change *gone,
                       const struct change *added)
{
    if (!S_ISREG(gone->old.mode) || gone->new.mode != 0 || added->old.mode != 0 ||
        !S_ISREG(added->new.mode)) {
        return 0;
    }
    size_t shared = count_shared_names(gone->path, added->path);
    if (hash_equal(&gone->old.hash, &added->new.hash) && (gone->old.bytes > 0 || shared > 0)) {
        return 2 * shared + 1;
    }
    char folder[CHANGES_PATH_LIMIT + 1];
    const struct change *above =
        shared > 0 && slice_copy_into(beneath_folder(gone->path), folder, sizeof folder)
            ? change_set_find(set, folder)
            : NULL;
    return above != NULL && above->new.mode == 0 ? 2 * shared : 0;
}

/* The one entry that is most like this one, which has either gone or been added. */
static const struct change *closest(const struct change_set *set, const struct change *change)
{
    const struct change *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct change *other = &set->items[i];
        size_t score =
            change->new.mode == 0 ? likeness(set, change, other) : likeness(set, other, change);
        if (score >= most && score > 0) {
            best = score > most ? other : NULL;
            most = score;
        }
    }
    return best;
}

const struct change *differences_renamed(const struct change_set *set, const struct change *gone)
{
    const struct change *added = gone->new.mode == 0 ? closest(set, gone) : NULL;
    return added != NULL && closest(set, added) == gone ? added : NULL;
}

static enum status list_git_folders(void *context, json_t **answer, struct error *error)
{
    AUTO_DIFFERENCES struct differences differences = {.is_for_git = true};
    TRY(differences_find(context, &differences, error));
    TRY(json_yield(answer, json_array(), error));
    for (size_t i = 0; i < differences.git_folders.count; i++) {
        TRY(change_check_path(differences.git_folders.items[i], error));
        TRY(json_push(*answer, json_string(differences.git_folders.items[i]), error));
    }
    return STATUS_OK;
}

enum status differences_list_git_folders(struct trees *trees, struct string_list *paths,
                                         struct error *error)
{
    AUTO_JSON json_t *found = NULL;
    TRY(trees_run(trees, list_git_folders, trees, TREES_NO_FILES, &found, error));
    return json_to_strings(found, paths, error);
}
