#include "sandbox/draft/merge/replay.h"

#include <stdio.h>

/* Files are made in this folder, which no change set may name, and then renamed. */
#define TEMPORARY CHANGES_TEMP_FOLDER

/* The year 2000, since a zip file cannot hold a time before 1980. */
#define OLD_SECONDS 946684800

struct replay {
    struct journal journal;
    const struct hidden *hidden;
    int root_fd;
    enum journal_tree tree;
    bool has_made_files;
    bool *is_due;     /* for each step */
    bool *is_blocked; /* for each group */
};

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct journal_step *)left)->path,
                  ((const struct journal_step *)right)->path);
}

/* A folder cannot replace a file, or be replaced by one, in one go. */
static bool needs_clearing(const struct journal_step *step)
{
    mode_t to = step->to.state.mode;
    return step->from.mode != 0 && (to == 0 || S_ISDIR(step->from.mode) != S_ISDIR(to));
}

static enum status find_due(struct replay *replay, size_t at, struct error *error)
{
    const struct journal_step *step = &replay->journal.steps[at];
    struct change_state present;
    struct stat about;
    if (hidden_covers(replay->hidden, step->path)) {
        return STATUS_OK;
    }
    TRY(change_state_read(replay->root_fd, step->path, &present, &about, error));
    if (change_state_equal(&present, &step->to.state)) {
        return STATUS_OK;
    }
    replay->is_due[at] =
        change_state_equal(&present, &step->from) || (present.mode == 0 && needs_clearing(step));
    if (!replay->is_due[at] && replay->tree == JOURNAL_VIEW) {
        replay->is_blocked[step->group] = true;
    }
    return STATUS_OK;
}

static enum status remove_tree(int parent_fd, const char *name, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, beneath_fd_path(parent_fd).text, name, error));
    return file_remove_tree(path.text, error);
}

/* What is left in a folder of the base was left out, and goes with it. In the view it is work. */
static enum status clear(struct replay *replay, const struct journal_step *step,
                         struct error *error)
{
    AUTO_CLOSE int parent_fd = -1;
    if (beneath_open_parent(replay->root_fd, step->path, BENEATH_EXISTING_PARENTS, &parent_fd,
                            error) != STATUS_OK) {
        return beneath_is_absent(errno) ? STATUS_OK : STATUS_SYSTEM;
    }
    const char *name = beneath_name(step->path);
    if (replay->tree == JOURNAL_BASE) {
        return remove_tree(parent_fd, name, error);
    }
    if (unlinkat(parent_fd, name, S_ISDIR(step->from.mode) ? AT_REMOVEDIR : 0) == 0 ||
        errno == ENOENT) {
        return STATUS_OK;
    }
    replay->is_blocked[step->group] = true;
    return errno == ENOTEMPTY ? STATUS_OK : fail_errno(error, "cannot remove it");
}

struct temporary_path {
    char text[sizeof TEMPORARY + 24];
};

static struct temporary_path temporary_of(const struct replay *replay,
                                          const struct journal_step *step)
{
    struct temporary_path path;
    snprintf(path.text, sizeof path.text, TEMPORARY "/%td", step - replay->journal.steps);
    return path;
}

static enum status make_temporary(const struct replay *replay, const struct journal_step *step,
                                  struct error *error)
{
    const struct temporary_path path = temporary_of(replay, step);
    const struct extent content = journal_content(&replay->journal, &step->to);
    AUTO_CLOSE int folder_fd = -1;
    TRY(beneath_open_parent(replay->root_fd, path.text, BENEATH_MAKE_PARENTS, &folder_fd, error));
    const char *name = beneath_name(path.text);
    if (S_ISLNK(step->to.state.mode)) {
        AUTO_BUFFER struct buffer target = buffer_make(PATH_MAX);
        TRY(extent_read(content, &target, error));
        return symlinkat(buffer_text(&target), folder_fd, name) == 0
                   ? STATUS_OK
                   : fail_errno(error, "cannot make it");
    }
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd < 0 || fchmod(fd, step->to.state.mode & ALLPERMS) != 0) {
        return fail_errno(error, "cannot make it");
    }
    TRY(extent_copy(content, fd, NULL, error));
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = OLD_SECONDS}};
    return !step->to.looks_old || futimens(fd, times) == 0 ? STATUS_OK
                                                           : fail_errno(error, "cannot make it");
}

static enum status place(struct replay *replay, const struct journal_step *step,
                         struct error *error)
{
    AUTO_CLOSE int parent_fd = -1;
    if (beneath_open_parent(replay->root_fd, step->path, BENEATH_MAKE_PARENTS, &parent_fd, error) !=
        STATUS_OK) {
        replay->is_blocked[step->group] = true;
        return beneath_is_absent(errno) ? STATUS_OK : STATUS_SYSTEM;
    }
    const char *name = beneath_name(step->path);
    mode_t mode = step->to.state.mode;
    if (S_ISDIR(mode)) {
        AUTO_CLOSE int fd = mkdirat(parent_fd, name, mode & ALLPERMS) == 0 || errno == EEXIST
                                ? beneath_open(parent_fd, name, BENEATH_FOLDER)
                                : -1;
        return fd >= 0 && fchmod(fd, mode & ALLPERMS) == 0 ? STATUS_OK
                                                           : fail_errno(error, "cannot make it");
    }
    const struct temporary_path path = temporary_of(replay, step);
    AUTO_CLOSE int folder_fd = -1;
    TRY(beneath_open_parent(replay->root_fd, path.text, BENEATH_EXISTING_PARENTS, &folder_fd,
                            error));
    return renameat(folder_fd, beneath_name(path.text), parent_fd, name) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot put it in place");
}

static bool is_to_take(const struct replay *replay, size_t at)
{
    const struct journal_step *step = &replay->journal.steps[at];
    return step->tree == replay->tree && replay->is_due[at] && !replay->is_blocked[step->group];
}

static enum status name_path(enum status status, const struct journal_step *step,
                             struct error *error)
{
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", step->path);
}

static enum status prepare(struct replay *replay, enum journal_tree tree, int root_fd,
                           struct error *error)
{
    replay->tree = tree;
    replay->root_fd = root_fd;
    TRY(remove_tree(root_fd, TEMPORARY, error));
    for (size_t i = 0; i < replay->journal.count; i++) {
        const struct journal_step *step = &replay->journal.steps[i];
        TRY(step->tree == tree ? find_due(replay, i, error) : STATUS_OK);
        if (is_to_take(replay, i) && change_has_content(&step->to.state)) {
            replay->has_made_files = true;
            TRY(name_path(make_temporary(replay, step, error), step, error));
        }
    }
    return STATUS_OK;
}

/* Removing goes from the leaves up, and placing from the top down. */
static enum status take_steps(struct replay *replay, enum journal_tree tree, int root_fd,
                              struct error *error)
{
    replay->tree = tree;
    replay->root_fd = root_fd;
    const struct journal_step *steps = replay->journal.steps;
    const size_t count = replay->journal.count;
    for (size_t i = count; i-- > 0;) {
        if (is_to_take(replay, i) && needs_clearing(&steps[i])) {
            TRY(name_path(clear(replay, &steps[i], error), &steps[i], error));
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (is_to_take(replay, i) && steps[i].to.state.mode != 0) {
            TRY(name_path(place(replay, &steps[i], error), &steps[i], error));
        }
    }
    return STATUS_OK;
}

/* The view goes first: if the base had a change that it lacked, a submission would undo that. */
static enum status replay_both(struct replay *replay, const struct replay_request *request,
                               struct error *error)
{
    TRY(prepare(replay, JOURNAL_VIEW, request->view_fd, error));
    TRY(prepare(replay, JOURNAL_BASE, request->base_fd, error));
    if (replay->has_made_files && syncfs(request->journal_fd) != 0) {
        return fail_errno(error, "cannot sync the draft");
    }
    TRY(take_steps(replay, JOURNAL_VIEW, request->view_fd, error));
    return take_steps(replay, JOURNAL_BASE, request->base_fd, error);
}

enum status replay_journal(const struct replay_request *request, struct error *error)
{
    AUTO_JOURNAL struct journal journal = {.fd = request->journal_fd};
    TRY(journal_read(&journal, error));
    if (journal.count == 0) {
        return STATUS_OK;
    }
    qsort(journal.steps, journal.count, sizeof *journal.steps, by_path);
    size_t last_group = 0;
    for (size_t i = 0; i < journal.count; i++) {
        last_group = journal.steps[i].group > last_group ? journal.steps[i].group : last_group;
    }
    AUTO_FREE bool *is_due = calloc(journal.count, sizeof *is_due);
    AUTO_FREE bool *is_blocked = calloc(last_group + 1, sizeof *is_blocked);
    if (is_due == NULL || is_blocked == NULL) {
        return fail_memory(error);
    }
    struct replay replay = {
        .journal = journal, .hidden = request->hidden, .is_due = is_due, .is_blocked = is_blocked};
    const enum status status = replay_both(&replay, request, error);
    struct error later;
    struct error *cleaning = status == STATUS_OK ? error : &later;
    const enum status of_view = remove_tree(request->view_fd, TEMPORARY, cleaning);
    const enum status of_base = remove_tree(request->base_fd, TEMPORARY, cleaning);
    TRY(status);
    TRY(of_view);
    return of_base;
}
