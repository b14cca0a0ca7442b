#include "sandbox/draft/tree/shared.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/log.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/confine/run_as.h"
#include "sandbox/git/cache.h"

#define KEY_DIGITS 32
#define UNFINISHED "unfinished"

enum status shared_lock_folder(const char *path, int how, int *fd, struct error *error)
{
    AUTO_CLOSE int opened = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0) {
        error_set_errno(error, "cannot open %s", path);
        return errno == ENOENT ? STATUS_NOT_FOUND : STATUS_SYSTEM;
    }
    struct stat about;
    if (TEMP_FAILURE_RETRY(flock(opened, how)) != 0 || fstat(opened, &about) != 0) {
        return errno == EWOULDBLOCK ? fail(error, STATUS_CONFLICT, "%s is in use", path)
                                    : fail_errno(error, "cannot lock %s", path);
    }
    struct stat present;
    if (stat(path, &present) != 0 || present.st_ino != about.st_ino) {
        return fail(error, STATUS_NOT_FOUND, "%s has just been removed", path);
    }
    *fd = fd_take(&opened);
    return STATUS_OK;
}

static enum status make_locked_folder(const char *path, int *fd, struct error *error)
{
    enum status status = STATUS_NOT_FOUND;
    while (status == STATUS_NOT_FOUND) {
        TRY(file_make_folders(path, S_IRWXU, error));
        status = shared_lock_folder(path, LOCK_EX, fd, error);
    }
    return status;
}

void shared_release(struct shared *shared)
{
    fd_close(&shared->fd);
    fd_close(&shared->files_fd);
    stamps_release(&shared->stamps);
}

static enum status open_newest(struct shared *shared, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(file_list_folder(shared->path.text, &names, error));
    const char *newest = NULL;
    for (size_t i = 0; i < names.count; i++) {
        uint64_t number = 0;
        if (slice_to_unsigned(slice_of(names.items[i]), INT64_MAX, &number) &&
            number > shared->newest) {
            shared->newest = number;
            newest = names.items[i];
        }
    }
    if (newest == NULL) {
        return STATUS_OK;
    }
    AUTO_CLOSE int fd = beneath_open(shared->fd, newest, BENEATH_FOLDER);
    fd_close(&shared->files_fd);
    shared->files_fd = fd < 0 ? -1 : beneath_open(fd, SHARED_FILES, BENEATH_FOLDER);
    return shared->files_fd < 0 ? fail_errno(error, "cannot open the copy of the workspace")
                                : stamps_read(fd, &shared->stamps, error);
}

enum status shared_open(struct shared *shared, const char *state_folder, const char *workspace,
                        struct owner owner, const struct string_list *passed_over,
                        struct error *error)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(&owner, sizeof owner));
    hasher_add(&hasher, slice_make(workspace, strlen(workspace) + 1));
    for (size_t i = 0; i < passed_over->count; i++) {
        hasher_add(&hasher, slice_make(passed_over->items[i], strlen(passed_over->items[i]) + 1));
    }
    const struct hash key = hasher_finish(&hasher);
    const struct hash_text text = hash_format(&key);
    TRY(file_path_format(&shared->path, error, "%s/" SHARED_FOLDER "/%.*s", state_folder,
                         KEY_DIGITS, strchr(text.text, ':') + 1));
    shared->owner = owner;
    TRY(make_locked_folder(shared->path.text, &shared->fd, error));
    return open_newest(shared, error);
}

struct renewal {
    struct copy copy;
    int stamps_fd;
};

static enum status copy_as_owner(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    const struct renewal *renewal = context;
    return copy_whole(&renewal->copy, renewal->stamps_fd, error);
}

static enum status fill(const struct shared *shared, struct copy copy, const char *folder,
                        struct error *error)
{
    struct file_path files;
    TRY(file_path_format(&files, error, "%s/" SHARED_FILES, folder));
    TRY(file_make_folders(folder, S_IRWXU, error));
    TRY(namespace_make_folder(files.text, S_IRWXU, shared->owner, error));
    AUTO_CLOSE int files_fd = open(files.text, BENEATH_FOLDER | O_CLOEXEC);
    AUTO_CLOSE int stamps_fd =
        openat(shared->fd, UNFINISHED "/" STAMPS_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (files_fd < 0 || stamps_fd < 0) {
        return fail_errno(error, "cannot start a copy");
    }
    copy.earlier_fd = shared->files_fd;
    copy.earlier_stamps = &shared->stamps;
    copy.target_fd = files_fd;
    const int kept_fds[] = {copy.workspace_fd, copy.earlier_fd, files_fd, stamps_fd};
    const struct run_as_task task = {
        .owner = shared->owner,
        .function = copy_as_owner,
        .context = &(struct renewal){copy, stamps_fd},
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
    };
    AUTO_JSON json_t *answer = NULL;
    TRY(run_as(&task, &answer, error));
    return syncfs(files_fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync the copy");
}

enum status shared_renew(struct shared *shared, struct copy copy, struct error *error)
{
    struct file_path folder;
    struct file_path name;
    TRY(file_path_format(&folder, error, "%s/" UNFINISHED, shared->path.text));
    TRY(file_path_format(&name, error, "%ju", (uintmax_t)shared->newest + 1));
    TRY(file_remove_tree(folder.text, error));
    TRY(fill(shared, copy, folder.text, error));
    if (renameat(shared->fd, UNFINISHED, shared->fd, name.text) != 0) {
        return fail_errno(error, "cannot keep the copy");
    }
    return open_newest(shared, error);
}

enum status shared_lend(const struct shared *shared, int draft_fd, struct error *error)
{
    /* Relative, so that the state folder can be moved. */
    struct file_path target;
    TRY(file_path_format(&target, error, "../../" SHARED_FOLDER "/%s/%ju",
                         beneath_name(shared->path.text), (uintmax_t)shared->newest));
    return symlinkat(target.text, draft_fd, SHARED_LINK) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot link the draft to its copy");
}

/* Adds the NUMBER of each copy of the key that a draft uses. */
static enum status find_used(const char *drafts_folder, const char *key, struct string_list *used,
                             struct error *error)
{
    AUTO_STRINGS struct string_list drafts = {0};
    TRY(file_list_folder(drafts_folder, &drafts, error));
    for (size_t i = 0; i < drafts.count; i++) {
        struct file_path link;
        struct file_path target = {0};
        TRY(file_path_format(&link, error, "%s/%s/" SHARED_LINK, drafts_folder, drafts.items[i]));
        if (readlink(link.text, target.text, sizeof target.text - 1) < 0 &&
            !beneath_is_absent(errno)) {
            return fail_errno(error, "cannot read %s", link.text);
        }
        if (strstr(target.text, key) != NULL) {
            TRY(string_list_add(used, slice_of(beneath_name(target.text)), error));
        }
    }
    return STATUS_OK;
}

static enum status collect(const char *folder, const char *drafts_folder, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    AUTO_STRINGS struct string_list used = {0};
    AUTO_STRINGS struct string_list names = {0};
    struct file_path unfinished;
    if (shared_lock_folder(folder, LOCK_EX | LOCK_NB, &fd, error) != STATUS_OK) {
        return STATUS_OK; /* its holder collects when it is done */
    }
    TRY(find_used(drafts_folder, beneath_name(folder), &used, error));
    TRY(file_path_format(&unfinished, error, "%s/" UNFINISHED, folder));
    TRY(file_remove_tree(unfinished.text, error));
    TRY(file_list_folder(folder, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        uint64_t number = 0;
        struct slice name = slice_of(names.items[i]);
        if (!slice_to_unsigned(name, INT64_MAX, &number) || string_list_has(&used, name)) {
            continue;
        }
        /* It loses its number first, so that a crash leaves no half of a copy to be used. */
        if (renameat(fd, names.items[i], fd, UNFINISHED) != 0 || fsync(fd) != 0) {
            return fail_errno(error, "cannot remove a copy");
        }
        TRY(file_remove_tree(unfinished.text, error));
    }
    return used.count == 0 ? file_remove_tree(folder, error) : STATUS_OK;
}

void shared_collect(const char *state_folder, const char *drafts_folder)
{
    git_cache_remove_unused(state_folder);

    /* What fails now is tried again whenever a draft is made or removed. */
    struct error error;
    struct file_path top;
    AUTO_STRINGS struct string_list keys = {0};
    if (file_path_format(&top, &error, "%s/" SHARED_FOLDER, state_folder) != STATUS_OK ||
        file_list_folder(top.text, &keys, &error) != STATUS_OK) {
        return;
    }
    for (size_t i = 0; i < keys.count; i++) {
        struct file_path folder;
        if (file_path_resolve(&folder, top.text, keys.items[i], &error) == STATUS_OK &&
            collect(folder.text, drafts_folder, &error) != STATUS_OK) {
            log_warning("cannot remove an unused copy of a workspace: %s", error.message);
        }
    }
}
