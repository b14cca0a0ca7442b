#include "sandbox/paths/attributes.h"

#include <errno.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "sandbox/ipc/wire.h"
#include "sandbox/paths/acl.h"

#define GROUP_SHIFT 3

/* The parent copies the ACL. The others vouch for the old content, or give it privileges. */
static const char *const NOT_COPIED[] = {
    "system.posix_acl_access",
    "security.capability",
    "security.ima",
    "security.evm",
};

/* Comes with the new file and, unless only a mode is to be set, the old one. */
struct attributes_request {
    mode_t mode;
    bool may_keep_owner; /* the file is only moved, or the child could have written it in place */
};

struct attributes_reply {
    enum status status;
    struct error error;
};

static enum status set_mode(int fd, mode_t mode, struct error *error)
{
    return chmod(beneath_fd_path(fd).text, mode & ALLPERMS) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot set its mode");
}

static enum status keep_group(int fd, gid_t group, mode_t mode, const struct acl *acl,
                              struct error *error)
{
    bool matters = acl->count > 0 || (mode & S_IRWXG) >> GROUP_SHIFT != (mode & S_IRWXO);
    if (fchown(fd, (uid_t)-1, group) == 0 || !matters) {
        return STATUS_OK;
    }
    return fail(error, STATUS_FORBIDDEN,
                "it would lose its group %u, which the gateway's user is not in. An operator can "
                "run `assent doctor` for the fix",
                group);
}

/* Content becomes another user's only where a move or a write in place would have done the same. */
static enum status keep_owner(int fd, const struct stat *old,
                              const struct attributes_request *request, struct error *error)
{
    bool is_fair = request->may_keep_owner && ((old->st_mode ^ request->mode) & ACCESSPERMS) == 0;
    if ((is_fair && fchown(fd, old->st_uid, (gid_t)-1) == 0) || old->st_uid == 0) {
        return STATUS_OK; /* root loses no access with a file */
    }
    return fail(error, STATUS_FORBIDDEN,
                "it has another owner than the workspace, user %u, who would lose it. An operator "
                "can run `assent doctor` for the fix",
                old->st_uid);
}

static enum status fulfil(const struct attributes_request *request, int fd, int old_fd,
                          struct error *error)
{
    if (old_fd < 0) {
        return set_mode(fd, request->mode, error);
    }
    struct stat old;
    struct stat new;
    struct acl acl;
    if (fstat(old_fd, &old) != 0 || fstat(fd, &new) != 0) {
        return fail_errno(error, "cannot tell its owner");
    }
    TRY(acl_read_fd(old_fd, ACL_OF_ACCESS, &acl, error));
    if (old.st_gid != new.st_gid) {
        TRY(keep_group(fd, old.st_gid, request->mode, &acl, error));
    }
    TRY(acl_write(fd, ACL_OF_ACCESS, &acl, error));
    TRY(set_mode(fd, request->mode, error));
    return old.st_uid == new.st_uid ? STATUS_OK : keep_owner(fd, &old, request, error);
}

void attributes_serve(int socket_fd)
{
    for (;;) {
        struct attributes_request request;
        struct attributes_reply reply = {0};
        struct error ignored;
        AUTO_WIRE_FDS struct wire_fds fds = WIRE_NO_FDS;
        if (wire_receive_packet(socket_fd, &request, sizeof request, &fds, &ignored) != STATUS_OK) {
            return;
        }
        reply.status = fulfil(&request, fds.items[0], fds.items[1], &reply.error);
        if (wire_send_packet(socket_fd, slice_make(&reply, sizeof reply), WIRE_NO_FDS, &ignored) !=
            STATUS_OK) {
            return;
        }
    }
}

static enum status ask(int socket_fd, const struct attributes_request *request,
                       struct wire_fds files, struct error *error)
{
    struct attributes_reply reply;
    AUTO_WIRE_FDS struct wire_fds none = WIRE_NO_FDS;
    TRY(wire_send_packet(socket_fd, slice_make(request, sizeof *request), files, error));
    TRY(wire_receive_packet(socket_fd, &reply, sizeof reply, &none, error));
    return reply.status == STATUS_OK ? STATUS_OK
                                     : fail(error, reply.status, "%s", reply.error.message);
}

/* A label that the new file has already may be one that we have no right to set. */
static bool copy_attribute(const char *from, int fd, const char *name, char *value, char *present)
{
    ssize_t size = getxattr(from, name, value, XATTR_SIZE_MAX);
    return size >= 0 && ((fgetxattr(fd, name, present, XATTR_SIZE_MAX) == size &&
                          memcmp(value, present, (size_t)size) == 0) ||
                         fsetxattr(fd, name, value, (size_t)size, 0) == 0);
}

static enum status copy_attributes(int old_fd, int fd, struct error *error)
{
    const struct fd_path from = beneath_fd_path(old_fd);
    AUTO_FREE char *names = malloc(XATTR_LIST_MAX + 2 * XATTR_SIZE_MAX);
    if (names == NULL) {
        return fail_memory(error);
    }
    char *value = names + XATTR_LIST_MAX;
    ssize_t size = listxattr(from.text, names, XATTR_LIST_MAX);
    if (size < 0 && errno != ENOTSUP) {
        return fail_errno(error, "cannot list its attributes");
    }
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        const char *name = names + at;
        if (text_index_of(slice_of(name), NOT_COPIED, COUNT_OF(NOT_COPIED)) < 0 &&
            !copy_attribute(from.text, fd, name, value, value + XATTR_SIZE_MAX)) {
            error_set_errno(error, "cannot keep its attribute %s", name);
            return errno == EPERM || errno == EACCES ? STATUS_FORBIDDEN : STATUS_SYSTEM;
        }
    }
    return STATUS_OK;
}

enum status attributes_take_over(int socket_fd, int fd, int folder_fd, const char *path,
                                 mode_t mode, bool is_moved, struct error *error)
{
    struct stat about;
    AUTO_CLOSE int old_fd = beneath_open(folder_fd, path, O_PATH);
    if (old_fd < 0 || fstat(old_fd, &about) != 0 || !S_ISREG(about.st_mode)) {
        return fail(error, STATUS_CONFLICT, "%s has just been moved or deleted", path);
    }
    TRY(copy_attributes(old_fd, fd, error));
    const struct attributes_request request = {
        .mode = mode,
        .may_keep_owner = is_moved || faccessat(old_fd, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) == 0,
    };
    return ask(socket_fd, &request, (struct wire_fds){{fd, old_fd}}, error);
}

enum status attributes_set_folder_mode(int socket_fd, int fd, mode_t mode, struct error *error)
{
    /* Only the folder's owner gets past this. */
    struct stat about;
    if (fchmod(fd, mode & ALLPERMS) != 0 || fstat(fd, &about) != 0) {
        return fail_errno(error, "cannot set its mode");
    }
    return about.st_mode == mode ? STATUS_OK
                                 : ask(socket_fd, &(struct attributes_request){.mode = mode},
                                       (struct wire_fds){{fd, -1}}, error);
}
