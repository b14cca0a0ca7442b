/*
 * Where a staged run's changes land: in the scratch space, whose size the kernel limits.
 *
 * But before Linux 6.6 a tmpfs cannot hold the attributes without which an overlay fails to remove
 * a folder. There they land on disk, in the job's spool, and are watched as direct writes are.
 * So they do where an ordinary user's workspace has an ACL that names somebody else: that user's
 * tmpfs cannot hold one, and the file could not be changed.
 */
#pragma once

#include "sandbox/changes/baseline.h"
#include "sandbox/jail/mount/job_paths.h"

struct upper_layer {
    int fd;             /* of `folder`/upper, or -1 */
    const char *folder; /* holds `upper` and `work`, once they are made */
    const char *spool;  /* if they are on disk; else NULL */
    bool meets_foreign_acl;
};

/* Once the scratch space is mounted. */
bool upper_layer_needs_disk(void);

/* Whether the workspace, or one of these paths in it, has an ACL that the scratch space cannot
 * hold. */
bool upper_layer_finds_foreign_acl(const struct job_paths *paths, const struct string_list *within);

/* `mode` becomes that of the workspace's top folder. */
MUST_CHECK enum status upper_layer_make(struct upper_layer *upper, const struct job_paths *paths,
                                        mode_t mode, struct error *error);

/* If a run's last words tell of a file that the kernel would not copy to the layer, says why. */
void upper_layer_explain(const struct upper_layer *upper, const struct job_paths *paths,
                         struct baseline *baseline, struct slice last_words, struct error *cause);

/* Once no process of the sandbox is left. */
void upper_layer_release(struct upper_layer *upper);
