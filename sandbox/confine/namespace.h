/*
 * A supervisor's own mount namespace. It has a tmpfs at NAMESPACE_ROOT, where a sandbox's folders
 * are put together while the host's can still be reached. Nothing here shows on the host.
 */
#pragma once

#include "base/file.h"
#include "sandbox/confine/owner.h"

/* Every host has it, no workspace lies in it, and cgroups are opened before it is covered. */
#define NAMESPACE_ROOT "/sys"

/*
 * Does nothing the second time. An ordinary user gets the right to mount from a user namespace
 * with the same ids. What is mounted in the rootfs later also appears in a running sandbox.
 */
MUST_CHECK enum status namespace_enter(struct error *error);

/* Gives a new user namespace exactly one user and one group, each with its number on the host. */
MUST_CHECK enum status namespace_map_owner(pid_t pid, struct owner owner, struct error *error);

enum namespace_access {
    NAMESPACE_READ_ONLY,
    NAMESPACE_WRITABLE,
    NAMESPACE_DEVICE,
};

/* Shows a file or folder, and the mounts within it, at `target`, which is made if missing. */
MUST_CHECK enum status namespace_bind(const char *source, const char *target,
                                      enum namespace_access access, struct error *error);

/* For root: shows a folder, writable, with root's files as `owner`'s and the other way round. */
MUST_CHECK enum status namespace_bind_as(const char *source, const char *target, struct owner owner,
                                         struct error *error);

/* Covers a folder, if it is there, with an empty one. */
MUST_CHECK enum status namespace_mask(const char *target, struct error *error);

struct namespace_overlay {
    const char *folder;    /* the host's */
    const char *whiteouts; /* a layer over it, or NULL */
    const char *writes;    /* holds the folders `upper` and `work`; NULL: read-only */
};

MUST_CHECK enum status namespace_overlay(const struct namespace_overlay *overlay,
                                         const char *target, struct error *error);

/* Takes a mount away, from a running sandbox too. */
MUST_CHECK enum status namespace_detach(const char *target, struct error *error);

/* Makes a folder that belongs to `owner`. */
MUST_CHECK enum status namespace_make_folder(const char *path, mode_t mode, struct owner owner,
                                             struct error *error);

/* Makes a new file that all may read. */
MUST_CHECK enum status namespace_write(const char *path, struct slice contents,
                                       struct error *error);
