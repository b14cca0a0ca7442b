#include "sandbox/git/write.h"

#include <stdio.h>

#include "sandbox/git/refs.h"

static enum status blame(enum status status)
{
    const bool is_in_the_way = beneath_is_absent(errno) || errno == EISDIR || errno == EEXIST;
    return status == STATUS_SYSTEM && is_in_the_way ? STATUS_CONFLICT : status;
}

enum status git_make_parent(int folder_fd, const char *path, int *parent_fd, struct error *error)
{
    return blame(beneath_open_parent(folder_fd, path, BENEATH_MAKE_PARENTS, parent_fd, error));
}

enum status git_write_file(int folder_fd, const char *path, struct slice contents,
                           struct error *error)
{
    /* Git passes over a name that ends so, should a crash leave it. */
    static const char temporary[] = "assent-new.lock";
    AUTO_CLOSE int parent = -1;
    TRY(git_make_parent(folder_fd, path, &parent, error));
    unlinkat(parent, temporary, 0);
    AUTO_CLOSE int fd = openat(parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0) {
        return blame(fail_errno(error, "cannot write %s", path));
    }
    TRY(file_write_fd(fd, contents, error));
    unlinkat(parent, beneath_name(path), AT_REMOVEDIR); /* git leaves empty folders of refs */
    return renameat(parent, temporary, parent, beneath_name(path)) == 0
               ? STATUS_OK
               : blame(fail_errno(error, "cannot write %s", path));
}

static enum status unpack(int git_fd, const char *name, struct error *error)
{
    AUTO_BUFFER struct buffer kept = buffer_make(GIT_REF_LIST_LIMIT);
    bool is_found = false;
    TRY(git_packed_refs_without(git_fd, &(struct string_list){(char **)&name, 1}, &kept, &is_found,
                                error));
    return is_found ? git_write_file(git_fd, GIT_PACKED_REFS, buffer_slice(&kept), error)
                    : STATUS_OK;
}

/* Its folders go too once they are empty, since a later ref may have the name of one. */
static enum status remove_loose(int git_fd, const char *name, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s", name));
    for (int flags = 0; strchr(path.text, '/') != NULL; flags = AT_REMOVEDIR) {
        const char *last = beneath_name(path.text);
        path.text[beneath_folder(path.text).length] = '\0';
        AUTO_CLOSE int parent = beneath_open(git_fd, path.text, O_PATH | O_DIRECTORY);
        if (parent < 0 || unlinkat(parent, last, flags) != 0) {
            return flags != 0 || beneath_is_absent(errno) || errno == EISDIR
                       ? STATUS_OK
                       : fail_errno(error, "cannot remove %s", name);
        }
    }
    return STATUS_OK;
}

enum status git_write_ref(int git_fd, const char *name, const char *value, struct error *error)
{
    if (strcmp(name, GIT_HEAD) != 0 && !git_is_ref_name(name)) {
        return fail(error, STATUS_INVALID, "%s is not the name of a ref", name);
    }
    if (value == NULL) {
        TRY(unpack(git_fd, name, error));
        return remove_loose(git_fd, name, error);
    }
    struct file_path line;
    TRY(file_path_format(&line, error, "%s%s\n",
                         slice_starts_with(slice_of(value), "refs/") ? "ref: " : "", value));
    return git_write_file(git_fd, name, slice_of(line.text), error);
}
