/*
 * Where a staged run's changes land: in the scratch space, whose size the kernel limits.
 *
 * But before Linux 6.6 a tmpfs cannot hold the attributes without which an overlay fails to remove
 * a folder. There they land on disk, in the job's spool, and are watched as direct writes are.
 */
#pragma once

#include "sandbox/jail/mount/job_paths.h"

struct upper_layer {
    int fd;             /* of `folder`/upper, or -1 */
    const char *folder; /* holds `upper` and `work`, once they are made */
    const char *spool;  /* if they are on disk; else NULL */
};

/* Once the scratch space is mounted. */
bool upper_layer_needs_disk(void);

/* `mode` becomes that of the workspace's top folder. */
MUST_CHECK enum status upper_layer_make(struct upper_layer *upper, const struct job_paths *paths,
                                        mode_t mode, struct error *error);

/* Once no process of the sandbox is left. */
void upper_layer_release(struct upper_layer *upper);
