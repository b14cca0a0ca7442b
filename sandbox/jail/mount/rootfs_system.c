/* The part of the rootfs that is the same for every workspace. */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "sandbox/egress/environment.h"
#include "sandbox/jail/mount/rootfs.h"

/* One file or folder for each this many bytes of `disk`: empty files cost memory too. */
#define BYTES_PER_INODE 2048
#define FEWEST_INODES 1024

/* Programs and their public settings. Nothing that may hold a credential, as pip.conf may. */
static const char *const SYSTEM_PATHS[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/fpc.cfg",
    "/etc/gnucobol",
    "/etc/groff",
    "/etc/java-*",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/manpath.config",
    "/etc/matplotlibrc",
    "/etc/maven/logging",
    "/etc/maven/m2.conf",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/python3.*",
    "/etc/services",
    "/etc/ssh/ssh_known_hosts",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/var/cache/fontconfig",
};

static const char *const DEVICES[] = {"full", "null", "random", "tty", "urandom", "zero"};

static const char *const FOLDERS[] = {
    ROOTFS "/dev/pts", ROOTFS "/etc/chromium.d", ROOTFS "/proc",
    ROOTFS "/var",     ROOTFS ROOTFS_OURS,       ROOTFS SANDBOX_WORKSPACE,
};

static const struct sandbox_pair LINKS[] = {
    {ROOTFS "/dev/fd", "/proc/self/fd"},
    {ROOTFS "/dev/stdin", "/proc/self/fd/0"},
    {ROOTFS "/dev/stdout", "/proc/self/fd/1"},
    {ROOTFS "/dev/stderr", "/proc/self/fd/2"},
    {ROOTFS "/dev/ptmx", "pts/ptmx"},
    {ROOTFS "/etc/mtab", "/proc/self/mounts"},
    {ROOTFS "/var/tmp", "/tmp"},
};

static const struct sandbox_pair SETTINGS[] = {
    {ROOTFS "/etc/hosts", "127.0.0.1 localhost " ROOTFS_USER "\n::1 localhost\n"},
    /* Chromium cannot make the namespaces for a sandbox of its own, and would refuse to start. */
    {ROOTFS "/etc/chromium.d/assent", "CHROMIUM_FLAGS=\"$CHROMIUM_FLAGS --no-sandbox\"\n"},
};

#define NAME_SERVICES "passwd: files\ngroup: files\nhosts: files"

static const struct {
    const char *source;
    const char *target;
    mode_t mode;
} SCRATCH_FOLDERS[] = {
    {ROOTFS_SCRATCH "/tmp", ROOTFS "/tmp", 01777},
    {ROOTFS_SCRATCH "/shm", ROOTFS "/dev/shm", 01777},
    {ROOTFS_SCRATCH "/home", ROOTFS ROOTFS_HOME, 0700},
};

enum status rootfs_expose(const char *path, const struct masked_paths *masked, struct error *error)
{
    struct file_path target;
    TRY(file_path_format(&target, error, ROOTFS "%s", path));
    if ((file_path_within(path, "/tmp") || file_path_within(path, ROOTFS_HOME)) &&
        rootfs_check_no_link(target.text, error) != STATUS_OK) {
        return fail_within(error, STATUS_INVALID, "cannot show %s", path);
    }
    TRY(namespace_bind(path, target.text, NAMESPACE_READ_ONLY, error));
    return masked_paths_cover(masked, path, target.text, error);
}

/* A link into /usr, as /bin mostly is, stays a link: that saves a mount, and keeps its name. */
static enum status add_system_path(const char *path, const struct masked_paths *masked,
                                   struct error *error)
{
    struct file_path real;
    if (realpath(path, real.text) == NULL) {
        return STATUS_OK;
    }
    if (strcmp(real.text, path) == 0 || !file_path_within(real.text, "/usr")) {
        return rootfs_expose(path, masked, error);
    }
    struct file_path link;
    TRY(file_path_format(&link, error, ROOTFS "%.*s", (int)(strrchr(path, '/') - path), path));
    TRY(file_make_folders(link.text, 0755, error));
    TRY(file_path_format(&link, error, ROOTFS "%s", path));
    return symlink(real.text, link.text) == 0 ? STATUS_OK
                                              : fail_errno(error, "cannot link %s", path);
}

static enum status add_system(const struct masked_paths *masked, struct error *error)
{
    for (size_t index = 0; index < COUNT_OF(SYSTEM_PATHS); index++) {
        CLEANUP(globfree) glob_t found = {0};
        if (glob(SYSTEM_PATHS[index], GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE) {
            return fail_memory(error);
        }
        for (size_t match = 0; match < found.gl_pathc; match++) {
            TRY(add_system_path(found.gl_pathv[match], masked, error));
        }
    }
    return STATUS_OK;
}

static enum status add_devices(struct error *error)
{
    for (size_t index = 0; index < COUNT_OF(DEVICES); index++) {
        struct file_path target;
        TRY(file_path_format(&target, error, ROOTFS "/dev/%s", DEVICES[index]));
        TRY(namespace_bind(target.text + strlen(ROOTFS), target.text, NAMESPACE_DEVICE, error));
    }
    if (mount("devpts", ROOTFS "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
              "newinstance,ptmxmode=0666,mode=0600,max=32") != 0) {
        return fail_errno(error, "cannot mount /dev/pts");
    }
    return STATUS_OK;
}

static enum status add_settings(struct owner owner, struct error *error)
{
    for (size_t index = 0; index < COUNT_OF(LINKS); index++) {
        if (symlink(LINKS[index].value, LINKS[index].key) != 0) {
            return fail_errno(error, "cannot link %s", LINKS[index].key);
        }
    }
    for (size_t index = 0; index < COUNT_OF(SETTINGS); index++) {
        TRY(namespace_write(SETTINGS[index].key, slice_of(SETTINGS[index].value), error));
    }
    char line[128];
    snprintf(line, sizeof line, ROOTFS_USER ":x:%u:%u::" ROOTFS_HOME ":/bin/bash\n", owner.uid,
             owner.gid);
    TRY(namespace_write(ROOTFS "/etc/passwd", slice_of(line), error));
    snprintf(line, sizeof line, ROOTFS_USER ":x:%u:\n", owner.gid);
    return namespace_write(ROOTFS "/etc/group", slice_of(line), error);
}

/* Without a network a lookup fails for good, so that no client tries again. */
static enum status add_name_services(bool has_network, struct error *error)
{
    const char *services = has_network ? NAME_SERVICES " dns\n" : NAME_SERVICES "\n";
    TRY(namespace_write(ROOTFS "/etc/nsswitch.conf", slice_of(services), error));
    return has_network ? namespace_write(ROOTFS "/etc/resolv.conf",
                                         slice_of(EGRESS_RESOLVER_SETTINGS), error)
                       : STATUS_OK;
}

/* One file system holds them all, and the upper layer too, so that `disk` is one sum. */
static enum status add_scratch(int64_t disk_bytes, struct owner owner, struct error *error)
{
    char options[96];
    snprintf(options, sizeof options, "mode=755,size=%" PRId64 ",nr_inodes=%" PRId64, disk_bytes,
             FEWEST_INODES + disk_bytes / BYTES_PER_INODE);
    if (mkdir(ROOTFS_SCRATCH, 0755) != 0 ||
        mount("scratch", ROOTFS_SCRATCH, "tmpfs", MS_NOSUID | MS_NODEV, options) != 0) {
        return fail_errno(error, "cannot mount the scratch space");
    }
    for (size_t index = 0; index < COUNT_OF(SCRATCH_FOLDERS); index++) {
        const char *source = SCRATCH_FOLDERS[index].source;
        TRY(namespace_make_folder(source, SCRATCH_FOLDERS[index].mode, owner, error));
        TRY(namespace_bind(source, SCRATCH_FOLDERS[index].target, NAMESPACE_WRITABLE, error));
    }
    return namespace_make_folder(ROOTFS_SCRATCH "/tmp/artifacts", 0755, owner, error);
}

/* What is left of the scratch space is /dev/shm, which is memory. */
static enum status add_lasting(const struct sandbox_limits *limits, struct owner owner,
                               const struct rootfs_lasting *lasting, struct error *error)
{
    TRY(add_scratch(limits->memory_bytes, owner, error));
    TRY(namespace_bind(lasting->tmp, ROOTFS "/tmp", NAMESPACE_WRITABLE, error));
    return namespace_bind(lasting->home, ROOTFS ROOTFS_HOME, NAMESPACE_WRITABLE, error);
}

enum status rootfs_build_system(const struct sandbox_job *job, struct owner owner,
                                const struct masked_paths *masked,
                                const struct rootfs_lasting *lasting, struct error *error)
{
    TRY(namespace_enter(error));
    for (size_t index = 0; index < COUNT_OF(FOLDERS); index++) {
        TRY(file_make_folders(FOLDERS[index], 0755, error));
    }
    TRY(add_system(masked, error));
    TRY(add_devices(error));
    TRY(add_settings(owner, error));
    TRY(add_name_services(egress_is_needed(&job->network), error));
    return lasting == NULL ? add_scratch(job->limits.disk_bytes, owner, error)
                           : add_lasting(&job->limits, owner, lasting, error);
}
