/* The root folder that code sees. It is put together in NAMESPACE_ROOT, before a sandbox starts. */
#pragma once

#include "sandbox/confine/namespace.h"
#include "sandbox/jail/mount/upper_layer.h"

/* As the supervisor sees them. ROOTFS_SCRATCH holds all that a run writes, direct writes aside. */
#define ROOTFS NAMESPACE_ROOT "/root"
#define ROOTFS_SCRATCH NAMESPACE_ROOT "/scratch"

/* In the sandbox. */
#define ROOTFS_HOME "/home/sandbox"
#define ROOTFS_OURS "/run/assent"
#define ROOTFS_USER "sandbox" /* the host's name too */

/* A draft's folders on the host, which stand in for scratch space. Its code has written to them. */
struct rootfs_lasting {
    const char *tmp;
    const char *home;
};

/* The system, the devices and the scratch folders: all that no other job can change. */
MUST_CHECK enum status rootfs_build_system(const struct sandbox_job *job, struct owner owner,
                                           const struct masked_paths *masked,
                                           const struct rootfs_lasting *lasting,
                                           struct error *error);

/*
 * For a path beneath ROOTFS that is to be made or mounted on. A link on the way, ours such as /bin
 * or one that code left in a draft's /tmp, would lead the supervisor on to the host.
 */
MUST_CHECK enum status rootfs_check_no_link(const char *target, struct error *error);

/* Shows a host path read-only under its own name, with the masked paths in it covered. */
MUST_CHECK enum status rootfs_expose(const char *path, const struct masked_paths *masked,
                                     struct error *error);

/* Shows a host folder read-only, beneath the layer `whiteouts` unless that is NULL. */
MUST_CHECK enum status rootfs_attach_folder(const struct sandbox_pair *mount, const char *whiteouts,
                                            const struct masked_paths *masked, struct error *error);

/* Gives `target` a second name, unless something else is at that path or in the way of it. */
void rootfs_link(const char *path, const char *target, struct owner owner);

/*
 * Attaches the mounts and the workspace, even to a running sandbox. An overlay misreads what
 * changes beneath it, so this comes at the last moment. For a staged job it makes `upper`.
 */
MUST_CHECK enum status rootfs_attach(struct job_paths *paths, struct upper_layer *upper,
                                     struct error *error);

/* Once a run with an upper layer has ended: opens the tree that it found, and the one it left. */
MUST_CHECK enum status rootfs_open_trees(const struct job_paths *paths, int *before_fd,
                                         int *after_fd, struct error *error);

/*
 * For a persistent sandbox: takes its overlays away after a call, and attaches fresh ones before
 * the next. What code still holds open of the old ones stays as hidden as it was.
 */
MUST_CHECK enum status rootfs_detach_overlays(const struct job_paths *paths, struct error *error);
MUST_CHECK enum status rootfs_attach_overlays(struct job_paths *paths, struct error *error);

/* For the file tools: replaces a mount that holds a masked path with one that covers it. */
MUST_CHECK enum status rootfs_redirect_mounts(struct job_paths *paths, struct error *error);
