#include "sandbox/confine/confine.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "sandbox/confine/namespace.h"
#include "sandbox/confine/root.h"
#include "sandbox/confine/seccomp.h"

#define MODE_CAPABILITIES (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH))

/* The lowest descriptor from `first` on that must stay open, or -1. */
static int next_kept_fd(const struct confinement *confinement, int first)
{
    int next = -1;
    for (size_t index = 0; index < confinement->kept_fd_count; index++) {
        int fd = confinement->kept_fds[index];
        if (fd >= first && (next < 0 || fd < next)) {
            next = fd;
        }
    }
    return next;
}

static enum status close_descriptors(const struct confinement *confinement, struct error *error)
{
    int first = STDERR_FILENO + 1;
    for (int kept = 0; (kept = next_kept_fd(confinement, first)) >= 0; first = kept + 1) {
        if (kept > first && close_range(first, kept - 1, 0) != 0) {
            return fail_errno(error, "cannot close descriptors");
        }
    }
    return close_range(first, ~0U, 0) == 0 ? STATUS_OK
                                           : fail_errno(error, "cannot close descriptors");
}

static enum status change_root(const struct confinement *confinement, struct error *error)
{
    return confinement->root == NULL ? STATUS_OK : root_enter(confinement->root, error);
}

/*
 * This takes CAP_SETPCAP, which an ordinary user has only in a user namespace. Elsewhere the set
 * stays, and no_new_privs alone keeps the process from taking anything from it.
 */
static enum status empty_bounding_set(struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, held) != 0) {
        return fail_errno(error, "cannot read the capabilities");
    }
    if ((held[0].effective & CAP_TO_MASK(CAP_SETPCAP)) == 0) {
        return STATUS_OK;
    }
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
        if (prctl(PR_CAPBSET_DROP, capability) != 0) {
            return fail_errno(error, "cannot drop a capability");
        }
    }
    return STATUS_OK;
}

/*
 * Not libc's wrappers, which wait for every thread that libc knows of. After a bare clone those
 * are the parent's, such as a sanitizer's, and are not here to answer.
 */
static enum status change_user(struct owner user, struct error *error)
{
    if (user.uid == 0) {
        return fail(error, STATUS_INVALID, "an agent's work is never done as root");
    }
    if ((geteuid() == 0 && syscall(SYS_setgroups, 0, NULL) != 0) ||
        syscall(SYS_setresgid, user.gid, user.gid, user.gid) != 0 ||
        syscall(SYS_setresuid, user.uid, user.uid, user.uid) != 0) {
        return fail_errno(error, "cannot become user %u", user.uid);
    }
    return STATUS_OK;
}

/*
 * In a user namespace that maps only itself, a user's capabilities reach its own files and no
 * others. It could chmod those anyway, but a crash would then leave the wrong mode behind.
 */
static enum status enter_own_user_namespace(struct error *error)
{
    const struct owner self = {geteuid(), getegid()};
    /* Only a dumpable process can write its own maps. */
    if (unshare(CLONE_NEWUSER) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0) {
        return fail_errno(error, "cannot enter a user namespace");
    }
    TRY(namespace_map_owner(getpid(), self, error));
    return empty_bounding_set(error); /* a new namespace starts with a full one */
}

/* Not being dumpable keeps other processes of the same user from its memory and descriptors. */
static enum status drop_privileges(uint32_t kept_capabilities, struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = kept_capabilities, .permitted = kept_capabilities}};
    if (syscall(SYS_capset, &header, kept) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_DUMPABLE, 0) != 0) {
        return fail_errno(error, "cannot give up privileges");
    }
    return STATUS_OK;
}

static enum status lower_limits(const struct confinement *confinement, struct error *error)
{
    for (size_t index = 0; index < confinement->limit_count; index++) {
        const struct resource_limit *wanted = &confinement->limits[index];
        struct rlimit limit;
        if (getrlimit(wanted->resource, &limit) != 0) {
            return fail_errno(error, "cannot read the limits");
        }
        limit.rlim_max = wanted->most < limit.rlim_max ? wanted->most : limit.rlim_max;
        limit.rlim_cur = limit.rlim_max;
        if (setrlimit(wanted->resource, &limit) != 0) {
            return fail_errno(error, "cannot set the limits");
        }
    }
    return STATUS_OK;
}

static enum status load_filters(const struct confinement *confinement, struct error *error)
{
    for (size_t index = 0; index < CONFINE_MOST_FILTERS; index++) {
        if (confinement->seccomp_filters[index] != NULL) {
            TRY(seccomp_filter_load(confinement->seccomp_filters[index],
                                    confinement->filters_all_threads, error));
        }
    }
    return STATUS_OK;
}

bool confine_die_with(pid_t parent)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

/* Any change of ids makes the kernel forget that this process is to die with its parent. */
void confine_act_on_files_as(struct owner owner)
{
    pid_t parent = getppid();
    setfsgid(owner.gid);
    setfsuid(owner.uid);
    if (!confine_die_with(parent)) {
        _exit(EXIT_FAILURE);
    }
}

enum status confine_self(const struct confinement *confinement, struct error *error)
{
    /* An open descriptor would lead past every barrier that follows. */
    TRY(close_descriptors(confinement, error));

    /* These two need capabilities, which root loses when it changes user. */
    TRY(change_root(confinement, error));
    TRY(empty_bounding_set(error));

    if (!confinement->keeps_user) {
        TRY(change_user(confinement->user, error));
    }
    /* After the change of user, so that the namespace is that user's and not root's. */
    if (confinement->overrides_modes) {
        TRY(enter_own_user_namespace(error));
    }
    /* In a user namespace, capabilities outlast a change of user. */
    TRY(drop_privileges(confinement->overrides_modes ? MODE_CAPABILITIES : 0, error));

    /* The changes above would have undone this. */
    if (!confine_die_with(confinement->parent)) {
        return fail(error, STATUS_UNAVAILABLE, "the job's supervisor is gone");
    }

    /* Landlock and seccomp need no_new_privs. Landlock opens files, which a limit could prevent. */
    if (confinement->landlock_rule_count > 0) {
        TRY(landlock_restrict(confinement->landlock_rules, confinement->landlock_rule_count,
                              !confinement->reaches_siblings, error));
    }
    TRY(lower_limits(confinement, error));

    /* Seccomp goes last: it forbids most of the steps before it. */
    return load_filters(confinement, error);
}
