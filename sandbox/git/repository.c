#include "sandbox/git/repository.h"

#include <strings.h>

#include "base/path.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/git/config.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/view.h"

/* What all worktrees share, as gitrepository-layout(5) has it. The longest match counts. */
static const struct {
    const char *path;
    bool is_common;
} LAYOUT[] = {
    {"branches", true},
    {"common", true},
    {"config", true},
    {"description", true},
    {"hooks", true},
    {"info", true},
    {"info/sparse-checkout", false},
    {"lfs", true},
    {"logs", true},
    {"logs/HEAD", false},
    {"logs/refs/bisect", false},
    {"logs/refs/rewritten", false},
    {"logs/refs/worktree", false},
    {"lost-found", true},
    {"objects", true},
    {"packed-refs", true},
    {"refs", true},
    {"refs/bisect", false},
    {"refs/rewritten", false},
    {"refs/worktree", false},
    {"remotes", true},
    {"rr-cache", true},
    {"shallow", true},
    {"svn", true},
};

void git_repository_release(struct git_repository *repository)
{
    free(TAKE(repository->folder));
    fd_close(&repository->own_fd);
    fd_close(&repository->common_fd);
}

bool git_repository_is_shared(const char *path)
{
    bool is_common = false;
    for (size_t i = 0; i < COUNT_OF(LAYOUT); i++) {
        is_common = file_path_within(path, LAYOUT[i].path) ? LAYOUT[i].is_common : is_common;
    }
    return is_common;
}

int git_repository_holder(const struct git_repository *repository, const char *path)
{
    return git_repository_is_shared(path) ? repository->common_fd : repository->own_fd;
}

static enum status resolve(const char *from, struct slice name, struct file_path *real,
                           struct error *error)
{
    struct file_path plain;
    struct file_path joined;
    TRY(file_path_format(&plain, error, "%.*s", SLICE_PRINT(name)));
    TRY(file_path_resolve(&joined, from, plain.text, error));
    return realpath(joined.text, real->text) != NULL
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "it names a git folder that cannot be found");
}

static enum status host_path_of(const struct sandbox_job *job, const char *folder,
                                struct file_path *path, struct error *error)
{
    return file_path_format(path, error, "%s%s%s", job->host_workspace,
                            folder[0] == '\0' ? "" : "/", folder);
}

static enum status locate(const struct sandbox_job *job, const char *folder, mode_t *type,
                          struct git_location *location, struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    struct file_path name;
    struct file_path tree;
    struct stat about;
    TRY(path_map_open_root(job->workspace, &workspace_fd, error));
    TRY(beneath_join(folder, slice_of(".git"), &name, error));
    TRY(beneath_stat(workspace_fd, name.text, &about, error));
    *type = about.st_mode & S_IFMT;
    if (*type == 0) {
        return fail(error, STATUS_NOT_FOUND, "there is no %s", name.text);
    }
    TRY(host_path_of(job, folder, &tree, error));
    AUTO_BUFFER struct buffer pointer = buffer_make(PATH_MAX);
    struct slice target = slice_of(".git");
    if (S_ISREG(*type)) {
        TRY(git_read_file(workspace_fd, name.text, &pointer, error));
        if (!slice_starts_with(buffer_slice(&pointer), "gitdir: ")) {
            return fail(error, STATUS_INVALID, "it names no git folder");
        }
        target = slice_trim(slice_from(buffer_slice(&pointer), strlen("gitdir: ")));
    }
    TRY(resolve(tree.text, target, &location->own, error));

    /* Git has put it nowhere else, so `commondir` need not be believed. */
    location->common = location->own;
    struct slice parent = beneath_folder(location->own.text);
    if (!S_ISDIR(*type) && slice_ends_with(parent, "/worktrees")) {
        location->common.text[parent.length - strlen("/worktrees")] = '\0';
    }
    return STATUS_OK;
}

enum status git_repository_locate(const struct sandbox_job *job, const char *folder,
                                  struct git_location *location, struct error *error)
{
    mode_t type = 0;
    return locate(job, folder, &type, location, error);
}

static enum status swap_owners(struct owner owner, int *fd, struct error *error)
{
    struct file_path target;
    TRY(file_path_format(&target, error, NAMESPACE_ROOT "/git-%jx",
                         (uintmax_t)beneath_identity_of(*fd)));
    TRY(namespace_enter(error));
    if (access(target.text, F_OK) != 0) {
        TRY(namespace_bind_as(beneath_fd_path(*fd).text, target.text, owner, error));
    }
    fd_close(fd);
    return path_map_open_root(target.text, fd, error);
}

static enum status open_common(const struct sandbox_job *job, const char *path, int *fd,
                               bool *needs_swap, struct error *error)
{
    const char *within = path_beneath(path, job->host_workspace);
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(job->workspace, &workspace_fd, error));
    *fd = within != NULL ? beneath_open(workspace_fd, within, O_PATH | O_DIRECTORY)
                         : open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat found;
    struct stat workspace;
    if (*fd < 0 || fstat(*fd, &found) != 0 || stat(job->host_workspace, &workspace) != 0) {
        return fail(error, STATUS_INVALID, "it names a git folder that cannot be opened");
    }
    if (within == NULL && found.st_uid != workspace.st_uid) {
        return fail(error, STATUS_FORBIDDEN,
                    "it names a git folder that has another owner than the workspace");
    }
    *needs_swap = within == NULL && found.st_uid == 0 && geteuid() == 0 &&
                  strcmp(job->workspace, job->host_workspace) != 0;
    return STATUS_OK;
}

static enum status open_own(const struct git_location *location, struct git_repository *repository,
                            struct error *error)
{
    fd_close(&repository->own_fd);
    const char *within = path_beneath(location->own.text, location->common.text);
    repository->own_fd =
        within == NULL ? -1 : beneath_open(repository->common_fd, within, O_PATH | O_DIRECTORY);
    return repository->own_fd < 0
               ? fail(error, STATUS_INVALID, "it names a git folder that cannot be opened")
               : STATUS_OK;
}

static enum status check_back_link(const struct sandbox_job *job,
                                   const struct git_location *location,
                                   const struct git_repository *repository, struct slice config,
                                   struct error *error)
{
    struct file_path back = git_config_get(config, "core", "worktree");
    AUTO_BUFFER struct buffer text = buffer_make(GIT_CONFIG_LIMIT);
    if (strcmp(location->own.text, location->common.text) != 0) {
        TRY(git_read_file(repository->own_fd, "gitdir", &text, error));
        TRY(file_path_format(&back, error, "%.*s",
                             SLICE_PRINT(beneath_folder(buffer_text(&text)))));
    } else if (back.text[0] == '\0') {
        TRY(git_read_file(repository->own_fd, "config.worktree", &text, error));
        back = git_config_get(buffer_slice(&text), "core", "worktree");
    }
    struct file_path tree;
    struct file_path real;
    TRY(host_path_of(job, repository->folder, &tree, error));
    if (back.text[0] == '\0' ||
        resolve(location->own.text, slice_of(back.text), &real, error) != STATUS_OK ||
        strcmp(real.text, tree.text) != 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "it names a git folder that does not point back to it; on the host, run `git "
                    "worktree repair` there, or set core.worktree");
    }
    return STATUS_OK;
}

enum status git_check_ref_format(struct slice config, struct error *error)
{
    return strcasecmp(git_config_get(config, "extensions", "refStorage").text, "reftable") == 0
               ? fail(error, STATUS_INVALID,
                      "its refs are in a reftable; run `git refs migrate --ref-format=files`")
               : STATUS_OK;
}

enum status git_check_not_borrowing(int common_fd, struct error *error)
{
    AUTO_BUFFER struct buffer alternates = buffer_make(GIT_CONFIG_LIMIT);
    TRY(git_read_file(common_fd, GIT_ALTERNATES, &alternates, error));
    const struct slice lender = slice_trim(buffer_slice(&alternates));
    return lender.length > 0 && !slice_starts_with(lender, GIT_VIEW_OBJECTS "/")
               ? fail(
                     error, STATUS_INVALID,
                     "it borrows objects from another repository; run `git repack -a -d`, and then "
                     "remove " GIT_ALTERNATES)
               : STATUS_OK;
}

static enum status check_layout(struct git_repository *repository, struct slice config,
                                struct error *error)
{
    static const struct {
        const char *name;
        mode_t type;
    } needed[] = {{"HEAD", S_IFREG}, {"objects", S_IFDIR}, {"refs", S_IFDIR}};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        struct stat about;
        TRY(beneath_stat(git_repository_holder(repository, needed[i].name), needed[i].name, &about,
                         error));
        if ((about.st_mode & S_IFMT) != needed[i].type) {
            return fail(error, STATUS_INVALID, "it has no %s %s", beneath_type_name(needed[i].type),
                        needed[i].name);
        }
    }
    TRY(git_check_ref_format(config, error));
    TRY(git_check_not_borrowing(repository->common_fd, error));
    repository->is_sha256 = git_config_says_sha256(config);
    return STATUS_OK;
}

enum status git_repository_open(const struct sandbox_job *job, struct owner owner,
                                const char *folder, struct git_repository *repository,
                                struct error *error)
{
    *repository = GIT_NO_REPOSITORY;
    mode_t type = 0;
    struct git_location location;
    TRY(locate(job, folder, &type, &location, error));
    if (!S_ISDIR(type) && !S_ISREG(type)) {
        return fail(error, STATUS_INVALID, "it is a %s", beneath_type_name(type));
    }
    repository->is_plain = S_ISDIR(type);
    repository->folder = strdup(folder);
    if (repository->folder == NULL) {
        return fail_memory(error);
    }
    bool needs_swap = false;
    AUTO_BUFFER struct buffer config = buffer_make(GIT_CONFIG_LIMIT);
    TRY(open_common(job, location.common.text, &repository->common_fd, &needs_swap, error));
    repository->is_outside = path_beneath(location.common.text, job->host_workspace) == NULL;
    TRY(open_own(&location, repository, error));
    TRY(git_read_file(repository->common_fd, "config", &config, error));
    if (!repository->is_plain) {
        TRY(check_back_link(job, &location, repository, buffer_slice(&config), error));
    }
    if (needs_swap) {
        TRY(swap_owners(owner, &repository->common_fd, error));
        TRY(open_own(&location, repository, error));
    }
    return check_layout(repository, buffer_slice(&config), error);
}
