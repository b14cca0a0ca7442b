/* One sandbox's cgroups: their limits and their counters. */
#include "sandbox/jail/limits/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "sandbox/confine/procfs.h"

/* The kernel takes no larger number for pids.max. */
#define MOST_PROCESSES 4194304

struct counter {
    const char *file;
    const char *key;
    int64_t unit;
};

/* By duty, then by whether the hierarchy is unified. */
static const struct counter COUNTERS[CGROUP_DUTY_COUNT][2] = {
    [CGROUP_MEMORY] = {{"memory.oom_control", "oom_kill ", 1}, {"memory.events", "oom_kill ", 1}},
    [CGROUP_PROCESSES] = {{"pids.events", "max ", 1}, {"pids.events", "max ", 1}},
    [CGROUP_CPU_TIME] = {{"cpuacct.usage", "", 1000000}, {"cpu.stat", "usage_usec ", 1000}},
};

struct run_name {
    char text[24];
};

static struct run_name run_name(void)
{
    struct run_name name;
    snprintf(name.text, sizeof name.text, "run-%d", getpid());
    return name;
}

static bool has_duty(const struct cgroup_branch *branch, enum cgroup_duty duty)
{
    return (branch->duties & 1U << duty) != 0;
}

/* Swap must not stretch the limit. Its files are missing where swap is not accounted. */
static bool limit_memory(int fd, bool is_unified, int64_t bytes)
{
    if (is_unified) {
        return procfs_write(fd, "memory.max", "%" PRId64, bytes) &&
               (procfs_write(fd, "memory.swap.max", "0") || errno == ENOENT);
    }
    return procfs_write(fd, "memory.limit_in_bytes", "%" PRId64, bytes) &&
           (procfs_write(fd, "memory.memsw.limit_in_bytes", "%" PRId64, bytes) ||
            procfs_write(fd, "memory.swappiness", "0"));
}

static enum status set_limits(int fd, const struct cgroup_branch *branch,
                              const struct sandbox_limits *limits, struct error *error)
{
    if (has_duty(branch, CGROUP_MEMORY) &&
        !limit_memory(fd, branch->is_unified, limits->memory_bytes)) {
        return fail_errno(error, "cannot set the cgroup's memory limit");
    }
    /* The sandbox's own first process does not count against the code. */
    int64_t processes = limits->processes < MOST_PROCESSES ? limits->processes + 1 : MOST_PROCESSES;
    if (has_duty(branch, CGROUP_PROCESSES) &&
        !procfs_write(fd, "pids.max", "%" PRId64, processes)) {
        return fail_errno(error, "cannot set the cgroup's process limit");
    }
    return STATUS_OK;
}

enum status cgroup_create(struct cgroup *cgroup, const struct cgroup_tree *tree,
                          const struct sandbox_limits *limits, struct error *error)
{
    struct run_name name = run_name();
    cgroup->tree = tree;
    while (cgroup->count < tree->count) {
        const struct cgroup_branch *branch = &tree->branches[cgroup->count];
        /* One that an earlier supervisor of the same number left would bring its counters. */
        unlinkat(branch->executor_fd, name.text, AT_REMOVEDIR);
        if (mkdirat(branch->executor_fd, name.text, 0755) != 0) {
            return fail_errno(error, "cannot make a cgroup");
        }
        int fd = openat(branch->executor_fd, name.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        cgroup->fds[cgroup->count++] = fd;
        if (fd < 0) {
            return fail_errno(error, "cannot open a cgroup");
        }
        TRY(set_limits(fd, branch, limits, error));
    }
    return STATUS_OK;
}

void cgroup_remove(struct cgroup *cgroup)
{
    struct run_name name = run_name();
    for (; cgroup->count > 0; cgroup->count--) {
        size_t last = cgroup->count - 1;
        fd_close(&cgroup->fds[last]);
        unlinkat(cgroup->tree->branches[last].executor_fd, name.text, AT_REMOVEDIR);
    }
}

int cgroup_unified_fd(const struct cgroup *cgroup)
{
    for (size_t index = 0; index < cgroup->count; index++) {
        if (cgroup->tree->branches[index].is_unified) {
            return cgroup->fds[index];
        }
    }
    return -1;
}

enum status cgroup_join(const struct cgroup *cgroup, struct error *error)
{
    /* A thread that moves itself through `tasks` skips a global lock that takes milliseconds. */
    for (size_t index = 0; index < cgroup->count; index++) {
        if (!cgroup->tree->branches[index].is_unified &&
            !procfs_write(cgroup->fds[index], "tasks", "0")) {
            return fail_errno(error, "cannot join a cgroup");
        }
    }
    return STATUS_OK;
}

/* The index of the branch with this duty, or `count`. */
static size_t find_duty(const struct cgroup *cgroup, enum cgroup_duty duty)
{
    size_t index = 0;
    while (index < cgroup->count && !has_duty(&cgroup->tree->branches[index], duty)) {
        index++;
    }
    return index;
}

bool cgroup_does(const struct cgroup *cgroup, enum cgroup_duty duty)
{
    return find_duty(cgroup, duty) < cgroup->count;
}

int64_t cgroup_count(const struct cgroup *cgroup, enum cgroup_duty duty)
{
    size_t index = find_duty(cgroup, duty);
    if (index == cgroup->count || COUNTERS[duty][0].file == NULL) {
        return -1;
    }
    const struct counter *counter = &COUNTERS[duty][cgroup->tree->branches[index].is_unified];
    int64_t number = procfs_number(cgroup->fds[index], counter->file, counter->key);
    return number < 0 ? -1 : number / counter->unit;
}
