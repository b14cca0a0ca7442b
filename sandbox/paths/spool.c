#include "sandbox/paths/spool.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/sandbox.h"

enum status spool_make(const char *spool, const char *name, int *folder_fd, struct error *error)
{
    if (spool == NULL) {
        return fail(error, STATUS_INVALID, "the job has no spool to keep %s in", name);
    }
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/%s", spool, name));
    TRY(file_make_folders(path.text, S_IRWXU, error));
    *folder_fd = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *folder_fd < 0 ? fail_errno(error, "cannot open %s", path.text) : STATUS_OK;
}

enum status spool_make_contents(const char *spool, int *folder_fd, int *contents_fd,
                                struct error *error)
{
    TRY(spool_make(spool, SANDBOX_CONTENTS_FOLDER, folder_fd, error));
    *contents_fd = openat(*folder_fd, basename(SANDBOX_CONTENTS),
                          O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return *contents_fd < 0 ? fail_errno(error, "cannot store the changes") : STATUS_OK;
}

enum status spool_sync(int folder_fd, struct error *error)
{
    /* The folder, the spool, the folder of all spools, and the one that holds that. */
    static const char *const LEVELS[] = {".", "..", "../..", "../../.."};
    for (size_t i = 0; i < COUNT_OF(LEVELS); i++) {
        AUTO_CLOSE int fd = openat(folder_fd, LEVELS[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0 || fsync(fd) != 0) {
            return fail_errno(error, "cannot sync the spool");
        }
    }
    return STATUS_OK;
}

void spool_discard(const char *spool, const char *name)
{
    struct file_path path;
    struct error ignored;
    if (spool != NULL && file_path_format(&path, &ignored, "%s/%s", spool, name) == STATUS_OK &&
        file_remove_tree(path.text, &ignored) == STATUS_OK) {
        rmdir(spool);
    }
}
