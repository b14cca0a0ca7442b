#include "sandbox/draft/tree/hiding.h"

#include <stdio.h>

#include "sandbox/confine/run_as.h"
#include "sandbox/git/view.h"

#define RECORD_LIMIT (16 * MIB)

static void encode(const struct hidden *hidden, struct buffer *out)
{
    for (size_t i = 0; i < hidden->paths.count; i++) {
        buffer_append_text(out, hidden->paths.items[i]);
        buffer_append_byte(out, '\0');
    }
}

enum status hiding_record(const struct draft_folder *folder, const struct hidden *hidden,
                          struct error *error)
{
    AUTO_BUFFER struct buffer record = buffer_make(RECORD_LIMIT);
    encode(hidden, &record);
    TRY(buffer_check(&record, error));
    AUTO_CLOSE int fd =
        openat(folder->fd, HIDING_FILE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    TRY(fd < 0 ? fail_errno(error, "cannot write to the draft's folder")
               : file_write_fd(fd, buffer_slice(&record), error));
    TRY(draft_folder_sync(folder, error));
    return renameat(folder->fd, HIDING_FILE ".new", folder->fd, HIDING_FILE) == 0 &&
                   fsync(folder->fd) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write to the draft's folder");
}

enum status hiding_read_record(const struct draft_folder *folder, struct hidden *hidden,
                               struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer record = buffer_make(RECORD_LIMIT);
    TRY(file_path_resolve(&path, folder->path.text, HIDING_FILE, error));
    TRY(file_read(path.text, &record, error));
    struct slice one;
    for (struct slice rest = buffer_slice(&record); slice_cut(&rest, '\0', &one);) {
        TRY(string_list_add(&hidden->paths, one, error));
    }
    return STATUS_OK;
}

static bool covers_all(const struct hidden *hidden, const struct string_list *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (!hidden_covers(hidden, paths->items[i])) {
            return false;
        }
    }
    return true;
}

struct removal {
    int view_fd;
    int base_fd;
    const struct hidden *before;
    const struct hidden *now;
};

static enum status take_out(int root_fd, const char *path, bool *was_there, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(root_fd, path, &about, error));
    *was_there = about.st_mode != 0;
    if (!*was_there) {
        return STATUS_OK;
    }
    AUTO_CLOSE int parent_fd = -1;
    struct file_path reached;
    TRY(beneath_open_parent(root_fd, path, BENEATH_EXISTING_PARENTS, &parent_fd, error));
    TRY(file_path_resolve(&reached, beneath_fd_path(parent_fd).text, beneath_name(path), error));
    return file_remove_tree(reached.text, error);
}

/* Through the overlays, which leave whiteouts that no code can undo. */
static enum status take_all_out(void *context, json_t **answer, struct error *error)
{
    const struct removal *removal = context;
    AUTO_BUFFER struct buffer names = buffer_make(RECORD_LIMIT);
    for (size_t i = 0; i < removal->now->paths.count; i++) {
        const char *path = removal->now->paths.items[i];
        bool was_there = false;
        if (hidden_covers(removal->before, path)) {
            continue;
        }
        TRY(take_out(removal->base_fd, path, &was_there, error));
        TRY(take_out(removal->view_fd, path, &was_there, error));
        if (was_there) {
            buffer_printf(&names, "%s%s", names.length == 0 ? "" : ", ", path);
        }
    }
    TRY(buffer_check(&names, error));
    return json_yield(answer, json_from_bytes(buffer_slice(&names)), error);
}

static enum status hide_more(struct draft_folder *folder, struct removal removal,
                             struct error *error)
{
    AUTO_CLOSE int view_fd = -1;
    AUTO_CLOSE int base_fd = -1;
    TRY(path_map_open_root(DRAFT_VIEW, &view_fd, error));
    TRY(path_map_open_root(DRAFT_BASE, &base_fd, error));
    removal.view_fd = view_fd;
    removal.base_fd = base_fd;
    AUTO_HIDDEN struct hidden unseen = {0};
    const struct git_view_hiding hiding = {folder->owner, view_fd, base_fd, folder->objects.text,
                                           removal.now};
    TRY(git_view_hide_more(&hiding, &unseen.paths, error));
    TRY(string_list_merge(&unseen.paths, &removal.now->paths, error));
    removal.now = &unseen;
    const int kept_fds[] = {view_fd, base_fd};
    const struct run_as_task task = {
        .owner = folder->owner,
        .function = take_all_out,
        .context = &removal,
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
    };
    AUTO_JSON json_t *names = NULL;
    TRY(run_as(&task, &names, error));
    if (json_string_length(names) > 0) {
        error_set(&folder->notice,
                  "The profile now hides these paths, so they are gone from the draft, with any "
                  "changes that you made to them: %s.",
                  json_string_value(names));
    }
    return STATUS_OK;
}

enum status hiding_follow(struct draft_folder *folder, const struct sandbox_job *job,
                          const struct workspace *workspace, struct error *error)
{
    AUTO_HIDDEN struct hidden before = {0};
    TRY(hiding_read_record(folder, &before, error));
    AUTO_HIDDEN struct hidden now = {0};
    if (workspace != NULL) {
        TRY(string_list_merge(&now.paths, &workspace->hidden.paths, error));
    } else {
        /* The base's links are the last that were known. */
        AUTO_CLOSE int base_fd = -1;
        struct sandbox_job named = *job;
        named.host_workspace = job->workspace;
        TRY(path_map_open_root(DRAFT_BASE, &base_fd, error));
        TRY(hidden_find(base_fd, &named, &now, error));
    }
    if (!covers_all(&before, &now.paths)) {
        TRY(hide_more(folder, (struct removal){.before = &before, .now = &now}, error));
    } else if (workspace == NULL || covers_all(&now, &before.paths)) {
        return STATUS_OK;
    } else {
        error_set(&folder->notice, "The profile hides fewer paths than before. Call update_draft "
                                   "to take them into the draft.");
    }
    return hiding_record(folder, &now, error);
}
