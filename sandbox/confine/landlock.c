#include "sandbox/confine/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* Newer than the headers of the distributions that we build on. */
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_DEVICE_IOCTL (1ULL << 15)
#define ACCESS_OUTSIDE_SOCKETS (1ULL << 16)
#define SCOPE_ABSTRACT_SOCKETS (1ULL << 0)
#define SCOPE_SIGNALS (1ULL << 1)

struct ruleset {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
};

#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

static const uint64_t RIGHTS[] = {
    [LANDLOCK_ALLOW_READ] = ACCESS_READ | LANDLOCK_ACCESS_FS_EXECUTE,
    [LANDLOCK_ALLOW_LOOKUP] = ACCESS_READ | ACCESS_OUTSIDE_SOCKETS,
    [LANDLOCK_ALLOW_DEVICES] =
        LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE | ACCESS_DEVICE_IOCTL,
    [LANDLOCK_ALLOW_WRITE] = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE |
                             LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                             LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                             LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                             LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REFER,
};

/* What each version added, of the things that we handle. */
static const struct {
    int version;
    struct ruleset added;
} VERSIONS[] = {
    {LANDLOCK_OLDEST_USABLE, {.files = (LANDLOCK_ACCESS_FS_REFER << 1) - 1}},
    {3, {.files = ACCESS_TRUNCATE}},
    {5, {.files = ACCESS_DEVICE_IOCTL}},
    {LANDLOCK_WITH_SCOPES, {.scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS}},
    {LANDLOCK_WITH_SOCKETS, {.files = ACCESS_OUTSIDE_SOCKETS}},
};

int landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return version < LANDLOCK_OLDEST_USABLE ? 0 : (int)version;
}

static bool allow_beneath(int ruleset_fd, const char *folder, uint64_t access)
{
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    return fd >= 0 &&
           syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

enum status landlock_restrict(const struct landlock_rule *rules, size_t count, bool has_scopes,
                              struct error *error)
{
    int version = landlock_version();
    if (version == 0) {
        return STATUS_OK;
    }
    struct ruleset handled = {0};
    for (size_t index = 0; index < COUNT_OF(VERSIONS) && VERSIONS[index].version <= version;
         index++) {
        handled.files |= VERSIONS[index].added.files;
        handled.scopes |= has_scopes ? VERSIONS[index].added.scopes : 0;
    }
    AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    bool is_made = fd >= 0;
    for (size_t index = 0; is_made && index < count; index++) {
        is_made =
            rules[index].folder == NULL ||
            allow_beneath(fd, rules[index].folder, RIGHTS[rules[index].access] & handled.files);
    }
    if (!is_made || syscall(SYS_landlock_restrict_self, fd, 0) != 0) {
        return fail_errno(error, "cannot apply the Landlock rules");
    }
    return STATUS_OK;
}
