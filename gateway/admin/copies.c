#include "gateway/admin/copies.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

DEFINE_CLEANUP(cleanup_folder, DIR, closedir)

void copies_release(struct copies *copies)
{
    for (size_t at = copies->made.count; at-- > 0;) {
        remove(copies->made.items[at]);
    }
    string_list_release(&copies->made);
    string_list_release(&copies->kept);
}

void copies_commit(struct copies *copies)
{
    string_list_release(&copies->made);
}

static bool is_taken(const char *path)
{
    struct stat about;
    return lstat(path, &about) == 0;
}

enum status copies_make_folder(struct copies *copies, const char *path, struct error *error)
{
    if (is_taken(path)) {
        return STATUS_OK;
    }
    TRY(copies_make_parent(copies, path, error));
    TRY(string_list_add(&copies->made, slice_of(path), error));
    return file_make_folders(path, 0700, error);
}

enum status copies_make_parent(struct copies *copies, const char *path, struct error *error)
{
    struct file_path copy;
    TRY(file_path_format(&copy, error, "%s", path));
    const char *parent = dirname(copy.text);
    return strcmp(parent, path) == 0 ? STATUS_OK : copies_make_folder(copies, parent, error);
}

static enum status copy_file(struct copies *copies, const char *from, const char *to, mode_t mode,
                             struct error *error)
{
    if (is_taken(to)) {
        return string_list_add(&copies->kept, slice_of(to), error);
    }
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0) {
        /* One that has gone meanwhile was erased. */
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot read %s", from);
    }
    TRY(copies_make_parent(copies, to, error));
    /* Not named after the file, whose name may be as long as a name can be. */
    struct file_path draft;
    TRY(file_path_format(&draft, error, "%.*s/.copy-XXXXXX", (int)(strrchr(to, '/') - to), to));
    AUTO_CLOSE int copy = mkostemp(draft.text, O_CLOEXEC);
    if (copy < 0) {
        return fail_errno(error, "cannot write %s", to);
    }
    ssize_t count = 1;
    while (count > 0) {
        count = sendfile(copy, source, NULL, 64 * MIB);
    }
    /* Unlike rename(), link() never replaces what is there. */
    enum status status =
        count == 0 && fchmod(copy, (mode & S_IRWXU) | S_IRUSR) == 0 && link(draft.text, to) == 0
            ? string_list_add(&copies->made, slice_of(to), error)
            : fail_errno(error, "cannot write %s", to);
    unlink(draft.text);
    return status;
}

enum status copies_add(struct copies *copies, const char *from, const char *to, const char *name,
                       struct error *error)
{
    AUTO_FREE struct file_path *source = malloc(sizeof *source);
    AUTO_FREE struct file_path *target = malloc(sizeof *target);
    if (source == NULL || target == NULL) {
        return fail_memory(error);
    }
    TRY(file_path_resolve(source, from, name, error));
    TRY(file_path_resolve(target, to, name, error));
    struct stat about;
    if (stat(source->text, &about) != 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot read %s", source->text);
    }
    if (S_ISREG(about.st_mode)) {
        return copy_file(copies, source->text, target->text, about.st_mode, error);
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(S_ISDIR(about.st_mode) ? copies_list(source->text, &names, error) : STATUS_OK);
    for (size_t at = 0; at < names.count; at++) {
        TRY(copies_add(copies, source->text, target->text, names.items[at], error));
    }
    return STATUS_OK;
}

enum status copies_list(const char *folder, struct string_list *names, struct error *error)
{
    CLEANUP(cleanup_folder) DIR *listing = opendir(folder);
    if (listing == NULL) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot read %s", folder);
    }
    for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            TRY(string_list_add(names, slice_of(entry->d_name), error));
        }
    }
    return STATUS_OK;
}

enum status copies_sync(const char *folder, struct error *error)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && syncfs(fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync %s", folder);
}
