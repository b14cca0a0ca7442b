#include "sandbox/changes/git/transaction.h"

#include <poll.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/encoding.h"
#include "base/text.h"
#include "sandbox/changes/git/folders.h"

#define LOCK ".lock"
#define PATH_ENDING ".path" /* of a link beside each temporary file, which names what it locks */
#define WAIT_MS 20
#define MOST_WAITS 250

struct temp_name {
    char text[48];
};

static struct temp_name temp_name_of(const char *path, const char *ending)
{
    char digits[33];
    const struct hash hash = hash_of(slice_of(path));
    hex_encode(slice_upto(hash_slice(&hash), sizeof digits / 2), digits);
    struct temp_name name;
    snprintf(name.text, sizeof name.text, "%s%s", digits, ending);
    return name;
}

/* Git takes an empty rebase-merge for a rebase, and an empty folder blocks a ref of its name. */
static enum status remove_empty_folders(struct git_fds folders, const char *path,
                                        struct error *error)
{
    static const char *const KEPT[] = {"",           "hooks",     "info", "objects/pack",
                                       "refs/heads", "refs/tags", "refs", "logs"};
    const int holder_fd = git_fds_holder(folders, path);
    struct file_path folder;
    for (bool goes_on = slice_copy_into(beneath_folder(path), folder.text, sizeof folder.text);
         goes_on && text_index_of(slice_of(folder.text), KEPT, COUNT_OF(KEPT)) < 0;) {
        const struct file_path whole = folder;
        folder.text[beneath_folder(whole.text).length] = '\0';
        AUTO_CLOSE int parent_fd = beneath_open(holder_fd, folder.text, O_PATH | O_DIRECTORY);
        goes_on = parent_fd < 0 ||
                  unlinkat(parent_fd, beneath_name(whole.text), AT_REMOVEDIR) == 0 ||
                  errno == ENOENT;
        if (!goes_on && errno != ENOTEMPTY && errno != ENOTDIR && errno != EACCES) {
            return fail_errno(error, "cannot remove %s", whole.text);
        }
    }
    return STATUS_OK;
}

static int open_existing_parent(struct git_fds folders, const char *path)
{
    struct file_path folder;
    return slice_copy_into(beneath_folder(path), folder.text, sizeof folder.text)
               ? beneath_open(git_fds_holder(folders, path), folder.text, BENEATH_FOLDER)
               : -1;
}

static enum status unlock(struct git_fds folders, int temp_fd, const char *path,
                          struct error *error)
{
    struct file_path name;
    struct stat ours;
    struct stat found;
    AUTO_CLOSE int parent_fd = open_existing_parent(folders, path);
    TRY(file_path_format(&name, error, "%s" LOCK, beneath_name(path)));
    if (fstatat(temp_fd, temp_name_of(path, "").text, &ours, AT_SYMLINK_NOFOLLOW) == 0 &&
        fstatat(parent_fd, name.text, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
        ours.st_ino == found.st_ino && ours.st_dev == found.st_dev &&
        unlinkat(parent_fd, name.text, 0) != 0) {
        return fail_errno(error, "cannot remove %s" LOCK, path);
    }
    return remove_empty_folders(folders, path, error);
}

static enum status unlock_all(struct git_fds folders, int temp_fd, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(temp_fd, "", SIZE_MAX, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        if (slice_ends_with(slice_of(names.items[i]), PATH_ENDING)) {
            TRY(beneath_read_link(temp_fd, names.items[i], &path, error));
            TRY(unlock(folders, temp_fd, path.text, error));
        }
    }
    for (size_t i = 0; i < names.count; i++) {
        unlinkat(temp_fd, names.items[i], 0);
    }
    return unlinkat(folders.own_fd, GIT_TEMP_FOLDER, AT_REMOVEDIR) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot remove " GIT_TEMP_FOLDER);
}

enum status git_transaction_recover(struct git_fds folders, struct error *error)
{
    AUTO_CLOSE int temp_fd = beneath_open(folders.own_fd, GIT_TEMP_FOLDER, BENEATH_FOLDER);
    if (temp_fd < 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, GIT_TEMP_FOLDER " is in the way");
    }
    return flock(temp_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK
               ? fail(error, STATUS_SYSTEM, "another apply is at work in it")
               : unlock_all(folders, temp_fd, error);
}

enum status git_transaction_begin(struct git_transaction *transaction, struct git_fds folders,
                                  struct error *error)
{
    transaction->folders = folders;
    if (mkdirat(folders.own_fd, GIT_TEMP_FOLDER, S_IRWXU) != 0) {
        error_set_errno(error, "cannot write in it");
        return beneath_blame_owner(folders.own_fd, "", S_IWUSR | S_IXUSR, error);
    }
    transaction->temp_fd = beneath_open(folders.own_fd, GIT_TEMP_FOLDER, BENEATH_FOLDER);
    if (transaction->temp_fd < 0) {
        return fail_errno(error, "cannot write in it");
    }
    flock(transaction->temp_fd, LOCK_EX); /* where that fails, so does the look for it */
    return STATUS_OK;
}

static mode_t folder_mode(const struct git_transaction *transaction)
{
    struct stat about;
    return fstat(transaction->folders.common_fd, &about) == 0 ? about.st_mode & ALLPERMS : 0755;
}

mode_t git_transaction_mode(const struct git_transaction *transaction)
{
    return folder_mode(transaction) & 0664;
}

enum status git_transaction_open_parent(const struct git_transaction *transaction, const char *path,
                                        int *fd, struct error *error)
{
    const mode_t mask = umask(~(folder_mode(transaction) | S_IRWXU) & ACCESSPERMS);
    enum status status = beneath_open_parent(git_fds_holder(transaction->folders, path), path,
                                             BENEATH_MAKE_PARENTS, fd, error);
    umask(mask);
    return status;
}

static enum status take_lock(const struct git_transaction *transaction, const char *path,
                             struct error *error)
{
    struct file_path name;
    TRY(file_path_format(&name, error, "%s" LOCK, beneath_name(path)));
    for (int waits = 0; waits < MOST_WAITS; waits++) {
        AUTO_CLOSE int parent_fd = -1;
        TRY(git_transaction_open_parent(transaction, path, &parent_fd, error));
        if (linkat(transaction->temp_fd, temp_name_of(path, "").text, parent_fd, name.text, 0) ==
            0) {
            return STATUS_OK;
        }
        if (errno != EEXIST && errno != ENOENT) {
            return fail_errno(error, "cannot lock %s", path);
        }
        poll(NULL, 0, WAIT_MS);
    }
    return fail(error, STATUS_SYSTEM,
                "another git holds %s" LOCK ", or has crashed and left it there", path);
}

enum status git_transaction_lock(struct git_transaction *transaction, const char *path,
                                 const char *link_target, struct error *error)
{
    struct git_lock *lock = LIST_PUSH(transaction->locks, transaction->count);
    if (lock == NULL || (lock->path = strdup(path)) == NULL) {
        return fail_memory(error);
    }
    const int temp_fd = transaction->temp_fd;
    const struct temp_name name = temp_name_of(path, "");
    if (symlinkat(path, temp_fd, temp_name_of(path, PATH_ENDING).text) != 0 ||
        (link_target != NULL ? symlinkat(link_target, temp_fd, name.text)
                             : mknodat(temp_fd, name.text, S_IFREG | S_IRUSR | S_IWUSR, 0)) != 0) {
        return fail_errno(error, "cannot lock %s", path);
    }
    AUTO_CLOSE int parent_fd = open_existing_parent(transaction->folders, path);
    lock->is_held = parent_fd >= 0 || errno != ENOTDIR;
    return lock->is_held ? take_lock(transaction, path, error) : STATUS_OK;
}

enum status git_transaction_open(const struct git_transaction *transaction, struct git_lock *lock,
                                 mode_t mode, int *fd, struct error *error)
{
    lock->fate = GIT_REPLACE;
    *fd = beneath_open(transaction->temp_fd, temp_name_of(lock->path, "").text, O_WRONLY);
    return *fd >= 0 && fchmod(*fd, mode & ACCESSPERMS) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write %s", lock->path);
}

enum status git_transaction_commit(const struct git_transaction *transaction,
                                   const struct git_lock *lock, struct error *error)
{
    const char *path = lock->path;
    const char *name = beneath_name(path);
    TRY(lock->is_held || lock->fate != GIT_REPLACE ? STATUS_OK
                                                   : take_lock(transaction, path, error));
    AUTO_CLOSE int parent_fd = open_existing_parent(transaction->folders, path);
    if (lock->fate == GIT_REMOVE) {
        if (parent_fd >= 0 &&
            ((unlinkat(parent_fd, name, 0) != 0 && errno != ENOENT && errno != EISDIR) ||
             fsync(parent_fd) != 0)) {
            return fail_errno(error, "cannot remove %s", path);
        }
        TRY(unlock(transaction->folders, transaction->temp_fd, path, error));
    } else if (lock->fate == GIT_REPLACE) {
        struct file_path locked;
        TRY(file_path_format(&locked, error, "%s" LOCK, name));
        unlinkat(parent_fd, name, AT_REMOVEDIR);
        if (renameat(parent_fd, locked.text, parent_fd, name) != 0 || fsync(parent_fd) != 0) {
            return fail_errno(error, "cannot put %s in place", path);
        }
    }
    return STATUS_OK;
}

enum status git_transaction_end(struct git_transaction *transaction, struct error *error)
{
    enum status status = transaction->temp_fd < 0
                             ? STATUS_OK
                             : unlock_all(transaction->folders, transaction->temp_fd, error);
    fd_close(&transaction->temp_fd);
    for (size_t i = 0; i < transaction->count; i++) {
        free(transaction->locks[i].path);
    }
    free(transaction->locks);
    *transaction = GIT_NO_TRANSACTION;
    return status;
}
