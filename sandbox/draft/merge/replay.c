#include "sandbox/draft/merge/replay.h"

#include <stdio.h>

/* A file is made under this name, which no change set may have, and then renamed. */
#define TEMPORARY CHANGES_TEMP_FOLDER

struct replay {
    struct journal journal;
    int root_fd;
    enum journal_tree tree;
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

static enum status make_temporary(const struct replay *replay, const struct version *version,
                                  struct error *error)
{
    const struct extent content = journal_content(&replay->journal, version);
    if (S_ISLNK(version->state.mode)) {
        AUTO_BUFFER struct buffer target = buffer_make(PATH_MAX);
        TRY(extent_read(content, &target, error));
        return symlinkat(buffer_text(&target), replay->root_fd, TEMPORARY) == 0
                   ? STATUS_OK
                   : fail_errno(error, "cannot make it");
    }
    AUTO_CLOSE int fd =
        openat(replay->root_fd, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd < 0 || fchmod(fd, version->state.mode & ALLPERMS) != 0) {
        return fail_errno(error, "cannot make it");
    }
    return extent_copy(content, fd, NULL, error);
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
    enum status status = make_temporary(replay, &step->to, error);
    if (status == STATUS_OK && renameat(replay->root_fd, TEMPORARY, parent_fd, name) != 0) {
        status = fail_errno(error, "cannot put it in place");
    }
    if (status != STATUS_OK) {
        unlinkat(replay->root_fd, TEMPORARY, 0);
    }
    return status;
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

/* Removing goes from the leaves up, and placing from the top down. */
static enum status replay_in(struct replay *replay, enum journal_tree tree, int root_fd,
                             struct error *error)
{
    replay->tree = tree;
    replay->root_fd = root_fd;
    const struct journal_step *steps = replay->journal.steps;
    const size_t count = replay->journal.count;
    TRY(remove_tree(root_fd, TEMPORARY, error));
    for (size_t i = 0; i < count; i++) {
        TRY(steps[i].tree == tree ? find_due(replay, i, error) : STATUS_OK);
    }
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

enum status replay_journal(int journal_fd, int view_fd, int base_fd, struct error *error)
{
    AUTO_JOURNAL struct journal journal = {.fd = journal_fd};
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
    /* If the base had a change that the view lacked, the next submission would undo it. */
    struct replay replay = {.journal = journal, .is_due = is_due, .is_blocked = is_blocked};
    TRY(replay_in(&replay, JOURNAL_VIEW, view_fd, error));
    return replay_in(&replay, JOURNAL_BASE, base_fd, error);
}
