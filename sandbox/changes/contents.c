#include "sandbox/changes/contents.h"

#include <endian.h>

#include "sandbox/changes/git.h"

static const char FIRST_LINE[] = "assent contents 1\n";

#define ITSELF "/"
#define GIT_RECORD "//git"

struct record_head {
    uint64_t path_size;
    uint64_t content_size;
};

static enum status write_head(int contents_fd, struct change *change, struct error *error)
{
    const struct record_head head = {htobe64(strlen(change->path)), htobe64(change->new.bytes)};
    TRY(file_write_fd(contents_fd, slice_make(&head, sizeof head), error));
    TRY(file_write_fd(contents_fd, slice_of(change->path), error));
    change->stored_at = lseek(contents_fd, 0, SEEK_CUR);
    return change->stored_at < 0 ? fail_errno(error, "cannot seek") : STATUS_OK;
}

typedef enum status storer(int contents_fd, struct change *change, int from_fd,
                           struct error *error);

static enum status store_extent(int contents_fd, struct change *change, int from_fd,
                                struct error *error)
{
    const struct extent content = contents_of(from_fd, change);
    TRY(write_head(contents_fd, change, error));
    return extent_copy(content, contents_fd, NULL, error);
}

static enum status store_path(int contents_fd, struct change *change, int upper_fd,
                              struct error *error)
{
    TRY(write_head(contents_fd, change, error));
    if (S_ISLNK(change->new.mode)) {
        struct file_path target;
        TRY(beneath_read_link(upper_fd, change->path, &target, error));
        return file_write_fd(contents_fd, slice_of(target.text), error);
    }
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(upper_fd, change->path, &about);
    if (fd < 0) {
        return fail_errno(error, "cannot read it");
    }
    return extent_copy((struct extent){fd, 0, change->new.bytes}, contents_fd, NULL, error);
}

static int by_time_written(const void *left, const void *right)
{
    struct timespec first = (*(struct change *const *)left)->written;
    struct timespec second = (*(struct change *const *)right)->written;
    if (first.tv_sec != second.tv_sec) {
        return first.tv_sec < second.tv_sec ? -1 : 1;
    }
    return (first.tv_nsec > second.tv_nsec) - (first.tv_nsec < second.tv_nsec);
}

static enum status store_all(int contents_fd, struct change_set *set, storer *store, int from_fd,
                             struct error *error)
{
    AUTO_FREE struct change **order = calloc(set->count + 1, sizeof *order);
    if (order == NULL) {
        return fail_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (change_has_content(&set->items[i].new)) {
            order[count++] = &set->items[i];
        }
    }
    qsort(order, count, sizeof *order, by_time_written);
    TRY(file_write_fd(contents_fd, slice_of(FIRST_LINE), error));
    for (size_t i = 0; i < count; i++) {
        if (store(contents_fd, order[i], from_fd, error) != STATUS_OK) {
            return fail_within(error, STATUS_SYSTEM, "cannot store %s", order[i]->path);
        }
    }
    return STATUS_OK;
}

enum status contents_store_layer(int contents_fd, struct change_set *set, int upper_fd,
                                 struct error *error)
{
    return store_all(contents_fd, set, store_path, upper_fd, error);
}

enum status contents_store_from(int contents_fd, struct change_set *set, int from_fd,
                                struct error *error)
{
    return store_all(contents_fd, set, store_extent, from_fd, error);
}

enum status contents_store_one(int contents_fd, struct change *change, struct slice content,
                               struct error *error)
{
    TRY(file_write_fd(contents_fd, slice_of(FIRST_LINE), error));
    TRY(write_head(contents_fd, change, error));
    return file_write_fd(contents_fd, content, error);
}

static enum status store_identity(int contents_fd, const char *name, uint64_t identity,
                                  struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "/%s", name));
    const uint64_t content = htobe64(identity);
    TRY(write_head(contents_fd, &(struct change){.path = path.text, .new.bytes = sizeof content},
                   error));
    return file_write_fd(contents_fd, slice_make(&content, sizeof content), error);
}

enum status contents_store_folders(int contents_fd, const struct change_set *set, int workspace_fd,
                                   struct error *error)
{
    AUTO_STRINGS struct string_list folders = {0};
    TRY(string_list_add(&folders, slice_of(""), error));
    for (size_t i = 0; i < set->count; i++) {
        const struct change *change = &set->items[i];
        uint64_t index = git_index_digest_at(workspace_fd, change->path);
        TRY(index == 0 ? STATUS_OK : store_identity(contents_fd, change->path, index, error));
        struct file_path folder;
        TRY(S_ISDIR(change->old.mode) && S_ISDIR(change->new.mode)
                ? file_path_format(&folder, error, "%s", change->path)
                : beneath_nearest_folder(workspace_fd, change->path, &folder, error));
        const struct change *own = change_set_find(set, folder.text);
        if (own == NULL || S_ISDIR(own->new.mode)) {
            TRY(string_list_add(&folders, slice_of(folder.text), error));
        }
    }
    string_list_sort(&folders);
    for (size_t i = 0; i < folders.count; i++) {
        TRY(store_identity(contents_fd, folders.items[i],
                           beneath_identity(workspace_fd, folders.items[i]), error));
    }
    return store_identity(contents_fd, ITSELF, beneath_identity_of(contents_fd), error);
}

enum status contents_store_git(int contents_fd, int stored_fd, struct error *error)
{
    struct stat about;
    if (fstat(stored_fd, &about) != 0 || lseek(contents_fd, 0, SEEK_END) < 0) {
        return fail_errno(error, "cannot store what goes to git");
    }
    char name[] = GIT_RECORD;
    TRY(write_head(contents_fd, &(struct change){.path = name, .new.bytes = about.st_size}, error));
    return extent_copy((struct extent){stored_fd, 0, about.st_size}, contents_fd, NULL, error);
}

static bool take(struct extent *rest, void *bytes, uint64_t size)
{
    if (size > (uint64_t)rest->length ||
        pread(rest->fd, bytes, size, rest->offset) != (ssize_t)size) {
        return false;
    }
    rest->offset += (int64_t)size;
    rest->length -= (int64_t)size;
    return true;
}

static bool take_identity(struct extent *rest, const char *name, struct change_set *set)
{
    uint64_t content = 0;
    if (!take(rest, &content, sizeof content)) {
        return false;
    }
    if (strcmp(name, ITSELF) == 0) {
        set->is_copy = be64toh(content) != beneath_identity_of(rest->fd);
        return true;
    }
    struct change *change = change_set_find(set, name);
    if (change != NULL && S_ISREG(change->old.mode)) {
        change->old_index = be64toh(content);
        return true;
    }
    AUTO_FREE char *path = strdup(name);
    struct change_folder *added = path == NULL ? NULL : LIST_PUSH(set->folders, set->folder_count);
    if (added != NULL) {
        *added = (struct change_folder){TAKE(path), be64toh(content)};
    }
    return added != NULL;
}

static bool locate_next(struct extent *rest, struct change_set *set)
{
    struct record_head head;
    char path[CHANGES_PATH_LIMIT + 2] = {0};
    if (!take(rest, &head, sizeof head) || be64toh(head.path_size) >= sizeof path ||
        !take(rest, path, be64toh(head.path_size)) ||
        be64toh(head.content_size) > (uint64_t)rest->length) {
        return false;
    }
    int64_t bytes = (int64_t)be64toh(head.content_size);
    if (strcmp(path, GIT_RECORD) == 0) {
        set->git = (struct extent){rest->fd, rest->offset, bytes};
    } else if (path[0] == '/') {
        return take_identity(rest, path + 1, set);
    }
    struct change *change = change_set_find(set, path);
    if (change != NULL) {
        change->stored_at = rest->offset;
        change->new.bytes = bytes;
    }
    rest->offset += bytes;
    rest->length -= bytes;
    return true;
}

enum status contents_locate(int contents_fd, struct change_set *set, struct error *error)
{
    struct stat about;
    if (fstat(contents_fd, &about) != 0) {
        return fail(error, STATUS_CORRUPT, "the stored contents of the changes are missing");
    }
    struct extent rest = {contents_fd, 0, about.st_size};
    char line[sizeof FIRST_LINE] = {0};
    bool whole = take(&rest, line, strlen(FIRST_LINE)) && strcmp(line, FIRST_LINE) == 0;
    while (whole && rest.length > 0) {
        whole = locate_next(&rest, set);
    }
    return whole ? STATUS_OK
                 : fail(error, STATUS_CORRUPT, "the stored contents of the changes are damaged");
}
