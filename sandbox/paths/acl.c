#include "sandbox/paths/acl.h"

#include <endian.h>
#include <errno.h>
#include <linux/posix_acl.h>
#include <sys/xattr.h>

#define GROUP_SHIFT 3
#define USER_SHIFT 6
#define HEADER_SIZE sizeof(struct posix_acl_xattr_header)
#define ENTRY_SIZE sizeof(struct posix_acl_xattr_entry)

static const char *const ATTRIBUTES[] = {
    [ACL_OF_ACCESS] = "system.posix_acl_access",
    [ACL_BY_DEFAULT] = "system.posix_acl_default",
};

enum status acl_read_fd(int fd, enum acl_kind kind, struct acl *acl, struct error *error)
{
    acl->count = 0;
    ssize_t size =
        getxattr(beneath_fd_path(fd).text, ATTRIBUTES[kind], &acl->stored, sizeof acl->stored);
    if (size < 0 && errno == ERANGE) {
        return fail(error, STATUS_TOO_LARGE, "its ACL has more than %d entries", ACL_ENTRY_LIMIT);
    }
    if (size < 0) {
        return errno == ENODATA || errno == ENOTSUP ? STATUS_OK
                                                    : fail_errno(error, "cannot read its ACL");
    }
    acl->count = (size_t)size / ENTRY_SIZE; /* the header is shorter than an entry */
    return STATUS_OK;
}

enum status acl_read(int folder_fd, const char *path, enum acl_kind kind, struct acl *acl,
                     struct error *error)
{
    acl->count = 0;
    AUTO_CLOSE int fd = beneath_open(folder_fd, path, O_PATH);
    if (fd < 0) {
        return beneath_is_absent(errno) ? STATUS_OK : fail_errno(error, "%s", path);
    }
    enum status status = acl_read_fd(fd, kind, acl, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", path);
}

enum status acl_write(int fd, enum acl_kind kind, const struct acl *acl, struct error *error)
{
    const struct fd_path path = beneath_fd_path(fd);
    bool is_written = acl->count == 0 ? removexattr(path.text, ATTRIBUTES[kind]) == 0 ||
                                            errno == ENODATA || errno == ENOTSUP
                                      : setxattr(path.text, ATTRIBUTES[kind], &acl->stored,
                                                 HEADER_SIZE + acl->count * ENTRY_SIZE, 0) == 0;
    return is_written ? STATUS_OK : fail_errno(error, "cannot keep its ACL");
}

enum status acl_read_inherited(int folder_fd, const char *path, struct acl *acl,
                               struct error *error)
{
    struct file_path folder;
    TRY(beneath_nearest_folder(folder_fd, path, &folder, error));
    return acl_read(folder_fd, folder.text, ACL_BY_DEFAULT, acl, error);
}

static mode_t rights_of(const struct acl *acl, unsigned tag, mode_t otherwise)
{
    for (size_t i = 0; i < acl->count; i++) {
        if (le16toh(acl->stored.entries[i].e_tag) == tag) {
            return le16toh(acl->stored.entries[i].e_perm);
        }
    }
    return otherwise;
}

/* With a mask, the group bits of a mode are the mask. */
static mode_t group_class_of(const struct acl *acl)
{
    return rights_of(acl, ACL_MASK, rights_of(acl, ACL_GROUP_OBJ, 0));
}

mode_t acl_mode_of_new(const struct acl *inherited, mode_t asked)
{
    if (inherited->count == 0) {
        return asked & ~(mode_t)(S_IWGRP | S_IWOTH);
    }
    return asked & (rights_of(inherited, ACL_USER_OBJ, 0) << USER_SHIFT |
                    group_class_of(inherited) << GROUP_SHIFT | rights_of(inherited, ACL_OTHER, 0));
}

bool acl_has_mask(const struct acl *acl)
{
    return rights_of(acl, ACL_MASK, ALLPERMS) != ALLPERMS;
}

mode_t acl_group_bits(const struct acl *acl)
{
    return rights_of(acl, ACL_GROUP_OBJ, 0) << GROUP_SHIFT;
}

bool acl_same_but_for_mode(const struct acl *left, const struct acl *right)
{
    bool is_same = left->count == right->count;
    for (size_t i = 0; is_same && i < left->count; i++) {
        const struct posix_acl_xattr_entry *one = &left->stored.entries[i];
        const struct posix_acl_xattr_entry *other = &right->stored.entries[i];
        bool is_in_mode = (le16toh(one->e_tag) & (ACL_USER_OBJ | ACL_MASK | ACL_OTHER)) != 0;
        is_same = one->e_tag == other->e_tag && one->e_id == other->e_id &&
                  (is_in_mode || one->e_perm == other->e_perm);
    }
    return is_same;
}

void acl_reduce(struct acl *acl)
{
    const mode_t kept[][2] = {
        {ACL_USER_OBJ, rights_of(acl, ACL_USER_OBJ, 0)},
        {ACL_GROUP_OBJ, group_class_of(acl)},
        {ACL_OTHER, rights_of(acl, ACL_OTHER, 0)},
    };
    acl->count = acl->count == 0 ? 0 : COUNT_OF(kept);
    for (size_t i = 0; i < acl->count; i++) {
        acl->stored.entries[i] = (struct posix_acl_xattr_entry){htole16((uint16_t)kept[i][0]),
                                                                htole16((uint16_t)kept[i][1]),
                                                                (uint32_t)ACL_UNDEFINED_ID};
    }
}

bool acl_names_unmapped(const struct acl *acl)
{
    for (size_t i = 0; i < acl->count; i++) {
        const struct posix_acl_xattr_entry *entry = &acl->stored.entries[i];
        if ((le16toh(entry->e_tag) & (ACL_USER | ACL_GROUP)) != 0 &&
            entry->e_id == (uint32_t)ACL_UNDEFINED_ID) {
            return true;
        }
    }
    return false;
}

enum status acl_lend_default(int workspace_fd, int layer_fd, const char *path, struct error *error)
{
    struct acl acl;
    TRY(acl_read(workspace_fd, path, ACL_BY_DEFAULT, &acl, error));
    acl_reduce(&acl);
    AUTO_CLOSE int fd = beneath_open(layer_fd, path, O_PATH);
    return acl_write(fd, ACL_BY_DEFAULT, &acl, error);
}
