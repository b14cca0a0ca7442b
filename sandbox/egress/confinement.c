#include "sandbox/egress/confinement.h"

#include "sandbox/egress/proxy.h"
#include "sandbox/egress/resolver.h"

/* For each connection: the client, the server, and the resolver's files and sockets. */
#define OPEN_FILES_LIMIT (8 * PROXY_CONNECTION_LIMIT)

static const struct landlock_rule LANDLOCK_RULES[] = {{"/", LANDLOCK_ALLOW_LOOKUP}};

/*
 * A change of user is not enough, since an ordinary user's gateway has no other to change to. So
 * the key, the database and its socket are simply not in the proxy's file system, wherever they
 * are, and neither is /proc. Its filter has no call that signals, traces or starts a process.
 *
 * Abstract sockets come with the host's network. Landlock closes them from version 6 on. Before
 * that only the filter can, and only if no resolver needs a Unix socket.
 */
enum status egress_confine(const struct seccomp_filters *filters, struct owner owner, pid_t parent,
                           int listener_fd, struct error *error)
{
    resolver_load_modules();
    const struct confinement confinement = {
        .parent = parent,
        .kept_fds = &listener_fd,
        .kept_fd_count = 1,
        .shown_paths = RESOLVER_PATHS,
        .shown_path_count = RESOLVER_PATH_COUNT,
        .user = owner,
        .limits = {{RLIMIT_CORE, 0}, {RLIMIT_NOFILE, OPEN_FILES_LIMIT}},
        .limit_count = 2,
        .landlock_rules = LANDLOCK_RULES,
        .landlock_rule_count = COUNT_OF(LANDLOCK_RULES),
        .seccomp_filters = {resolver_uses_sockets() ? &filters->proxy_with_unix_sockets
                                                    : &filters->proxy},
    };
    return confine_self(&confinement, error);
}
