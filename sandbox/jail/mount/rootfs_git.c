#include "sandbox/jail/mount/rootfs_git.h"

#include "sandbox/egress/trust/upstream_trust.h"

#define WORKSPACE_SETTINGS ROOTFS_OURS "/gitconfig"
#define SETTINGS_LIMIT (16 * KIB)

/*
 * Git refuses another user's repository lest it run their code, which here is the point. Nobody is
 * there to close an editor, and nothing may go on packing after a run has ended.
 */
static const char SETTINGS[] = "[safe]\n"
                               "\tdirectory = *\n"
                               "[core]\n"
                               "\teditor = true\n"
                               "[gc]\n"
                               "\tauto = 0\n"
                               "[maintenance]\n"
                               "\tauto = false\n"
                               "[include]\n"
                               "\tpath = " GIT_VIEW_OBJECTS "/" GIT_VIEW_SETTINGS "\n"
                               "[includeIf \"gitdir:" SANDBOX_WORKSPACE "/\"]\n"
                               "\tpath = " WORKSPACE_SETTINGS "\n"
                               "[includeIf \"gitdir:" ROOTFS_GIT_FOLDERS "/\"]\n"
                               "\tpath = " WORKSPACE_SETTINGS "\n";

/* A draft's files are copies, with other inodes than the index names: git would read them all. */
static const char DRAFT_SETTINGS[] = "[core]\n"
                                     "\tcheckStat = minimal\n"
                                     "\ttrustctime = false\n";

/* Root's files are shown as another's, which the index does not say: git would store them all anew.
 */
static const char BORROWED_SETTINGS[] = "[core]\n"
                                        "\tcheckStat = minimal\n";

static void append_setting(struct buffer *out, const char *key, const char *value)
{
    buffer_printf(out, "\t%s = \"", key);
    for (const char *at = value; *at != '\0'; at++) {
        buffer_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    buffer_append_text(out, "\"\n");
}

static void append_identity(struct buffer *out, const char *section, const struct sandbox_job *job)
{
    if (job->git_name != NULL && job->git_email != NULL) {
        buffer_printf(out, "[%s]\n", section);
        append_setting(out, "name", job->git_name);
        append_setting(out, "email", job->git_email);
    }
}

enum status rootfs_configure_git(const struct sandbox_job *job, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(SETTINGS_LIMIT);
    buffer_append_text(&text, SETTINGS);
    if (job->network.inspected_hosts.count > 0) { /* for a git that has its own authorities */
        buffer_append_text(&text, "[http]\n\tsslCAInfo = " SYSTEM_CA_BUNDLE "\n");
    }
    append_identity(&text, "user", job);
    TRY(buffer_check(&text, error));
    TRY(namespace_write(ROOTFS "/etc/gitconfig", buffer_slice(&text), error));

    /* These outrank a `user` in the repository's own config, who is a person. */
    buffer_reset(&text);
    append_identity(&text, "author", job);
    append_identity(&text, "committer", job);
    buffer_append_text(&text, job->draft == NULL ? "" : DRAFT_SETTINGS);
    const bool is_borrowed =
        job->host_workspace != NULL && strcmp(job->workspace, job->host_workspace) != 0;
    buffer_append_text(&text, is_borrowed ? BORROWED_SETTINGS : "");
    TRY(buffer_check(&text, error));
    return namespace_write(ROOTFS WORKSPACE_SETTINGS, buffer_slice(&text), error);
}

enum status rootfs_make_git_views(struct job_paths *paths, const char *layer, struct error *error)
{
    AUTO_CLOSE int layer_fd = -1;
    TRY(path_map_open_root(layer, &layer_fd, error));
    const struct git_view view = {
        .job = &paths->job,
        .owner = paths->owner,
        .state_folder = paths->masked.state_folder,
        .layer_fd = layer_fd,
        .objects = ROOTFS_GIT_OBJECTS,
    };
    return git_view_make(&view, &paths->git, error);
}

/* By descriptor: other code may write to the workspace meanwhile, and put a link on the way. */
static enum status redirect(int workspace_fd, const char *folder, struct error *error)
{
    struct file_path name;
    struct file_path line;
    struct file_path source;
    struct file_path target;
    TRY(beneath_join(folder, slice_of(".git"), &name, error));
    TRY(file_path_format(&line, error, "gitdir: " ROOTFS_GIT_FOLDERS "/%s\n", name.text));
    TRY(file_path_format(&source, error, NAMESPACE_ROOT "/gitdir-%s",
                         git_view_name_of(folder).text));
    TRY(namespace_write(source.text, slice_of(line.text), error));
    AUTO_CLOSE int fd = beneath_open(workspace_fd, folder, O_PATH | O_DIRECTORY);
    if (fd < 0) {
        return fail_errno(error, "cannot open %s", name.text);
    }
    TRY(file_path_resolve(&target, beneath_fd_path(fd).text, ".git", error));
    return namespace_bind(source.text, target.text, NAMESPACE_READ_ONLY, error);
}

enum status rootfs_redirect_git(const struct job_paths *paths, struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(ROOTFS SANDBOX_WORKSPACE, &workspace_fd, error));
    for (size_t index = 0; index < paths->git.count; index++) {
        TRY(redirect(workspace_fd, paths->git.items[index].folder, error));
    }
    return STATUS_OK;
}
