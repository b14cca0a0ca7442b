#include "sandbox/changes/temp_files.h"

#include <stdio.h>

#include "sandbox/changes/contents.h"

#define SECOND_NS 1000000000
#define MICROSECOND_NS 1000

struct temp_writer {
    int temp_files_fd;
    int contents_fd;
    bool syncs_each;
    int64_t time_ns; /* for the next file */
};

struct temp_file_name temp_files_name(size_t index)
{
    struct temp_file_name name;
    snprintf(name.text, sizeof name.text, "%zu", index);
    return name;
}

static enum status check_hash(const struct change *change, struct hash hash, struct error *error)
{
    if (!hash_equal(&hash, &change->new.hash)) {
        return fail(error, STATUS_CORRUPT, "what is stored is not what was approved");
    }
    return STATUS_OK;
}

static enum status write_link(const struct temp_writer *writer, const struct change *change,
                              const char *name, struct error *error)
{
    AUTO_BUFFER struct buffer target = buffer_make(PATH_MAX);
    TRY(extent_read(contents_of(writer->contents_fd, change), &target, error));
    TRY(check_hash(change, hash_of(slice_of(buffer_text(&target))), error));
    if (symlinkat(buffer_text(&target), writer->temp_files_fd, name) != 0) {
        return fail_errno(error, "cannot make the link");
    }
    return STATUS_OK;
}

static enum status write_file(struct temp_writer *writer, const struct change *change,
                              const char *name, struct error *error)
{
    AUTO_CLOSE int fd =
        openat(writer->temp_files_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd < 0) {
        return fail_errno(error, "cannot create it");
    }
    struct hash hash;
    TRY(extent_copy(contents_of(writer->contents_fd, change), fd, &hash, error));
    TRY(check_hash(change, hash, error));
    const struct timespec time = {writer->time_ns / SECOND_NS, writer->time_ns % SECOND_NS};
    writer->time_ns += MICROSECOND_NS;
    if (fchmod(fd, change->new.mode &ALLPERMS) != 0 ||
        futimens(fd, (struct timespec[]){time, time}) != 0 ||
        (writer->syncs_each && fsync(fd) != 0)) {
        return fail_errno(error, "cannot finish it");
    }
    return STATUS_OK;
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
        struct temp_file_name name = temp_files_name((size_t)(order[i] - set->items));
        enum status status = S_ISLNK(order[i]->new.mode)
                                 ? write_link(writer, order[i], name.text, error)
                                 : write_file(writer, order[i], name.text, error);
        if (status != STATUS_OK) {
            return fail_within(error, STATUS_SYSTEM, "%s", order[i]->path);
        }
    }
    return STATUS_OK;
}

enum status temp_files_write(int workspace_fd, int contents_fd, struct change_set *set,
                             const bool *done, int *temp_files_fd, struct error *error)
{
    TRY(contents_locate(contents_fd, set, error));
    if (mkdirat(workspace_fd, CHANGES_TEMP_FOLDER, S_IRWXU) == 0) {
        *temp_files_fd = beneath_open(workspace_fd, CHANGES_TEMP_FOLDER, BENEATH_FOLDER);
    }
    if (*temp_files_fd < 0) {
        error_set_errno(error, "cannot write in the workspace");
        return beneath_blame_owner(workspace_fd, "", S_IWUSR | S_IXUSR, error);
    }
    struct temp_writer writer = {*temp_files_fd, contents_fd,
                                 set->count <= TEMP_FILES_SYNCED_SINGLY, 0};
    TRY(write_in_order(&writer, set, done, error));
    if (!writer.syncs_each && syncfs(*temp_files_fd) != 0) {
        return fail_errno(error, "cannot sync the workspace");
    }
    return STATUS_OK;
}

enum status temp_files_remove(int workspace_fd, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(workspace_fd, CHANGES_TEMP_FOLDER, &about, error));
    if (about.st_mode == 0) {
        return STATUS_OK;
    }
    AUTO_CLOSE int temp_files_fd = beneath_open(workspace_fd, CHANGES_TEMP_FOLDER, BENEATH_FOLDER);
    if (temp_files_fd < 0) {
        return fail_errno(error, CHANGES_TEMP_FOLDER " is in the way");
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(temp_files_fd, "", CHANGES_COUNT_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (unlinkat(temp_files_fd, names.items[i], 0) != 0) {
            return fail_errno(error, "cannot empty " CHANGES_TEMP_FOLDER);
        }
    }
    if (unlinkat(workspace_fd, CHANGES_TEMP_FOLDER, AT_REMOVEDIR) != 0) {
        return fail_errno(error, "cannot remove " CHANGES_TEMP_FOLDER);
    }
    return STATUS_OK;
}
