#include "sandbox/draft/merge/trees.h"

#include <sys/file.h>

#include "sandbox/draft/merge/replay.h"
#include "sandbox/draft/tree/hiding.h"
#include "sandbox/git/run.h"
#include "sandbox/jail/copy_up.h"

#define WORK_SECONDS 1800
#define GIT_NOTE ".git" /* after a journal's name */
#define GIT_NOTE_LIMIT (64 * MIB)

struct trees trees_make(const struct draft_folder *folder, const struct sandbox_job *job)
{
    return (struct trees){folder, job, WORKSPACE_NONE, -1, -1, -1, -1, -1, -1, -1};
}

void trees_release(struct trees *trees)
{
    workspace_release(&trees->workspace);
    int *const fds[] = {&trees->view_fd,   &trees->base_fd,     &trees->view_upper_fd,
                        &trees->own_fd,    &trees->journals_fd, &trees->base_upper_fd,
                        &trees->journal_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        fd_close(fds[i]);
    }
}

struct git_draft trees_for_git(const struct trees *trees)
{
    return (struct git_draft){.owner = trees->folder->owner,
                              .view_fd = trees->view_fd,
                              .base_fd = trees->base_fd,
                              .objects = trees->folder->objects.text,
                              .folder = trees->folder->path.text,
                              .disk_bytes = trees->job->limits.disk_bytes};
}

enum status trees_run(const struct trees *trees, run_as_function *function, void *context,
                      struct trees_files files, json_t **answer, struct error *error)
{
    const int kept_fds[] = {trees->view_fd,       trees->base_fd,  trees->view_upper_fd,
                            trees->base_upper_fd, trees->own_fd,   trees->journal_fd,
                            files.contents_fd,    files.review_fd, trees->workspace.fd};
    const struct git_phase phase = {
        .owner = trees->folder->owner,
        .function = function,
        .context = context,
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
        .seconds = WORK_SECONDS,
    };
    return git_confine(&phase, answer, error);
}

static enum status name_note(const struct trees *trees, const char *name, struct file_path *path,
                             struct error *error)
{
    return file_path_format(path, error, "%s/" LAYERS_JOURNAL "/%s" GIT_NOTE,
                            trees->folder->path.text, name);
}

/* The journal goes first, since a note counts for nothing without it. */
static enum status forget(const struct trees *trees, const char *name, struct error *error)
{
    struct file_path note;
    TRY(name_note(trees, name, &note, error));
    if (unlinkat(trees->journals_fd, name, 0) != 0 && errno != ENOENT) {
        return fail_errno(error, "cannot remove a journal");
    }
    return file_remove_tree(note.text, error);
}

enum status trees_keep_journal(const struct trees *trees, const char *name, const json_t *git_note,
                               struct error *error)
{
    TRY(forget(trees, name, error));
    if (git_note != NULL) {
        struct file_path path;
        AUTO_BUFFER struct buffer text = buffer_make(GIT_NOTE_LIMIT);
        json_append(&text, git_note);
        TRY(buffer_check(&text, error));
        TRY(name_note(trees, name, &path, error));
        TRY(file_create(path.text, buffer_slice(&text), S_IRUSR | S_IWUSR, error));
    }
    return linkat(AT_FDCWD, beneath_fd_path(trees->journal_fd).text, trees->journals_fd, name,
                  AT_SYMLINK_FOLLOW) == 0 &&
                   fsync(trees->journals_fd) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot keep the journal");
}

static enum status advance_git(const struct trees *trees, const char *name, struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(GIT_NOTE_LIMIT);
    AUTO_JSON json_t *note = NULL;
    TRY(name_note(trees, name, &path, error));
    enum status status = file_read(path.text, &text, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    TRY(json_parse_stored(buffer_slice(&text), &note, error));
    const struct git_draft draft = trees_for_git(trees);
    return git_draft_advance(&draft, note, error);
}

static enum status replay_as_owner(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    return replay_journal(context, error);
}

enum status trees_replay(const struct trees *trees, const char *name, struct error *error)
{
    AUTO_CLOSE int fd = beneath_open(trees->journals_fd, name, O_RDONLY);
    if (fd < 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot open a journal");
    }
    AUTO_JSON json_t *answer = NULL;
    AUTO_HIDDEN struct hidden hidden = {0};
    TRY(hiding_read_record(trees->folder, &hidden, error));
    struct replay_request request = {fd, trees->view_fd, trees->base_fd, &hidden};
    TRY(trees_run(trees, replay_as_owner, &request, (struct trees_files){fd, -1}, &answer, error));
    TRY(advance_git(trees, name, error));
    TRY(draft_folder_sync(trees->folder, error));
    TRY(forget(trees, name, error));
    return fsync(trees->journals_fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync the draft");
}

static bool is_of_any(const char *name, const json_t *ids)
{
    const struct slice id = slice_make(name, strcspn(name, "."));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (slice_equal(id, json_slice(json_array_get(ids, i)))) {
            return true;
        }
    }
    return false;
}

/* The database knows what was applied, so an apply never has to reach the draft. */
static enum status catch_up(const struct trees *trees, struct error *error)
{
    const json_t *submissions = json_object_get(trees->job->args, "submissions");
    const json_t *applied = json_object_get(submissions, "applied");
    for (size_t i = 0; i < json_array_size(applied); i++) {
        if (trees_replay(trees, json_slice(json_array_get(applied, i)).data, error) != STATUS_OK) {
            return fail_within(error, STATUS_SYSTEM, "cannot note in the draft what was applied");
        }
    }
    /* A submission may have been made since a look was told which are open. */
    if (json_get_boolean(trees->job->args, SANDBOX_LOOK)) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(trees->journals_fd, "", SIZE_MAX, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (!is_of_any(names.items[i], json_object_get(submissions, "open"))) {
            TRY(forget(trees, names.items[i], error));
        }
    }
    return STATUS_OK;
}

enum status trees_open_layers(struct trees *trees, struct error *error)
{
    const struct draft_folder *folder = trees->folder;
    TRY(path_map_open_root(DRAFT_VIEW, &trees->view_fd, error));
    TRY(path_map_open_root(DRAFT_BASE, &trees->base_fd, error));
    TRY(layers_open(folder, LAYERS_VIEW LAYERS_UPPER, &trees->view_upper_fd, error));
    TRY(layers_open(folder, LAYERS_BASE LAYERS_UPPER, &trees->base_upper_fd, error));
    TRY(layers_open(folder, LAYERS_OWN, &trees->own_fd, error));
    TRY(layers_open(folder, LAYERS_JOURNAL, &trees->journals_fd, error));
    if (TEMP_FAILURE_RETRY(flock(trees->journals_fd, LOCK_EX)) != 0) {
        return fail_errno(error, "cannot lock the draft's journals");
    }
    return trees_replay(trees, TREES_UPDATE, error) == STATUS_OK
               ? STATUS_OK
               : fail_within(error, STATUS_SYSTEM, "cannot finish the last update");
}

enum status trees_open(struct trees *trees, struct error *error)
{
    TRY(trees_open_layers(trees, error));
    TRY(catch_up(trees, error));
    trees->journal_fd = openat(trees->journals_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return trees->journal_fd < 0 ? fail_errno(error, "cannot start a journal") : STATUS_OK;
}

enum status trees_open_workspace(struct trees *trees, struct error *error)
{
    const struct draft_folder *folder = trees->folder;
    struct file_path note;
    struct stat about;
    TRY(file_path_resolve(&note, folder->tmp.text, COPY_UP_TWIN, error));
    if (lstat(note.text, &about) == 0) {
        return fail(error, STATUS_CONFLICT,
                    "a folder is half renamed. Run any command, which ends that, and try again");
    }
    TRY(workspace_open(&trees->workspace, trees->job, folder->state_folder.text, error));
    if (trees->workspace.paths.owner.uid != folder->owner.uid) {
        return fail(error, STATUS_CONFLICT,
                    "the workspace has another owner than when the draft was opened, user %u",
                    folder->owner.uid);
    }
    return STATUS_OK;
}
