/*
 * Cgroups, of version 1 or 2 or both, always beneath the one that the gateway was started in:
 *
 *   assent-RANDOM/      an executor's, locked for as long as it lives
 *     run-PID/          a sandbox's, named after its supervisor
 *   assent.gateway/     version 2 only, where a cgroup that limits its children holds no process
 */
#pragma once

#include "sandbox/sandbox.h"

enum cgroup_duty {
    CGROUP_MEMORY,
    CGROUP_PROCESSES,
    CGROUP_CPU_TIME,
    CGROUP_CPU_SHARE, /* a run with many busy processes gets no more of the CPU than one with few */
    CGROUP_DUTY_COUNT,
};

/* Our place in one mounted hierarchy. */
struct cgroup_branch {
    int own_fd;
    int executor_fd;
    unsigned duties; /* bits, 1 << enum cgroup_duty; no two branches share one */
    bool is_unified;
};

struct cgroup_tree {
    char name[32];
    struct cgroup_branch branches[CGROUP_DUTY_COUNT];
    size_t count;
};

/* Claims what the host allows, which may be nothing, and removes what dead executors left. */
void cgroup_tree_open(struct cgroup_tree *tree);

/* Removes the cgroups of supervisors that have died. */
void cgroup_tree_sweep(const struct cgroup_tree *tree);

void cgroup_tree_close(struct cgroup_tree *tree);

/* One sandbox's cgroup in each branch. All zeros is none. */
struct cgroup {
    const struct cgroup_tree *tree;
    int fds[CGROUP_DUTY_COUNT];
    size_t count;
};

MUST_CHECK enum status cgroup_create(struct cgroup *cgroup, const struct cgroup_tree *tree,
                                     const struct sandbox_limits *limits, struct error *error);
void cgroup_remove(struct cgroup *cgroup);

/* The version 2 cgroup, to clone into; or -1. */
int cgroup_unified_fd(const struct cgroup *cgroup);

/* Moves the caller, which has one thread, into the version 1 cgroups. */
MUST_CHECK enum status cgroup_join(const struct cgroup *cgroup, struct error *error);

bool cgroup_does(const struct cgroup *cgroup, enum cgroup_duty duty);

/* Processes killed for memory, forks refused, or milliseconds of CPU; -1 if that is not counted. */
int64_t cgroup_count(const struct cgroup *cgroup, enum cgroup_duty duty);
