/*
 * POSIX ACLs, as the kernel gives them. In a user namespace, all users and groups that it does not
 * map read as one and the same id, and an ACL that has that id cannot be set.
 */
#pragma once

#include <linux/posix_acl_xattr.h>

#include "sandbox/paths/beneath.h"

#define ACL_ENTRY_LIMIT 1024

enum acl_kind {
    ACL_OF_ACCESS,
    ACL_BY_DEFAULT, /* what a folder passes on */
};

struct acl {
    size_t count; /* 0: there is none */
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[ACL_ENTRY_LIMIT];
    } stored;
};

/* A descriptor may be O_PATH. What is absent, or is a link, has no ACL. */
MUST_CHECK enum status acl_read(int folder_fd, const char *path, enum acl_kind kind,
                                struct acl *acl, struct error *error);
MUST_CHECK enum status acl_read_fd(int fd, enum acl_kind kind, struct acl *acl,
                                   struct error *error);

/* An empty one takes away what is there. */
MUST_CHECK enum status acl_write(int fd, enum acl_kind kind, const struct acl *acl,
                                 struct error *error);

/* The default ACL of the nearest folder above the path that exists. */
MUST_CHECK enum status acl_read_inherited(int folder_fd, const char *path, struct acl *acl,
                                          struct error *error);

/* The permission bits of what is made with these under this default ACL, or else umask 022. */
mode_t acl_mode_of_new(const struct acl *inherited, mode_t asked);

/* Then the group bits of a mode are the most that anybody named may get, and not the group's own.
 */
bool acl_has_mask(const struct acl *acl);

/* The rights of the owning group, as the group bits of a mode. */
mode_t acl_group_bits(const struct acl *acl);

/* Whether they differ in nothing but what a mode shows, and a chmod sets. */
bool acl_same_but_for_mode(const struct acl *left, const struct acl *right);

/* Leaves a default ACL that names nobody, and gives new files the same modes. */
void acl_reduce(struct acl *acl);

/* Whether it names a user or group that this process's user namespace does not map. */
bool acl_names_unmapped(const struct acl *acl);

/* Makes a folder of a layer give new files the modes that the workspace's folder would. */
MUST_CHECK enum status acl_lend_default(int workspace_fd, int layer_fd, const char *path,
                                        struct error *error);
