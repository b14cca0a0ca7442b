/* Finding the cgroups that we are in, and keeping a branch of our own beneath them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/jail/limits/cgroup.h"

#define GATEWAY_LEAF "assent.gateway"
#define TABLE_LIMIT (16 * MIB)
#define BUSY_ATTEMPTS 100
#define BUSY_PAUSE_MICROSECONDS 10000

static const struct {
    const char *legacy;
    const char *unified; /* NULL: every version 2 cgroup does it */
} CONTROLLERS[CGROUP_DUTY_COUNT] = {
    [CGROUP_MEMORY] = {"memory", "memory"},
    [CGROUP_PROCESSES] = {"pids", "pids"},
    [CGROUP_CPU_TIME] = {"cpuacct", NULL},
    [CGROUP_CPU_SHARE] = {"cpu", "cpu"},
};

static bool has_word(struct slice list, char separator, const char *word)
{
    while (list.length > 0) {
        struct slice item;
        slice_cut(&list, separator, &item);
        if (slice_is(slice_trim(item), word)) {
            return true;
        }
    }
    return false;
}

static struct slice word_at(struct slice line, size_t position)
{
    struct slice word = slice_of("");
    for (size_t index = 0; index <= position; index++) {
        slice_cut(&line, ' ', &word);
    }
    return word;
}

/* Whether a line of mountinfo is the hierarchy with these controllers; none means version 2. */
static bool mounts_hierarchy(struct slice line, struct slice controllers)
{
    const char *dash = memmem(line.data, line.length, " - ", 3);
    struct slice about = slice_from(line, dash == NULL ? line.length : (size_t)(dash - line.data));
    if (controllers.length == 0) {
        return slice_is(word_at(about, 2), "cgroup2");
    }
    char first[64];
    struct slice head;
    slice_cut(&controllers, ',', &head);
    return slice_is(word_at(about, 2), "cgroup") && slice_copy_into(head, first, sizeof first) &&
           has_word(word_at(about, 4), ',', first);
}

/* A container may have mounted only the part of the hierarchy from its own cgroup down. */
static int open_cgroup(struct slice mountinfo, struct slice controllers, const char *cgroup)
{
    while (mountinfo.length > 0) {
        struct slice line;
        slice_cut(&mountinfo, '\n', &line);
        struct file_path top;
        struct file_path path;
        struct error ignored;
        if (mounts_hierarchy(line, controllers) &&
            slice_copy_into(word_at(line, 3), top.text, sizeof top.text) &&
            file_path_within(cgroup, top.text) && strstr(cgroup, "/..") == NULL &&
            file_path_format(&path, &ignored, "%.*s/%s", SLICE_PRINT(word_at(line, 4)),
                             cgroup + strlen(top.text)) == STATUS_OK) {
            return open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        }
    }
    return -1;
}

/* The processes of a sandbox whose executor was just killed take a moment to go. */
static void remove_when_empty(int parent_fd, const char *name)
{
    for (int attempt = 0; attempt < BUSY_ATTEMPTS; attempt++) {
        if (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno != EBUSY) {
            return;
        }
        usleep(BUSY_PAUSE_MICROSECONDS);
    }
}

static void remove_executor_cgroup(int own_fd, const char *name, DIR *listing)
{
    for (struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        if (slice_starts_with(slice_of(entry->d_name), "run-")) {
            remove_when_empty(dirfd(listing), entry->d_name);
        }
    }
    unlinkat(own_fd, name, AT_REMOVEDIR);
}

static bool is_executor_name(const char *name)
{
    struct slice digits = slice_from(slice_of(name), strlen("assent-"));
    return slice_starts_with(slice_of(name), "assent-") && digits.length == 16 &&
           strspn(digits.data, "0123456789abcdef") == digits.length;
}

/* Other gateways may live in the same cgroup. Theirs are locked. */
static void remove_abandoned(int own_fd)
{
    AUTO_LISTING DIR *listing = procfs_list(own_fd, ".");
    for (struct dirent *entry = NULL; listing != NULL && (entry = readdir(listing)) != NULL;) {
        AUTO_LISTING DIR *other =
            is_executor_name(entry->d_name) ? procfs_list(own_fd, entry->d_name) : NULL;
        if (other != NULL && flock(dirfd(other), LOCK_EX | LOCK_NB) == 0) {
            remove_executor_cgroup(own_fd, entry->d_name, other);
        }
    }
}

/* Another executor's sweep may take the new cgroup for abandoned, until it is locked. */
static int make_locked(int own_fd, const char *name)
{
    for (int attempt = 0; attempt < 3 && mkdirat(own_fd, name, 0755) == 0; attempt++) {
        AUTO_CLOSE int fd = openat(own_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX) == 0 && faccessat(own_fd, name, F_OK, 0) == 0) {
            return fd_take(&fd);
        }
    }
    return -1;
}

/* Moves the gateway and the executor one level down, unless somebody else lives here too. */
static bool vacate(int own_fd)
{
    struct procfs_text members;
    procfs_read(own_fd, "cgroup.procs", &members);
    for (char *next = members.text; *next != '\0'; next += strspn(next, "\n")) {
        long pid = strtol(next, &next, 10);
        if (pid <= 0 || (pid != getpid() && pid != getppid())) {
            return false;
        }
    }
    return (mkdirat(own_fd, GATEWAY_LEAF, 0755) == 0 || errno == EEXIST) &&
           procfs_write(own_fd, GATEWAY_LEAF "/cgroup.procs", "%d", getppid()) &&
           procfs_write(own_fd, GATEWAY_LEAF "/cgroup.procs", "%d", getpid());
}

static bool hand_down(const struct cgroup_branch *branch, const char *controller)
{
    const char *const file = "cgroup.subtree_control";
    bool is_here = procfs_write(branch->own_fd, file, "+%s", controller) ||
                   (errno == EBUSY && vacate(branch->own_fd) &&
                    procfs_write(branch->own_fd, file, "+%s", controller));
    return is_here && procfs_write(branch->executor_fd, file, "+%s", controller);
}

/*
 * Memory decides for the rest: the kernel would let a cgroup with processes hand down `pids` or
 * `cpu` alone, but only as a threaded one, beneath which no sandbox could start.
 */
static unsigned unified_duties(const struct cgroup_branch *branch)
{
    if (faccessat(branch->own_fd, "cgroup.procs", W_OK, 0) != 0) {
        return 0;
    }
    unsigned duties = 1U << CGROUP_CPU_TIME;
    for (unsigned duty = CGROUP_MEMORY; duty < CGROUP_DUTY_COUNT; duty++) {
        if (CONTROLLERS[duty].unified != NULL && hand_down(branch, CONTROLLERS[duty].unified)) {
            duties |= 1U << duty;
        } else if (duty == CGROUP_MEMORY) {
            break;
        }
    }
    return duties;
}

static unsigned legacy_duties(struct slice controllers)
{
    unsigned duties = 0;
    for (unsigned duty = 0; duty < CGROUP_DUTY_COUNT; duty++) {
        duties |= has_word(controllers, ',', CONTROLLERS[duty].legacy) ? 1U << duty : 0;
    }
    return duties;
}

static void close_branch(struct cgroup_branch *branch, const char *name)
{
    AUTO_LISTING DIR *listing = branch->executor_fd < 0 ? NULL : procfs_list(branch->own_fd, name);
    if (listing != NULL) {
        remove_executor_cgroup(branch->own_fd, name, listing);
    }
    fd_close(&branch->executor_fd);
    fd_close(&branch->own_fd);
}

/* `line` is one of /proc/self/cgroup, where version 2 comes last. */
static void claim_branch(struct cgroup_tree *tree, struct slice mountinfo, struct slice line)
{
    struct slice controllers;
    slice_cut(&line, ':', &controllers);
    slice_cut(&line, ':', &controllers);
    if (slice_ends_with(line, "/" GATEWAY_LEAF)) {
        line.length -= strlen(GATEWAY_LEAF);
    }
    unsigned taken = 0;
    for (size_t index = 0; index < tree->count; index++) {
        taken |= tree->branches[index].duties;
    }
    bool is_unified = controllers.length == 0;
    unsigned wanted =
        ~taken & (is_unified ? (1U << CGROUP_DUTY_COUNT) - 1 : legacy_duties(controllers));
    struct file_path path;
    if (wanted == 0 || !slice_copy_into(line, path.text, sizeof path.text)) {
        return;
    }
    struct cgroup_branch branch = {open_cgroup(mountinfo, controllers, path.text), -1, 0,
                                   is_unified};
    if (branch.own_fd >= 0) {
        remove_abandoned(branch.own_fd);
        branch.executor_fd = make_locked(branch.own_fd, tree->name);
    }
    if (branch.executor_fd >= 0) {
        branch.duties = is_unified ? wanted & unified_duties(&branch) : wanted;
    }
    if (branch.duties != 0) {
        tree->branches[tree->count++] = branch;
    } else {
        close_branch(&branch, tree->name);
    }
}

void cgroup_tree_open(struct cgroup_tree *tree)
{
    struct error ignored;
    uint64_t random = 0;
    AUTO_BUFFER struct buffer mountinfo = buffer_make(TABLE_LIMIT);
    AUTO_BUFFER struct buffer memberships = buffer_make(TABLE_LIMIT);
    if (getentropy(&random, sizeof random) != 0 ||
        file_read("/proc/self/mountinfo", &mountinfo, &ignored) != STATUS_OK ||
        file_read("/proc/self/cgroup", &memberships, &ignored) != STATUS_OK) {
        return;
    }
    snprintf(tree->name, sizeof tree->name, "assent-%016" PRIx64, random);
    for (struct slice rest = buffer_slice(&memberships); rest.length > 0;) {
        struct slice line;
        slice_cut(&rest, '\n', &line);
        claim_branch(tree, buffer_slice(&mountinfo), line);
    }
}

void cgroup_tree_sweep(const struct cgroup_tree *tree)
{
    for (size_t index = 0; index < tree->count; index++) {
        AUTO_LISTING DIR *listing = procfs_list(tree->branches[index].executor_fd, ".");
        for (struct dirent *entry = NULL; listing != NULL && (entry = readdir(listing)) != NULL;) {
            struct slice name = slice_of(entry->d_name);
            uint64_t pid = 0;
            if (slice_starts_with(name, "run-") &&
                slice_to_unsigned(slice_from(name, strlen("run-")), INT_MAX, &pid) &&
                kill((pid_t)pid, 0) != 0) {
                unlinkat(dirfd(listing), entry->d_name, AT_REMOVEDIR);
            }
        }
    }
}

void cgroup_tree_close(struct cgroup_tree *tree)
{
    for (; tree->count > 0; tree->count--) {
        struct cgroup_branch *branch = &tree->branches[tree->count - 1];
        remove_abandoned(branch->own_fd);
        close_branch(branch, tree->name);
    }
}
