/* Each toolchain is a read-only overlay, with whiteouts over what may hold a credential. */
#include "sandbox/changes/changes.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/jail/mount/toolchains.h"

#define LAYERS NAMESPACE_ROOT "/toolchains"
#define NAME_LIMIT 10000

/* Hidden even if they are made later. conda's records name its channels, with their tokens. */
static const char *const CREDENTIALS[] = {
    ".condarc",          ".mambarc",         ".npmrc",    "conda-meta", "condarc",  "condarc.d",
    "credentials",       "credentials.toml", "etc/npmrc", "npmrc",      "pip.conf", "pkgs",
    "conf/settings.xml",
};

/* Adds those, and the names that start with a dot, for a folder within the toolchain. */
static enum status list_credentials(int toolchain_fd, const char *folder,
                                    struct string_list *hidden, struct error *error)
{
    struct file_path path;
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(toolchain_fd, folder, NAME_LIMIT, &names, error));
    for (size_t index = 0; index < names.count + COUNT_OF(CREDENTIALS); index++) {
        bool is_listed = index < names.count;
        const char *name = is_listed ? names.items[index] : CREDENTIALS[index - names.count];
        if (!is_listed || name[0] == '.') {
            TRY(beneath_join(folder, slice_of(name), &path, error));
            TRY(string_list_add(hidden, slice_of(path.text), error));
        }
    }
    return STATUS_OK;
}

/* An installation of conda holds its environments. */
static enum status list_in_environments(int toolchain_fd, struct string_list *hidden,
                                        struct error *error)
{
    struct stat about;
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_stat(toolchain_fd, "envs", &about, error));
    TRY(S_ISDIR(about.st_mode) ? beneath_list(toolchain_fd, "envs", NAME_LIMIT, &names, error)
                               : STATUS_OK);
    for (size_t index = 0; index < names.count; index++) {
        struct file_path path;
        TRY(beneath_join("envs", slice_of(names.items[index]), &path, error));
        TRY(beneath_stat(toolchain_fd, path.text, &about, error));
        TRY(S_ISDIR(about.st_mode) ? list_credentials(toolchain_fd, path.text, hidden, error)
                                   : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status make_whiteouts(const char *folder, const char *layer, struct error *error)
{
    AUTO_CLOSE int toolchain_fd = -1;
    AUTO_CLOSE int layer_fd = -1;
    AUTO_STRINGS struct string_list hidden = {0};
    TRY(path_map_open_root(folder, &toolchain_fd, error));
    TRY(list_credentials(toolchain_fd, "", &hidden, error));
    TRY(list_in_environments(toolchain_fd, &hidden, error));
    TRY(file_make_folders(layer, 0755, error));
    TRY(path_map_open_root(layer, &layer_fd, error));
    const struct sandbox_job hiding = {.host_workspace = folder, .hide = hidden};
    return changes_make_hide_layer(toolchain_fd, &hiding, layer_fd, error);
}

static enum status check_place(const char *folder, const struct sandbox_job *job,
                               const struct masked_paths *masked, struct error *error)
{
    /* There code could put a link to any folder of the host in its place, or get round `hide`. */
    if (masked_paths_locate(folder, job->workspace) != NULL) {
        return fail(error, STATUS_FORBIDDEN,
                    "it lies in the workspace, where code sees it already; set PATH in `env`");
    }
    return masked_paths_locate(folder, masked->state_folder) == NULL
               ? STATUS_OK
               : fail(error, STATUS_FORBIDDEN, "it lies in the state folder; move it elsewhere");
}

/* Programs know their folder by either name, if the one in the profile leads through a link. */
static enum status expose(const char *folder, const char *layer, const struct sandbox_job *job,
                          const struct masked_paths *masked, struct error *error)
{
    struct file_path real;
    if (realpath(folder, real.text) == NULL) {
        return fail_errno(error, "cannot open it");
    }
    TRY(check_place(folder, job, masked, error));
    TRY(check_place(real.text, job, masked, error));
    TRY(make_whiteouts(real.text, layer, error));
    TRY(rootfs_attach_folder(&(struct sandbox_pair){real.text, real.text}, layer, masked, error));
    struct owner owner;
    TRY(job_paths_choose_owner(job->workspace, &owner, error));
    if (strcmp(folder, real.text) != 0) {
        rootfs_link(folder, real.text, owner);
    }
    return STATUS_OK;
}

enum status toolchains_expose(const struct sandbox_job *job, const struct masked_paths *masked,
                              struct error *error)
{
    AUTO_TOOLCHAINS struct toolchains found = {0};
    TRY(toolchains_find(&job->toolchains, &found, error));
    string_list_sort(&found.folders); /* a folder would cover one within it that came first */
    for (size_t index = 0; index < found.folders.count; index++) {
        const char *folder = found.folders.items[index];
        struct file_path layer;
        TRY(file_path_format(&layer, error, LAYERS "/%zu", index));
        enum status status = expose(folder, layer.text, job, masked, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "cannot show the toolchain %s", folder);
        }
    }
    return STATUS_OK;
}
