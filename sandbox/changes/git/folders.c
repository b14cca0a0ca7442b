#include "sandbox/changes/git/folders.h"

void git_fds_close(struct git_fds *fds)
{
    fd_close(&fds->own_fd);
    fd_close(&fds->common_fd);
}

static enum status open_both(int tree_fd, const char *path, struct git_fds *fds,
                             struct error *error)
{
    fds->own_fd = beneath_open(tree_fd, path, O_PATH | O_DIRECTORY);
    if (fds->own_fd < 0 && beneath_is_absent(errno)) {
        return STATUS_OK;
    }
    fds->common_fd = fds->own_fd < 0 ? -1 : fcntl(fds->own_fd, F_DUPFD_CLOEXEC, 0);
    return fds->common_fd < 0 ? fail_errno(error, "cannot open %s", path) : STATUS_OK;
}

enum status git_fds_open_plain(int tree_fd, const char *folder, struct git_fds *fds,
                               struct error *error)
{
    struct file_path path;
    TRY(beneath_join(folder, slice_of(".git"), &path, error));
    return open_both(tree_fd, path.text, fds, error);
}

enum status git_folder_locate(int tree_fd, const char *folder, struct file_path *path,
                              struct error *error)
{
    static const char POINTER[] = "gitdir: ";
    struct stat about;
    AUTO_BUFFER struct buffer text = buffer_make(PATH_MAX);
    TRY(beneath_join(folder, slice_of(".git"), path, error));
    TRY(beneath_stat(tree_fd, path->text, &about, error));
    TRY(S_ISREG(about.st_mode) ? git_read_file(tree_fd, path->text, &text, error) : STATUS_OK);
    if (!slice_starts_with(buffer_slice(&text), POINTER)) {
        return STATUS_OK;
    }
    struct slice target = slice_trim(slice_from(buffer_slice(&text), strlen(POINTER)));
    struct file_path from;
    TRY(file_path_format(&from, error, "%s", folder));
    for (; slice_starts_with(target, "../") && from.text[0] != '\0';
         target = slice_from(target, 3)) {
        from.text[beneath_folder(from.text).length] = '\0';
    }
    struct file_path module;
    TRY(beneath_join(from.text, target, &module, error));
    if (beneath_is_plain(target) && strstr(module.text, ".git/modules/") != NULL) {
        *path = module;
    }
    return STATUS_OK;
}

enum status git_fds_open_located(int tree_fd, const char *folder, struct git_fds *fds,
                                 struct error *error)
{
    struct file_path path;
    TRY(git_folder_locate(tree_fd, folder, &path, error));
    return open_both(tree_fd, path.text, fds, error);
}

enum status git_fds_open_real(const struct sandbox_job *job, struct owner owner, const char *folder,
                              struct git_fds *fds, bool *is_outside, struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(job->workspace, &workspace_fd, error));
    TRY(git_fds_open_plain(workspace_fd, folder, fds, error));
    if (fds->own_fd >= 0) {
        return STATUS_OK;
    }
    AUTO_GIT_REPOSITORY struct git_repository repository = GIT_NO_REPOSITORY;
    enum status status = git_repository_open(job, owner, folder, &repository, error);
    TRY(status == STATUS_NOT_FOUND ? STATUS_OK : status);
    *is_outside = repository.is_outside;
    *fds = (struct git_fds){fd_take(&repository.own_fd), fd_take(&repository.common_fd)};
    return STATUS_OK;
}

const struct sandbox_job *git_fds_lenders(struct git_fds fds, const struct sandbox_job *job)
{
    struct error ignored;
    return git_check_not_borrowing(fds.common_fd, &ignored) == STATUS_OK ? NULL : job;
}

int git_fds_holder(struct git_fds fds, const char *path)
{
    return git_repository_holder(
        &(struct git_repository){.own_fd = fds.own_fd, .common_fd = fds.common_fd}, path);
}
