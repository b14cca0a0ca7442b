#include "sandbox/changes/scan.h"

#include <errno.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "sandbox/changes/access.h"
#include "sandbox/changes/git.h"
#include "sandbox/changes/scratch.h"
#include "sandbox/paths/acl.h"

struct scan {
    const struct scan_input *input;
    struct change_set *set;
    size_t visits;
    size_t scratch_count; /* of the paths that were left out */
    int64_t new_bytes;
    int64_t old_bytes;
};

/* How the workspace's folder of the same path shows through an upper one. */
enum lower {
    LOWER_MERGED,
    LOWER_REPLACED, /* the upper one, or one above it, is opaque: what it lacks was deleted */
};

static enum status scan_folder(struct scan *scan, const char *path, enum lower lower,
                               struct error *error);

static enum status join(const char *folder, const char *name, char **path, struct error *error)
{
    if (asprintf(path, "%s%s%s", folder, folder[0] == '\0' ? "" : "/", name) < 0) {
        *path = NULL;
        return fail_memory(error);
    }
    return change_check_path(*path, error);
}

/* Sizes are counted before anything is read, so a sparse file of a terabyte costs nothing. */
static enum status count_bytes(int folder_fd, const char *path, int64_t *total, int64_t limit,
                               const char *what, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(folder_fd, path, &about, error));
    int64_t bytes = S_ISREG(about.st_mode) ? about.st_size : 0;
    if (bytes > limit - *total) {
        return fail(error, STATUS_TOO_LARGE, "with %s (%jd bytes), %s of %jd bytes", path,
                    (intmax_t)bytes, what, (intmax_t)limit);
    }
    *total += bytes;
    return STATUS_OK;
}

/* Whether this is git's index, and the run has changed none of its entries. */
static bool has_only_refreshed_index(const struct scan_input *input, const struct change *change)
{
    uint64_t digest = S_ISREG(change->old.mode) && S_ISREG(change->new.mode)
                          ? git_index_digest_at(input->layer.upper_fd, change->path)
                          : 0;
    return digest != 0 &&
           (digest == git_index_digest_at(input->workspace_fd, change->path) ||
            digest == baseline_index_digest(input->layer.baseline, change->path, change->old.mode));
}

/* Compares `change->new` with what the workspace has, and adds the change if they differ. */
static enum status compare(struct scan *scan, struct change *change, struct error *error)
{
    const struct scan_input *input = scan->input;
    if (hidden_covers(input->hidden, change->path)) {
        /* Before any comparing: "unchanged" would confirm a guess at what the file holds. */
        return change_check(change, input->hidden, error);
    }
    struct stat about;
    TRY(count_bytes(input->workspace_fd, change->path, &scan->old_bytes, CHANGES_OLD_BYTES_LIMIT,
                    "the files that are replaced or deleted pass the limit", error));
    TRY(change_state_read(input->workspace_fd, change->path, &change->old, &about, error));
    const struct access_layers layers = {input->layer.upper_fd, input->workspace_fd};
    TRY(access_narrow_mode(layers, change, error));
    if (change->old.mode == 0 && change->new.mode == 0) {
        /* The run may have moved it, and would bring it back under another name. */
        return baseline_check(input->layer.baseline, input->workspace_fd, change->path, false,
                              error);
    }
    if (change_state_equal(&change->old, &change->new)) {
        /* If it has changed from outside, so may its ACL. */
        return baseline_is_unchanged(input->layer.baseline, &about)
                   ? access_check_acl(layers, change, error)
                   : STATUS_OK;
    }
    if (has_only_refreshed_index(input, change)) {
        return STATUS_OK;
    }
    TRY(change_check(change, input->hidden, error));
    return change_set_add(scan->set, change, error);
}

static enum scratch_kind scratch_kind(const struct scan *scan, const char *path)
{
    return scan->input->layer.keeps_scratch ? SCRATCH_NONE
                                            : scratch_kind_of(scan->input->scratch, path);
}

static enum status leave_out(struct scan *scan, const char *path, struct error *error)
{
    const struct scan_input *input = scan->input;
    scan->scratch_count++;
    return input->left_out == NULL
               ? STATUS_OK
               : left_out_add(input->left_out, input->layer.upper_fd, path, "scratch", error);
}

static bool is_git(const char *path)
{
    return strcmp(beneath_name(path), ".git") == 0;
}

/* Direct writes may do as they like with a `.git` that is the real one. */
static enum status goes_to_git(const struct scan *scan, const char *path, mode_t mode, bool *goes,
                               struct error *error)
{
    const struct scan_input *input = scan->input;
    const bool is_viewed = is_git(path) && changes_layer_views(&input->layer, path);
    if (!is_git(path) || (input->layer.keeps_scratch && !is_viewed)) {
        return STATUS_OK;
    }
    struct stat old;
    TRY(beneath_stat(input->workspace_fd, path, &old, error));
    if (S_ISREG(mode) && S_ISDIR(old.st_mode)) {
        return fail(error, STATUS_FORBIDDEN,
                    "%s holds history, which cannot be moved elsewhere here; do that on the host",
                    path);
    }
    *goes = S_ISDIR(mode) || (S_ISREG(mode) && old.st_mode == 0);
    return S_ISDIR(mode) && !is_viewed && old.st_mode != 0 && !S_ISDIR(old.st_mode)
               ? fail(error, STATUS_FORBIDDEN, "%s is a %s; remove it first, in a run of its own",
                      path, beneath_type_name(old.st_mode))
               : STATUS_OK;
}

/* Without a view, only the baseline can tell a `git status` from undoing what people have staged.
 */
static bool is_only_looked_at(const struct scan_input *input, const char *git_path)
{
    AUTO_STRINGS struct string_list names = {0};
    struct file_path index;
    struct stat old;
    struct error ignored;
    return !changes_layer_views(&input->layer, git_path) &&
           beneath_list(input->layer.upper_fd, git_path, 1, &names, &ignored) == STATUS_OK &&
           beneath_join(git_path, slice_of(GIT_INDEX_NAME), &index, &ignored) == STATUS_OK &&
           beneath_stat(input->workspace_fd, index.text, &old, &ignored) == STATUS_OK &&
           has_only_refreshed_index(input, &(struct change){.path = index.text,
                                                            .old.mode = old.st_mode,
                                                            .new.mode = old.st_mode});
}

/* Its files would be shown as they go, and the run has not seen them all. */
static enum status check_git_may_go(const struct scan *scan, const char *path, struct error *error)
{
    const struct scan_input *input = scan->input;
    if (!is_git(path) || input->hidden->paths.count == 0 ||
        !changes_layer_views(&input->layer, path)) {
        return STATUS_OK;
    }
    struct file_path folder;
    TRY(file_path_format(&folder, error, "%.*s", SLICE_PRINT(beneath_folder(path))));
    return folder.text[0] == '\0' || hidden_lies_behind(input->hidden, folder.text)
               ? fail(error, STATUS_FORBIDDEN,
                      "%s may hold the history of a hidden path, and cannot be removed", path)
               : STATUS_OK;
}

/* What takes the place of a folder whose contents are deleted, and so what becomes of scratch. */
enum successor {
    SUCCESSOR_FOLDER,  /* scratch stays */
    SUCCESSOR_NOTHING, /* caches go, lest they keep it alive; other scratch stays, and so does it */
    SUCCESSOR_FILE,    /* everything goes */
};

static enum status delete_tree(struct scan *scan, char *path, enum successor successor,
                               struct error *error);

/* Deletes whatever the workspace has in this folder, if it is one, except the `kept` names. */
static enum status delete_within(struct scan *scan, const char *folder,
                                 const struct string_list *kept, enum successor successor,
                                 struct error *error)
{
    struct stat about;
    TRY(beneath_stat(scan->input->workspace_fd, folder, &about, error));
    if (!S_ISDIR(about.st_mode)) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(scan->input->workspace_fd, folder, SCAN_VISIT_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (!string_list_has_sorted(kept, names.items[i])) {
            AUTO_FREE char *path = NULL;
            TRY(join(folder, names.items[i], &path, error));
            if (hidden_covers(scan->input->hidden, path)) {
                /* The run never saw this name, and its agent reads the message. */
                return fail(error, STATUS_FORBIDDEN,
                            "%s leads to a path that is hidden by the profile", folder);
            }
            TRY(delete_tree(scan, path, successor, error));
        }
    }
    return STATUS_OK;
}

/* `successor` is that of the folder above. */
static enum status delete_tree(struct scan *scan, char *path, enum successor successor,
                               struct error *error)
{
    if (hidden_covers(scan->input->hidden, path)) {
        return compare(scan, &(struct change){.path = path}, error); /* which refuses it */
    }
    TRY(check_git_may_go(scan, path, error));
    enum scratch_kind kind = successor == SUCCESSOR_FILE ? SCRATCH_NONE : scratch_kind(scan, path);
    if (kind == SCRATCH_LISTED || (kind == SCRATCH_CACHE && successor == SUCCESSOR_FOLDER)) {
        return leave_out(scan, path, error);
    }
    size_t scratch_before = scan->scratch_count;
    TRY(delete_within(scan, path, &(struct string_list){0},
                      successor == SUCCESSOR_FILE ? SUCCESSOR_FILE : SUCCESSOR_NOTHING, error));
    return scan->scratch_count > scratch_before
               ? STATUS_OK
               : compare(scan, &(struct change){.path = path}, error);
}

static enum status read_marks(const struct scan *scan, const char *path, enum lower *lower,
                              struct error *error)
{
    AUTO_CLOSE int fd = beneath_open(scan->input->layer.upper_fd, path, BENEATH_FOLDER);
    if (fd < 0) {
        return fail_errno(error, "cannot read %s", path);
    }
    if (fgetxattr(fd, "user.overlay.redirect", NULL, 0) >= 0) {
        return fail(error, STATUS_FORBIDDEN, "%s is a redirected folder", path);
    }
    char mark = '\0';
    if (fgetxattr(fd, "user.overlay.opaque", &mark, 1) < 0 && errno != ENODATA &&
        errno != ENOTSUP) {
        return fail_errno(error, "cannot tell whether %s was replaced", path);
    }
    if (mark == 'y') {
        *lower = LOWER_REPLACED;
    }
    return STATUS_OK;
}

static enum status scan_inner_folder(struct scan *scan, char *path, mode_t mode, enum lower lower,
                                     struct error *error)
{
    TRY(read_marks(scan, path, &lower, error));
    size_t count_before = scan->set->count;
    size_t scratch_before = scan->scratch_count;
    TRY(scan_folder(scan, path, lower, error));

    const struct scan_input *input = scan->input;
    struct change change = {.path = path, .new.mode = mode};
    struct stat old;
    TRY(beneath_stat(input->workspace_fd, path, &old, error));
    if (old.st_mode != mode && lower == LOWER_MERGED &&
        baseline_folder_mode(input->layer.baseline, path) == mode) {
        return STATUS_OK; /* the run only worked in it, and the difference comes from outside */
    }
    if (old.st_mode == 0 && scan->set->count == count_before &&
        scan->scratch_count > scratch_before) {
        return STATUS_OK; /* it was made only to hold scratch */
    }
    if (old.st_mode == 0 && scan->set->count > count_before) {
        /* A plain new folder that holds other entries comes about with them. */
        struct acl inherited;
        TRY(acl_read_inherited(input->workspace_fd, path, &inherited, error));
        if ((mode & ALLPERMS & ~S_ISGID) == acl_mode_of_new(&inherited, BENEATH_FOLDER_MODE)) {
            return access_check_acl(
                (struct access_layers){input->layer.upper_fd, input->workspace_fd}, &change, error);
        }
    }
    return compare(scan, &change, error);
}

static enum status scan_entry(struct scan *scan, char *path, enum lower lower, struct error *error)
{
    const struct scan_input *input = scan->input;
    if (scratch_kind(scan, path) != SCRATCH_NONE) {
        return leave_out(scan, path, error);
    }
    struct stat about;
    TRY(beneath_stat(input->layer.upper_fd, path, &about, error));
    if (S_ISCHR(about.st_mode) && about.st_rdev == 0) {
        return delete_tree(scan, path, SUCCESSOR_FOLDER, error); /* a whiteout */
    }
    bool is_gits = false;
    TRY(goes_to_git(scan, path, about.st_mode, &is_gits, error));
    if (is_gits) {
        return is_only_looked_at(input, path)
                   ? STATUS_OK
                   : string_list_add(input->git_folders, slice_of(path), error);
    }
    if (S_ISDIR(about.st_mode)) {
        return scan_inner_folder(scan, path, about.st_mode, lower, error);
    }
    TRY(check_git_may_go(scan, path, error));
    struct change change = {.path = path, .written = about.st_mtim};
    TRY(count_bytes(input->layer.upper_fd, path, &scan->new_bytes, input->new_bytes_limit,
                    "the new contents pass the `disk` limit", error));
    TRY(change_state_read(input->layer.upper_fd, path, &change.new, &about, error));
    TRY(compare(scan, &change, error));
    return delete_within(scan, path, &(struct string_list){0}, SUCCESSOR_FILE, error);
}

/* join() bounds the depth of this recursion. */
static enum status scan_folder(struct scan *scan, const char *path, enum lower lower,
                               struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(scan->input->layer.upper_fd, path, SCAN_VISIT_LIMIT, &names, error));
    scan->visits += names.count;
    if (scan->visits > SCAN_VISIT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "the run touched more than %d paths",
                    SCAN_VISIT_LIMIT);
    }
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *inner = NULL;
        enum status status = join(path, names.items[i], &inner, error);
        status = status == STATUS_OK ? scan_entry(scan, inner, lower, error) : status;
        if (status != STATUS_OK && scan->input->refusals != NULL) {
            ++*scan->input->refusals;
        } else {
            TRY(status);
        }
    }
    return lower == LOWER_REPLACED ? delete_within(scan, path, &names, SUCCESSOR_FOLDER, error)
                                   : STATUS_OK;
}

bool changes_layer_views(const struct changes_layer *layer, const char *git_path)
{
    for (size_t i = 0; layer->viewed != NULL && i < layer->viewed->count; i++) {
        if (slice_is(beneath_folder(git_path), layer->viewed->items[i].folder)) {
            return true;
        }
    }
    return false;
}

enum status scan_layer(const struct scan_input *input, struct change_set *set, struct error *error)
{
    struct scan scan = {.input = input, .set = set};
    TRY(scan_folder(&scan, "", LOWER_MERGED, error));
    return change_set_complete(set, error);
}
