#include "sandbox/confine/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"

/* From Linux 5.19: once the listener has taken a call, only a fatal signal interrupts it. */
#define WAIT_FOR_LISTENER (1U << 5)

/* What ordinary programs need. A name that this machine's architecture lacks is passed over. */
static const char SANDBOX_CALLS[] =
    /* Files and folders. */
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync "
    "fgetxattr flistxattr flock fremovexattr fsetxattr fstat fstatfs fsync ftruncate futimesat "
    "getcwd getdents getdents64 getxattr ioctl lchown lgetxattr link linkat listxattr llistxattr "
    "lremovexattr lseek lsetxattr lstat mkdir mkdirat mknod mknodat newfstatat open openat openat2 "
    "pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv "
    "removexattr rename renameat renameat2 rmdir sendfile setxattr splice stat statfs statx "
    "symlink symlinkat sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat "
    "utimes write writev "
    /* Memory. */
    "brk get_mempolicy madvise mbind membarrier memfd_create mincore mlock mlock2 mlockall mmap "
    "mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    "set_mempolicy "
    /* Processes and threads. */
    "arch_prctl capget capset execve execveat exit exit_group fork futex futex_waitv "
    "get_robust_list getcpu getegid geteuid getgid getgroups getpgid getpgrp getpid getppid "
    "getpriority getresgid getresuid getrlimit getrusage getsid gettid getuid ioprio_get "
    "pidfd_open prctl prlimit64 rseq sched_get_priority_max sched_get_priority_min "
    "sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval "
    "sched_setaffinity sched_setparam sched_setscheduler sched_yield set_robust_list "
    "set_tid_address setfsgid setfsuid setgid setgroups setpgid setpriority setregid setresgid "
    "setresuid setreuid setrlimit setsid setuid vfork wait4 waitid "
    /* Confining oneself further. */
    "landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp "
    /* Signals and time. */
    "alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep pause "
    "pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo "
    "rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo setitimer sigaltstack signalfd "
    "signalfd4 tgkill time timer_create timer_delete timer_getoverrun timer_gettime timer_settime "
    "timerfd_create timerfd_gettime timerfd_settime times tkill "
    /* Waiting, and talking within the sandbox. */
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "inotify_add_watch inotify_init inotify_init1 inotify_rm_watch pipe pipe2 poll ppoll pselect6 "
    "select semctl semget semop semtimedop shmat shmctl shmdt shmget "
    /* Sockets, once made. */
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg sendmmsg sendmsg sendto setsockopt shutdown "
    /* The machine. */
    "getrandom sysinfo uname";

/*
 * Everything else gets ENOSYS, on which libraries fall back to an older call: from clone3, whose
 * flags no filter can read, to clone. These have no fallback, and EPERM tells people the truth.
 */
static const char FORBIDDEN[] =
    "add_key bpf chroot fsopen keyctl mount move_mount open_by_handle_at open_tree perf_event_open "
    "pivot_root process_vm_readv process_vm_writev ptrace request_key sethostname setns umount2 "
    "unshare userfaultfd";

/* What the proxy, the resolver's modules and the sanitizers need. None reaches another process. */
static const char PROXY_CALLS[] =
    /* Reading the resolver's files. */
    "access close faccessat faccessat2 fstat getdents64 lseek lstat newfstatat open openat pread64 "
    "read readlink readlinkat readv stat statx write writev "
    /* Moving bytes between descriptors that it has. */
    "dup pwrite64 sendfile splice "
    /* Memory and threads. */
    "brk exit exit_group futex getegid geteuid getgid getpid gettid getuid madvise mmap mprotect "
    "mremap munmap rseq sched_getaffinity sched_yield set_robust_list "
    /* Its own signals, time and waiting. */
    "clock_getres clock_gettime clock_nanosleep gettimeofday nanosleep pipe pipe2 poll ppoll "
    "pselect6 restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn select sigaltstack time "
    "epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 "
    /* Sockets, once made. */
    "accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmsg sendmmsg "
    "sendmsg sendto setsockopt shutdown "
    /* The machine. */
    "getrandom getrlimit sysinfo uname";

/* Not F_SETOWN or FIOSETOWN, with which the kernel would signal another process for the proxy. */
static const struct {
    const char *name;
    unsigned argument;
    uint64_t value;
} PROXY_CALLS_WITH_ARGUMENT[] = {
    {"fcntl", 1, F_GETFD},      {"fcntl", 1, F_SETFD},         {"fcntl", 1, F_GETFL},
    {"fcntl", 1, F_SETFL},      {"fcntl", 1, F_DUPFD_CLOEXEC}, {"ioctl", 1, FIONREAD},
    {"ioctl", 1, SIOCGIFINDEX}, {"prlimit64", 0, 0},           {"fcntl", 1, F_SETPIPE_SZ},
    {"fcntl", 1, F_GETPIPE_SZ},
};

#define NEW_NAMESPACES                                                                            \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)

/* Each call that gives a file its mode, and which argument that is. */
static const struct {
    const char *name;
    unsigned mode_argument;
} MODE_SETTERS[] = {
    {"chmod", 1}, {"fchmod", 1}, {"fchmodat", 2}, {"creat", 1},
    {"open", 2},  {"openat", 3}, {"mknod", 1},    {"mknodat", 2},
};

/* FS_IOC_RESVSP, FS_IOC_RESVSP64 and FS_IOC_ZERO_RANGE, which the kernel's headers keep private. */
static const uint32_t FALLOCATE_IOCTLS[] = {0x40305828, 0x4030582A, 0x40305839};

static bool add_rule(scmp_filter_ctx context, uint32_t action, const char *name, unsigned count,
                     const struct scmp_arg_cmp *conditions)
{
    int number = seccomp_syscall_resolve_name(name);
    return number < 0 || seccomp_rule_add_array(context, action, number, count, conditions) == 0;
}

static bool add_names(scmp_filter_ctx context, uint32_t action, const char *names)
{
    for (struct slice rest = slice_of(names); rest.length > 0;) {
        struct slice word;
        char name[32];
        slice_cut(&rest, ' ', &word);
        if (!slice_copy_into(word, name, sizeof name) ||
            !add_rule(context, action, name, 0, NULL)) {
            return false;
        }
    }
    return true;
}

/* Other families reach past a network namespace, as vsock does, or are little-used kernel code. */
static bool allow_internet_sockets(scmp_filter_ctx context)
{
    const struct scmp_arg_cmp routes[] = {SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
                                          SCMP_A2(SCMP_CMP_EQ, NETLINK_ROUTE)};
    return add_rule(context, SCMP_ACT_ALLOW, "socket", 1, &SCMP_A0(SCMP_CMP_EQ, AF_INET)) &&
           add_rule(context, SCMP_ACT_ALLOW, "socket", 1, &SCMP_A0(SCMP_CMP_EQ, AF_INET6)) &&
           add_rule(context, SCMP_ACT_ALLOW, "socket", COUNT_OF(routes), routes);
}

static bool allow_unix_sockets(scmp_filter_ctx context)
{
    const struct scmp_arg_cmp local = SCMP_A0(SCMP_CMP_EQ, AF_UNIX);
    return add_rule(context, SCMP_ACT_ALLOW, "socketpair", 1, &local) &&
           add_rule(context, SCMP_ACT_ALLOW, "socket", 1, &local);
}

/* The sanitizers ask for the present one, and may start again with fixed addresses. */
static bool allow_personalities(scmp_filter_ctx context)
{
    return add_rule(context, SCMP_ACT_ALLOW, "personality", 1,
                    &SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, UINT32_MAX)) &&
           add_rule(context, SCMP_ACT_ALLOW, "personality", 1,
                    &SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX & ~ADDR_NO_RANDOMIZE, PER_LINUX));
}

static bool add_sandbox(scmp_filter_ctx context)
{
    return add_names(context, SCMP_ACT_ALLOW, SANDBOX_CALLS) &&
           add_names(context, SCMP_ACT_ERRNO(EPERM), FORBIDDEN) &&
           allow_internet_sockets(context) && allow_unix_sockets(context) &&
           allow_personalities(context) &&
           add_rule(context, SCMP_ACT_ALLOW, "clone", 1,
                    &SCMP_A0(SCMP_CMP_MASKED_EQ, NEW_NAMESPACES, 0));
}

/* Unlike a pair for datagrams, these can never be turned towards another address. */
static bool allow_connected_pairs(scmp_filter_ctx context)
{
    static const unsigned types[] = {SOCK_STREAM, SOCK_SEQPACKET};
    for (size_t index = 0; index < COUNT_OF(types); index++) {
        const struct scmp_arg_cmp pair[] = {
            SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
            SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), types[index]),
        };
        if (!add_rule(context, SCMP_ACT_ALLOW, "socketpair", COUNT_OF(pair), pair)) {
            return false;
        }
    }
    return true;
}

static bool add_proxy(scmp_filter_ctx context)
{
    for (size_t index = 0; index < COUNT_OF(PROXY_CALLS_WITH_ARGUMENT); index++) {
        const struct scmp_arg_cmp condition =
            SCMP_CMP(PROXY_CALLS_WITH_ARGUMENT[index].argument, SCMP_CMP_EQ,
                     PROXY_CALLS_WITH_ARGUMENT[index].value);
        if (!add_rule(context, SCMP_ACT_ALLOW, PROXY_CALLS_WITH_ARGUMENT[index].name, 1,
                      &condition)) {
            return false;
        }
    }
    return add_names(context, SCMP_ACT_ALLOW, PROXY_CALLS) && allow_internet_sockets(context) &&
           allow_connected_pairs(context) &&
           add_rule(context, SCMP_ACT_ALLOW, "clone", 1,
                    &SCMP_A0(SCMP_CMP_MASKED_EQ, NEW_NAMESPACES | CLONE_THREAD, CLONE_THREAD));
}

static bool add_proxy_with_unix_sockets(scmp_filter_ctx context)
{
    return add_proxy(context) && allow_unix_sockets(context);
}

/*
 * A setuid file would let any user of the host become the workspace's owner. And fallocate could
 * claim the whole disk between two looks at it; the C library then writes zeros instead.
 */
static bool add_direct_writes(scmp_filter_ctx context)
{
    for (size_t index = 0; index < COUNT_OF(MODE_SETTERS); index++) {
        const struct scmp_arg_cmp setuid =
            SCMP_CMP(MODE_SETTERS[index].mode_argument, SCMP_CMP_MASKED_EQ, S_ISUID, S_ISUID);
        if (!add_rule(context, SCMP_ACT_ERRNO(EPERM), MODE_SETTERS[index].name, 1, &setuid)) {
            return false;
        }
    }
    for (size_t index = 0; index < COUNT_OF(FALLOCATE_IOCTLS); index++) {
        /* The kernel disregards the request's upper half. */
        if (!add_rule(context, SCMP_ACT_ERRNO(EOPNOTSUPP), "ioctl", 1,
                      &SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, FALLOCATE_IOCTLS[index]))) {
            return false;
        }
    }
    /* In a draft, every later call would inherit the limits of the first process. */
    const struct scmp_arg_cmp first = SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, 1);
    return add_rule(context, SCMP_ACT_ERRNO(EPERM), "prlimit64", 1, &first) &&
           add_rule(context, SCMP_ACT_ERRNO(ENOSYS), "openat2", 0, NULL) &&
           add_rule(context, SCMP_ACT_ERRNO(EOPNOTSUPP), "fallocate", 0, NULL);
}

static bool add_renames(scmp_filter_ctx context)
{
    const struct scmp_arg_cmp watched = SCMP_A5(SCMP_CMP_NE, SECCOMP_UNWATCHED_RENAME);
    return add_names(context, SCMP_ACT_NOTIFY, "rename renameat") &&
           add_rule(context, SCMP_ACT_NOTIFY, "renameat2", 1, &watched);
}

static enum status compile(uint32_t otherwise, bool (*add_rules)(scmp_filter_ctx),
                           struct buffer *filter, struct error *error)
{
    const uint32_t binary_search = 2;
    AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);
    scmp_filter_ctx context = seccomp_init(otherwise);
    bool is_made =
        fd >= 0 && context != NULL &&
        seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, binary_search) == 0 &&
        seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) == 0 &&
        add_rules(context) && seccomp_export_bpf(context, fd) == 0 && lseek(fd, 0, SEEK_SET) == 0;
    seccomp_release(context);
    if (!is_made) {
        return fail(error, STATUS_SYSTEM, "cannot compile a seccomp filter");
    }
    *filter = buffer_make(BPF_MAXINSNS * sizeof(struct sock_filter));
    return file_read_fd(fd, filter, error);
}

enum status seccomp_filters_compile(struct seccomp_filters *filters, struct error *error)
{
    TRY(compile(SCMP_ACT_ERRNO(ENOSYS), add_sandbox, &filters->sandbox, error));
    TRY(compile(SCMP_ACT_ERRNO(ENOSYS), add_proxy, &filters->proxy, error));
    TRY(compile(SCMP_ACT_ERRNO(ENOSYS), add_proxy_with_unix_sockets,
                &filters->proxy_with_unix_sockets, error));
    TRY(compile(SCMP_ACT_ALLOW, add_renames, &filters->renames, error));
    return compile(SCMP_ACT_ALLOW, add_direct_writes, &filters->direct_writes, error);
}

void seccomp_filters_release(struct seccomp_filters *filters)
{
    buffer_release(&filters->sandbox);
    buffer_release(&filters->proxy);
    buffer_release(&filters->proxy_with_unix_sockets);
    buffer_release(&filters->direct_writes);
    buffer_release(&filters->renames);
}

static int load(const struct buffer *filter, unsigned flags)
{
    struct sock_fprog program = {(unsigned short)(filter->length / sizeof(struct sock_filter)),
                                 (struct sock_filter *)(void *)filter->data};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

enum status seccomp_filter_load(const struct buffer *filter, bool for_all_threads,
                                struct error *error)
{
    unsigned flags = for_all_threads ? SECCOMP_FILTER_FLAG_TSYNC : 0;
    return load(filter, flags) == 0 ? STATUS_OK
                                    : fail_errno(error, "cannot load the seccomp filter");
}

enum status seccomp_filter_listen(const struct buffer *filter, int *listener_fd,
                                  struct error *error)
{
    *listener_fd = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_FOR_LISTENER);
    if (*listener_fd < 0 && errno == EINVAL) {
        *listener_fd = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    }
    return *listener_fd >= 0 || errno == EBUSY
               ? STATUS_OK
               : fail_errno(error, "cannot load the seccomp filter");
}
