/* Makes a new view of each of the workspace's repositories, and plans how the draft takes it in. */
#include "sandbox/git/draft/merge_refs.h"

#define NOTICE_LIMIT (64 * KIB)

static const struct {
    const char *path;
    const char *name;
} UNFINISHED[] = {
    {"MERGE_HEAD", "merge"},
    {"rebase-merge", "rebase"},
    {"rebase-apply", "rebase"},
    {"CHERRY_PICK_HEAD", "cherry-pick"},
    {"REVERT_HEAD", "revert"},
    {"BISECT_START", "bisection"},
    {"index.lock", "git command, which holds index.lock,"},
};

static enum status check_finished(const struct draft_sides *sides, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(UNFINISHED); i++) {
        struct stat own;
        struct stat theirs;
        TRY(beneath_stat(sides->view.fd, UNFINISHED[i].path, &own, error));
        TRY(beneath_stat(sides->workspace.fd, UNFINISHED[i].path, &theirs, error));
        if (own.st_mode != 0 || theirs.st_mode != 0) {
            return fail(error, STATUS_CONFLICT, "a %s is under way in the %s's %s. %s",
                        UNFINISHED[i].name, own.st_mode != 0 ? "draft" : "workspace",
                        sides->path.text,
                        own.st_mode != 0 ? "Finish or abort it, and update again"
                                         : "Update again once it is over");
        }
    }
    return STATUS_OK;
}

enum status git_draft_check_finished(const struct git_draft *draft, const char *path,
                                     struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(UNFINISHED); i++) {
        struct file_path mark;
        TRY(beneath_join(path, slice_of(UNFINISHED[i].path), &mark, error));
        /* A lock that a killed git has left changes nothing that would land. */
        if (!slice_ends_with(slice_of(mark.text), ".lock") &&
            beneath_identity(draft->view_fd, mark.text) != 0 &&
            beneath_identity(draft->base_fd, mark.text) == 0) {
            return fail(error, STATUS_CONFLICT,
                        "a %s is under way in the draft's %s. Finish or abort it, and submit again",
                        UNFINISHED[i].name, path);
        }
    }
    return STATUS_OK;
}

static enum status plan_one(const struct draft_phase *phase, const char *folder, json_t *note,
                            struct buffer *notice, struct error *error)
{
    AUTO_DRAFT_SIDES struct draft_sides sides = DRAFT_NO_SIDES;
    TRY(draft_sides_open(phase, folder, &sides, error));
    if (sides.view.fd < 0 && sides.base.fd < 0) {
        return json_push(note, json_pack("{ss sb}", "folder", folder, "is_new", true), error);
    }
    if (sides.view.fd < 0 || sides.base.fd < 0) {
        buffer_printf(notice, "%sThe workspace's %s was not taken in, because you have %s.",
                      notice->length == 0 ? "" : " ", sides.path.text,
                      sides.view.fd < 0
                          ? "removed yours"
                          : "made one of your own. Remove yours and update again to get it");
        return STATUS_OK;
    }
    AUTO_JSON json_t *entry = NULL;
    TRY(check_finished(&sides, error));
    TRY(draft_side_read_refs(&sides.view, error));
    TRY(draft_side_read_refs(&sides.base, error));
    TRY(draft_side_read_refs(&sides.workspace, error));
    TRY(draft_merge_refs(&sides, &entry, notice, error));
    return json_push(note, TAKE(entry), error);
}

static enum status plan_all(void *context, json_t **answer, struct error *error)
{
    const struct draft_phase *phase = context;
    AUTO_BUFFER struct buffer notice = buffer_make(NOTICE_LIMIT);
    AUTO_JSON json_t *note = json_array();
    for (size_t i = 0; i < json_array_size(phase->input); i++) {
        TRY(plan_one(phase, json_slice(json_array_get(phase->input, i)).data, note, &notice,
                     error));
    }
    return json_yield(
        answer,
        json_pack("{sO so}", "note", note, "notice", json_from_bytes(buffer_slice(&notice))),
        error);
}

static enum status make_layer(const struct git_draft *draft, int *layer_fd, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, draft->folder, DRAFT_ARRIVALS, error));
    TRY(file_remove_tree(path.text, error));
    TRY(file_make_folders(path.text, S_IRWXU, error));
    *layer_fd = open(path.text, BENEATH_FOLDER | O_CLOEXEC);
    return *layer_fd >= 0 && fchown(*layer_fd, draft->owner.uid, draft->owner.gid) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot make %s", path.text);
}

enum status git_draft_include(const struct git_draft *draft, const struct sandbox_job *job,
                              const char *path, struct git_repositories *repositories,
                              struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    AUTO_HIDDEN struct hidden hidden = {0};
    struct file_path folder;
    TRY(path_map_open_root(job->workspace, &workspace_fd, error));
    TRY(hidden_find(workspace_fd, job, &hidden, error));
    TRY(file_path_format(&folder, error, "%.*s", SLICE_PRINT(beneath_folder(path))));
    const struct hidden covered = {.paths = repositories->covered};
    if (repositories->count == GIT_REPOSITORY_LIMIT || hidden_covers(&hidden, path) ||
        hidden_covers(&covered, path)) {
        return STATUS_OK;
    }
    AUTO_GIT_REPOSITORY struct git_repository repository = GIT_NO_REPOSITORY;
    enum status status = git_repository_open(job, draft->owner, folder.text, &repository, error);
    if (status != STATUS_OK || !repository.is_plain) {
        return status_is_fault(status) ? status : STATUS_OK;
    }
    struct git_repository *added = LIST_PUSH(repositories->items, repositories->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = repository;
    repository = GIT_NO_REPOSITORY;
    TRY(string_list_add(&repositories->covered, slice_of(path), error));
    string_list_sort(&repositories->covered);
    return STATUS_OK;
}

enum status git_draft_update(const struct git_draft *draft, const struct sandbox_job *job,
                             const char *state_folder, struct git_repositories *repositories,
                             json_t **note, struct buffer *notice, struct error *error)
{
    *note = NULL;
    AUTO_CLOSE int layer_fd = -1;
    if (repositories->count > 0) {
        TRY(make_layer(draft, &layer_fd, error));
        const struct git_view view = {.job = job,
                                      .owner = draft->owner,
                                      .state_folder = state_folder,
                                      .layer_fd = layer_fd,
                                      .objects = draft->objects,
                                      .is_lasting = true};
        TRY(git_view_make(&view, repositories, error));
    }
    buffer_append_text(notice, repositories->notice.message);
    if (repositories->count == 0) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *folders = json_array();
    AUTO_JSON json_t *answer = NULL;
    for (size_t i = 0; i < repositories->count; i++) {
        TRY(json_push(folders, json_from_bytes(slice_of(repositories->items[i].folder)), error));
    }
    TRY(draft_phase_run(draft, plan_all, folders, &answer, error));
    if (syncfs(layer_fd) != 0) {
        return fail_errno(error, "cannot sync the draft");
    }
    buffer_append_text(notice, notice->length == 0 ? "" : " ");
    buffer_append(notice, json_get_slice(answer, "notice"));
    *note = json_incref(json_object_get(answer, "note"));
    return STATUS_OK;
}
