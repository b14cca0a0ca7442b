#include "sandbox/draft/merge/three_way.h"

#include "sandbox/draft/tree/walk.h"
#include "sandbox/git/run.h"

#define VIEW_LABEL "the draft"
#define WORKSPACE_LABEL "the workspace"
#define EXECUTABLE (S_IXUSR | S_IXGRP | S_IXOTH)
#define READ_TO_EXECUTE_SHIFT 2

static const char *const SIDE_FILES[] = {"/tmp/view", "/tmp/base", "/tmp/workspace"};

static bool has_same_type(mode_t left, mode_t right)
{
    return (left & S_IFMT) == (right & S_IFMT);
}

/* Each bit is the workspace's unless the draft changed it, so modes never conflict. */
static mode_t merge_modes(mode_t base, mode_t view, mode_t workspace)
{
    if (has_same_type(base, view)) {
        return (workspace & ~(base ^ view)) | (view & (base ^ view));
    }
    return S_ISREG(view) ? workspace | (view & EXECUTABLE & workspace >> READ_TO_EXECUTE_SHIFT)
                         : workspace;
}

static enum status write_side(const char *path, struct extent content, bool *is_text,
                              struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(THREE_WAY_TEXT_LIMIT);
    if (content.length > (int64_t)THREE_WAY_TEXT_LIMIT) {
        *is_text = false;
        return STATUS_OK;
    }
    TRY(extent_read(content, &text, error));
    *is_text = *is_text && memchr(buffer_text(&text), '\0', text.length) == NULL;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? fail_errno(error, "cannot make %s", path)
                  : file_write_fd(fd, buffer_slice(&text), error);
}

static enum status merge_lines(struct journal *journal, struct three_way *merge,
                               struct error *error)
{
    struct stat about = {0};
    AUTO_CLOSE int base_fd = -1;
    if (S_ISREG(merge->base.mode) &&
        (base_fd = beneath_open_file(merge->base_fd, merge->base_path, &about)) < 0) {
        return fail_errno(error, "cannot read it");
    }
    const struct extent sides[] = {journal_content(journal, &merge->view),
                                   {base_fd, 0, about.st_size},
                                   journal_content(journal, &merge->workspace)};
    bool is_text = true;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        TRY(write_side(SIDE_FILES[i], sides[i], &is_text, error));
    }
    if (!is_text) {
        merge->end = THREE_WAY_CONFLICT;
        return STATUS_OK;
    }
    /* A phase is a process of its own, and one clean folder serves all of it. */
    static struct git git;
    TRY(git.folder[0] == '\0' ? git_make(&git, false, error) : STATUS_OK);
    AUTO_BUFFER struct buffer merged = buffer_make(16 * THREE_WAY_TEXT_LIMIT);
    int conflicts = 0;
    const struct git_call call = {
        .words = GIT_WORDS("merge-file", "--stdout", "-L", VIEW_LABEL, "-L", "the base", "-L",
                           WORKSPACE_LABEL, SIDE_FILES[0], SIDE_FILES[1], SIDE_FILES[2]),
        .output = &merged,
        .exit_code = &conflicts,
    };
    TRY(git_run(&git, &call, error));
    merge->end = conflicts == 0 ? THREE_WAY_CLEAN : THREE_WAY_MARKED;
    return journal_keep_bytes(journal, buffer_slice(&merged), &merge->result, error);
}

static bool has_same_content(const struct change_state *left, const struct change_state *right)
{
    return has_same_type(left->mode, right->mode) &&
           (!change_has_content(left) || hash_equal(&left->hash, &right->hash));
}

/* One side removed it, and so did the other, to put a folder in a file's place or the reverse. */
static bool yields(mode_t base, mode_t one, mode_t other)
{
    return one == 0 && S_ISDIR(base) != S_ISDIR(other);
}

enum status three_way_merge(struct journal *journal, struct three_way *merge, struct error *error)
{
    struct version theirs = merge->workspace;
    theirs.state.mode = walk_copied_mode(theirs.state.mode);
    const struct change_state *base = &merge->base;
    const struct change_state *view = &merge->view.state;
    const struct change_state *workspace = &theirs.state;
    merge->end = THREE_WAY_CLEAN;
    merge->result = theirs;
    if (change_state_equal(view, base) || change_state_equal(view, workspace)) {
        return STATUS_OK;
    }
    if (change_state_equal(workspace, base)) {
        merge->result = merge->view;
        return STATUS_OK;
    }
    if (!has_same_type(view->mode, workspace->mode)) {
        merge->result = workspace->mode == 0 ? merge->view : theirs;
        if (!yields(base->mode, view->mode, workspace->mode) &&
            !yields(base->mode, workspace->mode, view->mode)) {
            merge->end = THREE_WAY_CONFLICT;
        }
        return STATUS_OK;
    }
    if (has_same_content(workspace, base)) {
        merge->result = merge->view;
    }
    merge->result.state.mode = merge_modes(base->mode, view->mode, workspace->mode);
    if (has_same_content(workspace, base) || has_same_content(view, base) ||
        has_same_content(view, workspace)) {
        return STATUS_OK;
    }
    if (!S_ISREG(view->mode)) {
        merge->end = THREE_WAY_CONFLICT;
        return STATUS_OK;
    }
    enum status status = merge_lines(journal, merge, error);
    return status == STATUS_OK ? STATUS_OK
                               : fail_within(error, status, "cannot merge %s", merge->base_path);
}

enum status three_way_is_marked(int root_fd, const char *path, bool *is_marked, struct error *error)
{
    static const char *const MARKERS[] = {"\n<<<<<<< " VIEW_LABEL, "\n>>>>>>> " WORKSPACE_LABEL};
    *is_marked = false;
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(root_fd, path, &about);
    AUTO_BUFFER struct buffer text = buffer_make(4 * THREE_WAY_TEXT_LIMIT);
    if (fd < 0 || (size_t)about.st_size >= text.limit) {
        return STATUS_OK;
    }
    buffer_append_byte(&text, '\n');
    TRY(extent_read((struct extent){fd, 0, about.st_size}, &text, error));
    for (size_t i = 0; i < COUNT_OF(MARKERS); i++) {
        *is_marked |= memmem(text.data, text.length, MARKERS[i], strlen(MARKERS[i])) != NULL;
    }
    return STATUS_OK;
}
