#include "sandbox/changes/changes.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "sandbox/paths/acl.h"
#include "sandbox/paths/path_map.h"

/* A merged folder takes its mode from the topmost layer, so each copy must have the real one. */
static enum status copy_modes(int workspace_fd, int layer_fd, const struct string_list *folders,
                              struct error *error)
{
    for (size_t i = folders->count; i-- > 0;) {
        const char *path = folders->items[i];
        struct stat about;
        TRY(beneath_stat(workspace_fd, path, &about, error));
        TRY(acl_lend_default(workspace_fd, layer_fd, path, error));
        const struct timespec times[] = {about.st_atim, about.st_mtim};
        if (utimensat(layer_fd, path, times, 0) != 0 ||
            fchmodat(layer_fd, path, about.st_mode & ALLPERMS, 0) != 0) {
            return fail_errno(error, "cannot hide what is in %s", path);
        }
    }
    return STATUS_OK;
}

/*
 * Mirrors the folders on the way to `path`, and puts a whiteout at its end. If one of them is
 * missing, the whiteout goes there, so that nothing shows up even if it is made during the run.
 */
static enum status white_out(int workspace_fd, int layer_fd, const char *path,
                             struct string_list *folders, struct error *error)
{
    struct file_path part;
    TRY(file_path_format(&part, error, "%s", path));
    for (char *slash = strchr(part.text, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat about;
        TRY(beneath_stat(workspace_fd, part.text, &about, error));
        if (about.st_mode == 0) {
            break;
        }
        if (!S_ISDIR(about.st_mode)) {
            return STATUS_OK; /* if it is a link, where it leads is a hidden path of its own */
        }
        if (mkdirat(layer_fd, part.text, S_IRWXU) != 0 && errno != EEXIST) {
            return fail_errno(error, "cannot hide %s", path);
        }
        TRY(string_list_include(folders, slice_of(part.text), error));
        *slash = '/';
    }
    if (mknodat(layer_fd, part.text, S_IFCHR, makedev(0, 0)) != 0 && errno != EEXIST) {
        return fail_errno(error, "cannot hide %s", path);
    }
    return STATUS_OK;
}

enum status changes_make_hide_layer(int workspace_fd, const struct sandbox_job *job, int layer_fd,
                                    struct error *error)
{
    AUTO_HIDDEN struct hidden hidden = {0};
    AUTO_STRINGS struct string_list folders = {0};
    TRY(hidden_find(workspace_fd, job, &hidden, error));
    for (size_t i = 0; i < hidden.paths.count; i++) {
        /* The paths are sorted, so a hidden folder comes before anything hidden inside it. */
        const struct hidden earlier = {.paths = {hidden.paths.items, i}};
        if (!hidden_covers(&earlier, hidden.paths.items[i])) {
            TRY(white_out(workspace_fd, layer_fd, hidden.paths.items[i], &folders, error));
        }
    }
    return copy_modes(workspace_fd, layer_fd, &folders, error);
}
