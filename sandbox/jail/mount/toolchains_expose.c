/* Each toolchain is a read-only overlay, with whiteouts over what may hold a credential. */
#include "sandbox/changes/changes.h"
#include "sandbox/jail/mount/rootfs.h"
#include "sandbox/jail/mount/toolchains.h"

#define LAYERS NAMESPACE_ROOT "/toolchains"
#define NO_RECORDS LAYERS "/no-records"
#define CONDA_RECORDS "conda-meta"
#define NAME_LIMIT 10000

/* Hidden even if they are made later. */
static const char *const CREDENTIALS[] = {
    ".condarc",    ".mambarc",         ".npmrc",    "condarc", "condarc.d", "conf/settings.xml",
    "credentials", "credentials.toml", "etc/npmrc", "npmrc",   "pip.conf",  "pkgs",
};

/* Paths within a toolchain. */
struct private_paths {
    struct string_list hidden;
    struct string_list conda_records;
};

static void private_paths_release(struct private_paths *paths)
{
    string_list_release(&paths->hidden);
    string_list_release(&paths->conda_records);
}

/* For one folder within the toolchain. Names that start with a dot count as credentials too. */
static enum status list_private(int toolchain_fd, const char *folder, struct private_paths *found,
                                struct error *error)
{
    struct file_path path;
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(toolchain_fd, folder, NAME_LIMIT, &names, error));
    for (size_t index = 0; index < names.count + COUNT_OF(CREDENTIALS); index++) {
        bool is_listed = index < names.count;
        const char *name = is_listed ? names.items[index] : CREDENTIALS[index - names.count];
        if (!is_listed || name[0] == '.') {
            TRY(beneath_join(folder, slice_of(name), &path, error));
            TRY(string_list_add(&found->hidden, slice_of(path.text), error));
        }
    }
    struct stat about;
    TRY(beneath_join(folder, slice_of(CONDA_RECORDS), &path, error));
    TRY(beneath_stat(toolchain_fd, path.text, &about, error));
    return string_list_add(S_ISDIR(about.st_mode) ? &found->conda_records : &found->hidden,
                           slice_of(path.text), error);
}

/* For each folder in `parent`. */
static enum status list_private_within(int toolchain_fd, const char *parent,
                                       struct private_paths *found, struct error *error)
{
    struct stat about;
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_stat(toolchain_fd, parent, &about, error));
    TRY(S_ISDIR(about.st_mode) ? beneath_list(toolchain_fd, parent, NAME_LIMIT, &names, error)
                               : STATUS_OK);
    for (size_t index = 0; index < names.count; index++) {
        struct file_path path;
        TRY(beneath_join(parent, slice_of(names.items[index]), &path, error));
        TRY(beneath_stat(toolchain_fd, path.text, &about, error));
        TRY(S_ISDIR(about.st_mode) ? list_private(toolchain_fd, path.text, found, error)
                                   : STATUS_OK);
    }
    return STATUS_OK;
}

/* conda's records name its channels, with their tokens. It knows an environment by one of them. */
static enum status empty_conda_records(const char *folder, const struct string_list *records,
                                       struct error *error)
{
    if (records->count > 0 && access(NO_RECORDS, F_OK) != 0) {
        TRY(file_make_folders(NO_RECORDS, 0755, error));
        TRY(namespace_write(NO_RECORDS "/history", slice_of(""), error));
    }
    for (size_t index = 0; index < records->count; index++) {
        struct file_path target;
        TRY(file_path_format(&target, error, ROOTFS "%s/%s", folder, records->items[index]));
        if (access(target.text, F_OK) == 0) { /* unless a masked path covers it */
            TRY(rootfs_check_no_link(target.text, error));
            TRY(namespace_bind(NO_RECORDS, target.text, NAMESPACE_READ_ONLY, error));
        }
    }
    return STATUS_OK;
}

static enum status attach(const char *folder, const char *layer, const struct masked_paths *masked,
                          struct error *error)
{
    AUTO_CLOSE int toolchain_fd = -1;
    AUTO_CLOSE int layer_fd = -1;
    CLEANUP(private_paths_release) struct private_paths found = {0};
    TRY(path_map_open_root(folder, &toolchain_fd, error));
    TRY(list_private(toolchain_fd, "", &found, error));
    TRY(list_private_within(toolchain_fd, "envs", &found, error));     /* conda's */
    TRY(list_private_within(toolchain_fd, "versions", &found, error)); /* pyenv's */
    TRY(file_make_folders(layer, 0755, error));
    TRY(path_map_open_root(layer, &layer_fd, error));
    const struct sandbox_job hiding = {.host_workspace = folder, .hide = found.hidden};
    TRY(changes_make_hide_layer(toolchain_fd, &hiding, layer_fd, error));
    TRY(rootfs_attach_folder(&(struct sandbox_pair){folder, folder}, layer, masked, error));
    return empty_conda_records(folder, &found.conda_records, error);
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
    TRY(attach(real.text, layer, masked, error));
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
