/* Git's part of the rootfs: the views of the workspace's repositories, and git's settings. */
#pragma once

#include "sandbox/git/view.h"
#include "sandbox/jail/mount/rootfs.h"

/* As the supervisor sees it. */
#define ROOTFS_GIT_OBJECTS ROOTFS GIT_VIEW_OBJECTS

/*
 * In the sandbox: where the views are if the workspace itself is written directly. Each `.git` file
 * is then covered by one that leads here.
 */
#define ROOTFS_GIT_FOLDERS ROOTFS_OURS "/git-folders"

/* Makes the views of `paths->git` in the empty folder `layer`, and shows their objects. */
MUST_CHECK enum status rootfs_make_git_views(struct job_paths *paths, const char *layer,
                                             struct error *error);

/* Once the workspace is bound: makes its `.git` files lead to ROOTFS_GIT_FOLDERS. */
MUST_CHECK enum status rootfs_redirect_git(const struct job_paths *paths, struct error *error);

/* Writes /etc/gitconfig. */
MUST_CHECK enum status rootfs_configure_git(const struct sandbox_job *job, struct error *error);
