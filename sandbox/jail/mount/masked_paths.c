#include "sandbox/jail/mount/masked_paths.h"

#include <sys/stat.h>

#include "sandbox/confine/namespace.h"

struct masked_paths masked_paths_of(const struct sandbox_job *job, const char *state_folder)
{
    return (struct masked_paths){state_folder, job->hide.count > 0 ? job->workspace : NULL};
}

const char *masked_paths_locate(const char *inner, const char *outer)
{
    struct stat wanted;
    struct file_path ancestor;
    if (inner == NULL || outer == NULL || stat(outer, &wanted) != 0 || !S_ISDIR(wanted.st_mode) ||
        !slice_copy_into(slice_of(inner), ancestor.text, sizeof ancestor.text)) {
        return NULL;
    }
    for (char *end = strchr(ancestor.text, '\0'); end != NULL; end = strrchr(ancestor.text, '/')) {
        struct stat about;
        *end = '\0';
        if (stat(end == ancestor.text ? "/" : ancestor.text, &about) == 0 &&
            about.st_dev == wanted.st_dev && about.st_ino == wanted.st_ino) {
            const char *rest = inner + (end - ancestor.text);
            return rest + strspn(rest, "/");
        }
    }
    return NULL;
}

bool masked_paths_within(const struct masked_paths *masked, const char *folder)
{
    return masked_paths_locate(masked->state_folder, folder) != NULL ||
           masked_paths_locate(masked->workspace, folder) != NULL;
}

static enum status cover(const char *secret, const char *description, const char *folder,
                         const char *target, struct error *error)
{
    const char *within = masked_paths_locate(secret, folder);
    if (within == NULL) {
        return STATUS_OK;
    }
    if (within[0] == '\0') {
        return fail(error, STATUS_FORBIDDEN, "%s is %s", folder, description);
    }
    struct file_path covered;
    TRY(file_path_format(&covered, error, "%s/%s", target, within));
    return namespace_mask(covered.text, error);
}

enum status masked_paths_cover(const struct masked_paths *masked, const char *folder,
                               const char *target, struct error *error)
{
    TRY(cover(masked->state_folder, "the state folder, which no code may see", folder, target,
              error));
    return cover(masked->workspace, "the workspace, and would show what `hide` covers", folder,
                 target, error);
}
