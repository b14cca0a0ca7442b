/*
 * The one place where a process gives up its privileges. A caller fills a specification, and
 * confine_self() applies it. Sandboxes, file helpers, services and the egress proxy all do so.
 */
#pragma once

#include <sys/resource.h>

#include "base/buffer.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/confine/owner.h"

#define CONFINE_MOST_LIMITS 8
#define CONFINE_MOST_FILTERS 2

/*
 * All of it is borrowed. Whatever it says, the process loses its capabilities on the host, can gain
 * no privilege by running a program, is not dumpable, and dies with its parent.
 */
struct confinement {
    /* As getppid() gives it: 0 for the first process of a process namespace. */
    pid_t parent;

    /* All others but the standard three are closed. An entry of -1 is passed over. */
    const int *kept_fds;
    size_t kept_fd_count;

    /*
     * The file system that it sees, or NULL to keep that: a mount point in a mount namespace that
     * the caller has to itself. It needs the right to mount.
     */
    const char *root;

    struct owner user; /* root is refused */
    bool keeps_user;   /* then `user` is not read */

    /* A mode such as 000 does not stop it, on its user's own files only. */
    bool overrides_modes;

    /* Each is only ever lowered. */
    struct resource_limit {
        int resource;
        rlim_t most;
    } limits[CONFINE_MOST_LIMITS];
    size_t limit_count;

    /* Paths are those that it sees afterwards. Without rules, Landlock is not used. */
    const struct landlock_rule *landlock_rules;
    size_t landlock_rule_count;
    /* For a process whose namespaces are its bounds: Landlock leaves signals and sockets alone. */
    bool reaches_siblings;

    /* From seccomp.h, loaded in this order, so an allowlist comes last. NULL is passed over. */
    const struct buffer *seccomp_filters[CONFINE_MOST_FILTERS];
    bool filters_all_threads;
};

/*
 * For a fresh child, and for each of its threads if it has several. After a failure it is partly
 * confined, and must do nothing but report and exit. A child of a confined process may call this
 * again, to narrow it further.
 */
MUST_CHECK enum status confine_self(const struct confinement *confinement, struct error *error);

/*
 * Has the kernel kill the caller when `parent` ends. False if that has happened already. Any change
 * of user or group undoes it.
 */
MUST_CHECK bool confine_die_with(pid_t parent);

/* For a supervisor: opens and makes files with this user's rights, until it is called again. */
void confine_act_on_files_as(struct owner owner);
