/* What code sees: a root folder, put together in the scratch file system before a sandbox takes it
 * for its own. */
#pragma once

#include "sandbox/confine/namespace.h"
#include "sandbox/jail/mount/upper_layer.h"

/* In the scratch file system. */
#define ROOTFS NAMESPACE_ROOT "/root"
#define ROOTFS_SCRATCH                                                         \
    NAMESPACE_ROOT "/scratch" /* all that a run can write, direct writes aside \
                               */

/* In the sandbox. */
#define ROOTFS_HOME "/home/sandbox"
#define ROOTFS_OURS "/run/assent"
#define ROOTFS_USER "sandbox" /* the host's name too */

/* The system, the devices and the scratch folders: all that no other job can change. */
MUST_CHECK enum status rootfs_build_system(const struct sandbox_job *job, struct owner owner,
                                           const struct masked_paths *masked, struct error *error);

/* Shows a host path read-only under its own name, but for what must stay masked in it. */
MUST_CHECK enum status rootfs_expose(const char *path, const struct masked_paths *masked,
                                     struct error *error);

/*
 * Attaches the mounts and the workspace, even to a running sandbox. An overlay misreads what
 * changes beneath it, so this comes at the last moment. For a staged job it makes `upper`.
 */
MUST_CHECK enum status rootfs_attach(const struct job_paths *paths, struct upper *upper,
                                     struct error *error);

/*
 * For a sandbox that lasts: takes its overlays away after a call, and attaches fresh ones before
 * the next. What code still holds open of the old ones stays as hidden as it was.
 */
MUST_CHECK enum status rootfs_detach_overlays(const struct job_paths *paths, struct error *error);
MUST_CHECK enum status rootfs_attach_overlays(const struct job_paths *paths, struct error *error);

/* For the file tools: leads a mount that holds something masked to a view with that covered. */
MUST_CHECK enum status rootfs_redirect_mounts(struct job_paths *paths, struct error *error);
