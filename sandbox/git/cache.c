#include "sandbox/git/cache.h"

#include <sys/file.h>
#include <time.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "sandbox/git/refs.h"

#define UNUSED_DAYS 7

/* Written last. */
#define DIGEST "digest"

/* There once a run outside a draft has used it, which leaves no link to tell by. */
#define FOR_RUNS "for-runs"

static enum status path_of(const struct git_cache_request *request, struct file_path *path,
                           struct error *error)
{
    const uint64_t numbers[] = {beneath_identity_of(request->repository->common_fd),
                                request->owner.uid, request->owner.gid};
    const char *const names[] = {request->job->host_workspace, request->repository->folder};
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(numbers, sizeof numbers));
    for (size_t i = 0; i < COUNT_OF(names) + request->hidden->paths.count; i++) {
        const char *name =
            i < COUNT_OF(names) ? names[i] : request->hidden->paths.items[i - COUNT_OF(names)];
        hasher_add(&hasher, slice_make(name, strlen(name) + 1));
    }
    const struct hash hash = hasher_finish(&hasher);
    char digits[2 * HASH_SIZE + 1];
    hex_encode(hash_slice(&hash), digits);
    return file_path_format(path, error, "%s/" GIT_CACHE_FOLDER "/%.32s", request->state_folder,
                            digits);
}

/* Root may run `assent doctor` on another user's state folder, who must be able to go on here. */
static enum status make_top(const char *state_folder, struct error *error)
{
    struct file_path top;
    struct stat about;
    TRY(file_path_resolve(&top, state_folder, GIT_CACHE_FOLDER, error));
    if (mkdir(top.text, S_IRWXU) != 0) {
        return errno == EEXIST ? STATUS_OK : fail_errno(error, "cannot make %s", top.text);
    }
    return geteuid() != 0 || (stat(state_folder, &about) == 0 &&
                              lchown(top.text, about.st_uid, about.st_gid) == 0)
               ? STATUS_OK
               : fail_errno(error, "cannot make %s", top.text);
}

/* Its time of change tells when it was last used. */
static enum status lock(const char *path, struct owner owner, int *fd, struct error *error)
{
    for (struct stat about = {0}; about.st_nlink == 0;) {
        fd_close(fd); /* it was removed while we waited */
        TRY(file_make_folders(path, S_IRWXU, error));
        *fd = open(path, BENEATH_FOLDER | O_NOFOLLOW | O_CLOEXEC);
        if (*fd < 0 || TEMP_FAILURE_RETRY(flock(*fd, LOCK_EX)) != 0 || fstat(*fd, &about) != 0) {
            return fail_errno(error, "cannot open the copy of git's objects");
        }
    }
    return fchown(*fd, owner.uid, owner.gid) == 0 && futimens(*fd, NULL) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot open the copy of git's objects");
}

static bool has_linked_pack(int cache_fd)
{
    struct error ignored;
    AUTO_STRINGS struct string_list names = {0};
    AUTO_CLOSE int packs_fd = beneath_open(cache_fd, GIT_CACHE_PACKS, BENEATH_FOLDER);
    if (packs_fd < 0 || beneath_list(packs_fd, "", SIZE_MAX, &names, &ignored) != STATUS_OK) {
        return false;
    }
    for (size_t i = 0; i < names.count; i++) {
        struct stat about;
        if (fstatat(packs_fd, names.items[i], &about, AT_SYMLINK_NOFOLLOW) == 0 &&
            about.st_nlink > 1) {
            return true;
        }
    }
    return false;
}

static bool is_unused(int cache_fd)
{
    struct stat about;
    return fstat(cache_fd, &about) == 0 &&
           ((time(NULL) - about.st_mtime) * SECOND_MS > UNUSED_DAYS * DAY_MS ||
            (faccessat(cache_fd, FOR_RUNS, F_OK, 0) != 0 && !has_linked_pack(cache_fd)));
}

/* What fails here is tried again the next time. */
void git_cache_remove_unused(const char *state_folder)
{
    struct error ignored;
    struct file_path all;
    AUTO_STRINGS struct string_list names = {0};
    if (file_path_resolve(&all, state_folder, GIT_CACHE_FOLDER, &ignored) != STATUS_OK ||
        file_list_folder(all.text, &names, &ignored) != STATUS_OK) {
        return;
    }
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        if (file_path_resolve(&path, all.text, names.items[i], &ignored) != STATUS_OK) {
            continue;
        }
        AUTO_CLOSE int fd = open(path.text, BENEATH_FOLDER | O_NOFOLLOW | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && is_unused(fd)) {
            unlinkat(fd, DIGEST, 0);
            unlinkat(fd, GIT_CACHE_TIPS, 0);
            if (file_remove_tree(path.text, &ignored) != STATUS_OK) {
                return;
            }
        }
    }
}

/* A filling that is cut short leaves these, and on a full disk they would keep it full. */
static void remove_temporary_files(int cache_fd)
{
    struct error ignored;
    AUTO_STRINGS struct string_list names = {0};
    AUTO_CLOSE int packs_fd = beneath_open(cache_fd, GIT_CACHE_PACKS, BENEATH_FOLDER);
    if (packs_fd < 0 || beneath_list(packs_fd, "", SIZE_MAX, &names, &ignored) != STATUS_OK) {
        return;
    }
    for (size_t i = 0; i < names.count; i++) {
        if (!slice_starts_with(slice_of(names.items[i]), "pack-")) {
            unlinkat(packs_fd, names.items[i], 0);
        }
    }
}

/* `git gc` changes the folder of packs, and may have purged something. */
static struct hash_text digest_of(const struct git_cache_request *request)
{
    struct stat packs = {0};
    fstatat(request->repository->common_fd, "objects/pack", &packs, AT_SYMLINK_NOFOLLOW);
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, hash_slice(&request->digest));
    hasher_add(&hasher, slice_make(&packs.st_mtim, sizeof packs.st_mtim));
    const struct hash digest = hasher_finish(&hasher);
    return hash_format(&digest);
}

enum status git_cache_open(const struct git_cache_request *request, int *cache_fd,
                           struct error *error)
{
    struct file_path path;
    TRY(path_of(request, &path, error));
    TRY(make_top(request->state_folder, error));
    TRY(lock(path.text, request->owner, cache_fd, error));
    if (!request->is_for_draft && mknodat(*cache_fd, FOR_RUNS, S_IFREG | 0644, 0) != 0 &&
        errno != EEXIST) {
        return fail_errno(error, "cannot change the copy of git's objects");
    }
    AUTO_BUFFER struct buffer last = buffer_make(KIB);
    TRY(git_read_file(*cache_fd, DIGEST, &last, error));
    const struct hash_text present = digest_of(request);
    if (slice_is(buffer_slice(&last), present.text)) {
        return STATUS_OK;
    }
    if ((unlinkat(*cache_fd, DIGEST, 0) != 0 && errno != ENOENT) || fsync(*cache_fd) != 0) {
        return fail_errno(error, "cannot change the copy of git's objects");
    }
    git_cache_remove_unused(request->state_folder);
    remove_temporary_files(*cache_fd);
    enum status status = git_cache_fill(request, *cache_fd, error);
    if (status != STATUS_OK) {
        remove_temporary_files(*cache_fd);
        return status;
    }
    struct file_path digest;
    TRY(file_path_resolve(&digest, path.text, DIGEST, error));
    return file_create(digest.text, slice_of(present.text), 0644, error);
}
