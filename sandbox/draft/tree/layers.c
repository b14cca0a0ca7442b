#include "sandbox/draft/tree/layers.h"

#include "sandbox/confine/run_as.h"
#include "sandbox/draft/tree/shared.h"
#include "sandbox/git/view.h"
#include "sandbox/paths/acl.h"

/* A checkout ends soon. A log that is written all the time must not keep a draft from opening. */
#define MOST_ATTEMPTS 3
#define ATTEMPT_PAUSE_US 20000

static const struct {
    const char *name;
    mode_t mode;
} FOLDERS[] = {
    {LAYERS_OWN, S_IRWXU},  {LAYERS_VIEW, S_IRWXU}, {LAYERS_BASE, S_IRWXU},
    {LAYERS_HOME, S_IRWXU}, {LAYERS_TMP, 01777},    {LAYERS_JOURNAL, S_IRWXU},
    {LAYERS_OBJECTS, 0755},
};

static enum status remove_one(const struct draft_folder *folder, const char *name,
                              struct file_path *path, struct error *error)
{
    TRY(file_path_resolve(path, folder->path.text, name, error));
    return file_remove_tree(path->text, error);
}

enum status layers_renew(const struct draft_folder *folder, const char *name, mode_t mode,
                         struct error *error)
{
    struct file_path path;
    TRY(remove_one(folder, name, &path, error));
    return namespace_make_folder(path.text, mode, folder->owner, error);
}

enum status layers_remove(const struct draft_folder *folder, struct error *error)
{
    struct file_path path;
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        TRY(remove_one(folder, FOLDERS[i].name, &path, error));
    }
    return remove_one(folder, SHARED_LINK, &path, error);
}

enum status layers_open(const struct draft_folder *folder, const char *name, int *fd,
                        struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, folder->path.text, name, error));
    *fd = open(path.text, BENEATH_FOLDER | O_CLOEXEC);
    return *fd < 0 ? fail_errno(error, "cannot open %s", path.text) : STATUS_OK;
}

/* An upper layer lends the top of its overlay a mode and a default ACL. */
static enum status make_upper(const struct draft_folder *folder, const char *name, int workspace_fd,
                              struct error *error)
{
    struct stat about;
    AUTO_CLOSE int fd = -1;
    TRY(beneath_stat(workspace_fd, "", &about, error));
    TRY(layers_renew(folder, name, (about.st_mode & ALLPERMS) | S_IRWXU, error));
    TRY(layers_open(folder, name, &fd, error));
    return acl_lend_default(workspace_fd, fd, "", error);
}

struct attempt {
    struct copy copy;
    bool may_decline;
};

static enum status copy_as_owner(void *context, json_t **answer, struct error *error)
{
    const struct attempt *attempt = context;
    enum copy_end end = COPY_DONE;
    TRY(copy_differences(&attempt->copy, attempt->may_decline, &end, error));
    return json_yield(answer, json_integer(end), error);
}

/* Git goes first. Were its HEAD newer than the files, `commit -a` would undo a person's work. */
static enum status fill_own(const struct draft_folder *folder, struct workspace *workspace,
                            const struct shared *shared, struct attempt attempt, enum copy_end *end,
                            struct error *error)
{
    AUTO_CLOSE int own_fd = -1;
    TRY(layers_renew(folder, LAYERS_OWN, S_IRWXU, error));
    TRY(layers_open(folder, LAYERS_OWN, &own_fd, error));
    attempt.copy.since = stamps_now();
    const struct git_view view = {
        .job = &workspace->paths.job,
        .owner = folder->owner,
        .state_folder = folder->state_folder.text,
        .layer_fd = own_fd,
        .objects = folder->objects.text,
        .is_lasting = true,
    };
    TRY(git_view_make(&view, &workspace->repositories, error));
    attempt.copy.earlier_fd = shared->files_fd;
    attempt.copy.earlier_stamps = &shared->stamps;
    attempt.copy.target_fd = own_fd;
    const int kept_fds[] = {attempt.copy.workspace_fd, shared->files_fd, own_fd};
    const struct run_as_task task = {
        .owner = folder->owner,
        .function = copy_as_owner,
        .context = &attempt,
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
    };
    AUTO_JSON json_t *answer = NULL;
    TRY(run_as(&task, &answer, error));
    *end = (enum copy_end)json_integer_value(answer);
    return STATUS_OK;
}

static enum status copy_workspace(const struct draft_folder *folder, struct workspace *workspace,
                                  struct shared *shared, struct error *error)
{
    struct attempt attempt = {
        .copy = {.workspace_fd = workspace->fd,
                 .workspace = workspace->paths.job.host_workspace,
                 .passed_over = &workspace->passed_over},
        .may_decline = true,
    };
    enum copy_end end = shared->newest == 0 ? COPY_DECLINED : COPY_DISTURBED;
    for (int count = 0; end == COPY_DECLINED || (end != COPY_DONE && count < MOST_ATTEMPTS);
         count++) {
        if (end == COPY_DECLINED) {
            TRY(shared_renew(shared, attempt.copy, error));
            attempt.may_decline = false;
        } else if (count > 0) {
            usleep(ATTEMPT_PAUSE_US);
        }
        TRY(fill_own(folder, workspace, shared, attempt, &end, error));
    }
    return shared_lend(shared, folder->fd, error);
}

enum status layers_make(const struct draft_folder *folder, struct workspace *workspace,
                        struct error *error)
{
    TRY(layers_remove(folder, error));
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        TRY(layers_renew(folder, FOLDERS[i].name, FOLDERS[i].mode, error));
    }
    TRY(make_upper(folder, LAYERS_VIEW LAYERS_UPPER, workspace->fd, error));
    TRY(make_upper(folder, LAYERS_BASE LAYERS_UPPER, workspace->fd, error));
    TRY(workspace_survey(workspace, error));
    AUTO_SHARED struct shared shared = SHARED_NONE;
    TRY(shared_open(&shared, folder->state_folder.text, workspace->paths.job.host_workspace,
                    folder->owner, &workspace->passed_over, error));
    return copy_workspace(folder, workspace, &shared, error);
}
