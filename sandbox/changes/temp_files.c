#include "sandbox/changes/temp_files.h"

#include <stdio.h>

#include "base/encoding.h"
#include "sandbox/changes/contents.h"
#include "sandbox/paths/attributes.h"

#define SECOND_NS 1000000000
#define MICROSECOND_NS 1000

#define NAME_HASH_BYTES 12
#define ASIDE ".aside"

struct temp_writer {
    const struct temp_files *files;
    bool syncs_each;
    int64_t time_ns; /* for the next file */
};

/* Goes by all that the entry says, so that no set takes another's leftovers for its own. */
static struct temp_file_name name_of(const struct change *change, const char *prefix,
                                     const char *suffix)
{
    const mode_t modes[] = {change->old.mode, change->new.mode};
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(modes, sizeof modes));
    hasher_add(&hasher, hash_slice(&change->old.hash));
    hasher_add(&hasher, hash_slice(&change->new.hash));
    hasher_add(&hasher, slice_of(change->path));
    char digits[2 * NAME_HASH_BYTES + 1];
    hex_encode(slice_make(hasher_finish(&hasher).bytes, NAME_HASH_BYTES), digits);
    struct temp_file_name name;
    snprintf(name.text, sizeof name.text, "%s%s%s", prefix, digits, suffix);
    return name;
}

struct temp_file_name temp_files_name(const struct change *change)
{
    return name_of(change, "", "");
}

struct temp_file_name temp_files_aside_name(const struct change *change)
{
    return name_of(change, "", ASIDE);
}

static struct temp_file_name stray_name(const struct change *change)
{
    return name_of(change, CHANGES_TEMP_FOLDER "-", "");
}

static int open_nearest_folder(int workspace_fd, const struct change *change)
{
    struct file_path folder;
    struct error ignored;
    return beneath_nearest_folder(workspace_fd, change->path, &folder, &ignored) == STATUS_OK
               ? beneath_open(workspace_fd, folder.text, O_PATH | O_DIRECTORY)
               : -1;
}

void temp_files_remove_stray(int workspace_fd, const struct change *change)
{
    AUTO_CLOSE int folder_fd = open_nearest_folder(workspace_fd, change);
    unlinkat(folder_fd, stray_name(change).text, 0);
}

/*
 * Makes an empty file where it will end up, so that the kernel gives it that folder's group and
 * default ACL, and names it in the temporary folder. On NFS, which has no unnamed files, or over
 * the leftover of an earlier attempt, it gets there by way of a stray name.
 */
static enum status create(const struct temp_files *files, const struct change *change, int *fd,
                          struct error *error)
{
    const struct temp_file_name name = temp_files_name(change);
    const struct temp_file_name stray = stray_name(change);
    AUTO_CLOSE int folder_fd = open_nearest_folder(files->workspace_fd, change);
    if (folder_fd < 0) {
        return fail_errno(error, "cannot create it");
    }
    *fd = openat(folder_fd, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (*fd >= 0 &&
        linkat(AT_FDCWD, beneath_fd_path(*fd).text, files->fd, name.text, AT_SYMLINK_FOLLOW) == 0) {
        return STATUS_OK;
    }
    fd_close(fd);
    *fd = openat(folder_fd, stray.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (*fd < 0 || renameat(folder_fd, stray.text, files->fd, name.text) != 0) {
        error_set_errno(error, "cannot create it");
        unlinkat(folder_fd, stray.text, 0);
        return STATUS_SYSTEM;
    }
    return STATUS_OK;
}

static enum status check_hash(const struct change *change, struct hash hash, struct error *error)
{
    if (!hash_equal(&hash, &change->new.hash)) {
        return fail(error, STATUS_CORRUPT, "what is stored is not what was approved");
    }
    return STATUS_OK;
}

static enum status write_link(const struct temp_files *files, const struct change *change,
                              struct error *error)
{
    AUTO_BUFFER struct buffer target = buffer_make(PATH_MAX);
    TRY(extent_read(contents_of(files->contents_fd, change), &target, error));
    TRY(check_hash(change, hash_of(slice_of(buffer_text(&target))), error));
    const struct temp_file_name name = temp_files_name(change);
    return (unlinkat(files->fd, name.text, 0) == 0 || errno == ENOENT) &&
                   symlinkat(buffer_text(&target), files->fd, name.text) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot create it");
}

static bool is_written(const struct temp_files *files, const struct change *change)
{
    struct change_state state;
    struct stat about;
    struct error ignored;
    return change_state_read(files->fd, temp_files_name(change).text, &state, &about, &ignored) ==
               STATUS_OK &&
           change_state_equal(&state, &change->new);
}

/* `source` is NULL if there is none, or if it is gone. */
static enum status write_file(struct temp_writer *writer, const struct change *change,
                              const struct change *source, struct error *error)
{
    const struct temp_files *files = writer->files;
    AUTO_CLOSE int fd = -1;
    TRY(create(files, change, &fd, error));
    struct hash hash;
    TRY(extent_copy(contents_of(files->contents_fd, change), fd, &hash, error));
    TRY(check_hash(change, hash, error));
    const struct timespec time = {writer->time_ns / SECOND_NS, writer->time_ns % SECOND_NS};
    writer->time_ns += MICROSECOND_NS;
    if (futimens(fd, (struct timespec[]){time, time}) != 0 ||
        (source == NULL && fchmod(fd, change->new.mode &ALLPERMS) != 0)) {
        return fail_errno(error, "cannot finish it");
    }
    if (source != NULL) {
        TRY(attributes_take_over(files->attributes_fd, fd, files->workspace_fd, source->path,
                                 change->new.mode, source != change, error));
    }
    return !writer->syncs_each || fsync(fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync it");
}

static enum status write_entry(struct temp_writer *writer, const struct change *change,
                               bool is_source_done, struct error *error)
{
    if (S_ISLNK(change->new.mode)) {
        return write_link(writer->files, change, error);
    }
    const struct change *source = change->source;
    if (source != NULL && (is_source_done || !S_ISREG(source->checked_mode))) {
        /* An earlier attempt removed it, and so had written this file with its attributes. */
        return is_written(writer->files, change) ? STATUS_OK
                                                 : write_file(writer, change, NULL, error);
    }
    return write_file(writer, change, source, error);
}

static int by_place_stored(const void *left, const void *right)
{
    int64_t first = (*(const struct change *const *)left)->stored_at;
    int64_t second = (*(const struct change *const *)right)->stored_at;
    return (first > second) - (first < second);
}

/* Files get the present time, in the order in which the run wrote them: `make` goes by that. */
static enum status write_in_order(struct temp_writer *writer, const struct change_set *set,
                                  const bool *done, struct error *error)
{
    AUTO_FREE const struct change **order = calloc(set->count + 1, sizeof *order);
    if (order == NULL) {
        return fail_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (!done[i] && change_has_content(&set->items[i].new)) {
            order[count++] = &set->items[i];
        }
    }
    qsort(order, count, sizeof *order, by_place_stored);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    writer->time_ns = now.tv_sec * SECOND_NS + now.tv_nsec;
    for (size_t i = 0; i < count; i++) {
        const struct change *source = order[i]->source;
        enum status status =
            write_entry(writer, order[i], source != NULL && done[source - set->items], error);
        if (status != STATUS_OK) {
            return fail_within(error, status == STATUS_UNAVAILABLE ? STATUS_SYSTEM : status, "%s",
                               order[i]->path);
        }
    }
    return STATUS_OK;
}

enum status temp_files_open(struct temp_files *files, struct error *error)
{
    files->fd = beneath_open(files->workspace_fd, CHANGES_TEMP_FOLDER, BENEATH_FOLDER);
    return files->fd >= 0 || errno == ENOENT
               ? STATUS_OK
               : fail_errno(error, CHANGES_TEMP_FOLDER " is in the way");
}

enum status temp_files_write(struct temp_files *files, const struct change_set *set,
                             const bool *done, struct error *error)
{
    if (files->fd < 0 && mkdirat(files->workspace_fd, CHANGES_TEMP_FOLDER, S_IRWXU) == 0) {
        TRY(temp_files_open(files, error));
    }
    if (files->fd < 0) {
        error_set_errno(error, "cannot write in the workspace");
        return beneath_blame_owner(files->workspace_fd, "", S_IWUSR | S_IXUSR, error);
    }
    struct temp_writer writer = {files, set->count <= TEMP_FILES_SYNCED_SINGLY, 0};
    TRY(write_in_order(&writer, set, done, error));
    if (!writer.syncs_each && syncfs(files->fd) != 0) {
        return fail_errno(error, "cannot sync the workspace");
    }
    return STATUS_OK;
}

enum status temp_files_remove_one(int fd, const char *name, struct error *error)
{
    if (unlinkat(fd, name, 0) == 0 || errno == ENOENT) {
        return STATUS_OK;
    }
    if (errno != EISDIR) {
        return fail_errno(error, "cannot empty " CHANGES_TEMP_FOLDER);
    }
    struct file_path path;
    TRY(file_path_resolve(&path, beneath_fd_path(fd).text, name, error));
    return file_remove_tree(path.text, error);
}

enum status temp_files_remove(const struct temp_files *files, struct error *error)
{
    if (files->fd < 0) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(files->fd, "", SIZE_MAX, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (!slice_ends_with(slice_of(names.items[i]), ASIDE)) {
            TRY(temp_files_remove_one(files->fd, names.items[i], error));
        }
    }
    if (unlinkat(files->workspace_fd, CHANGES_TEMP_FOLDER, AT_REMOVEDIR) != 0 &&
        errno != ENOTEMPTY && errno != ENOENT) {
        return fail_errno(error, "cannot remove " CHANGES_TEMP_FOLDER);
    }
    return STATUS_OK;
}
