#include "sandbox/egress/confinement.h"

#include "sandbox/confine/root.h"
#include "sandbox/egress/proxy.h"
#include "sandbox/egress/resolver.h"

/* For each connection: the client, the server, and the resolver's files and sockets. */
#define OPEN_FILES_LIMIT (8 * PROXY_CONNECTION_LIMIT)

static const struct landlock_rule LANDLOCK_RULES[] = {{"/", LANDLOCK_ALLOW_LOOKUP}};

/*
 * A change of user is not enough, since an ordinary user's gateway has no other to change to. So
 * the key, the database and its socket are simply not in the proxy's file system, wherever they
 * are, and neither is /proc.
 */
enum status egress_confine_files(struct error *error)
{
    resolver_load_modules();
    return root_show_only(RESOLVER_PATHS, RESOLVER_PATH_COUNT, error);
}

/*
 * The filter has no call that signals, traces or starts a process.
 *
 * Abstract sockets come with the host's network. Landlock closes them from version 6 on. Before
 * that only the filter can, and only if no resolver needs a Unix socket.
 */
enum status egress_confine(const struct egress_confinement *wanted, struct error *error)
{
    /* The threads inherit the root. They take the other steps themselves, but for the filter. */
    struct confinement confinement = {
        .parent = wanted->parent,
        .kept_fds = wanted->kept_fds,
        .kept_fd_count = wanted->kept_fd_count,
        .user = wanted->owner,
        .limits = {{RLIMIT_CORE, 0}, {RLIMIT_NOFILE, OPEN_FILES_LIMIT}},
        .limit_count = 2,
        .landlock_rules = LANDLOCK_RULES,
        .landlock_rule_count = COUNT_OF(LANDLOCK_RULES),
    };
    for (size_t index = 0; index < COUNT_OF(wanted->sources); index++) {
        struct socket_source *source = wanted->sources[index];
        TRY(source == NULL ? STATUS_OK : socket_source_start(source, &confinement, error));
    }
    confinement.seccomp_filters[0] = resolver_uses_sockets()
                                         ? &wanted->filters->proxy_with_unix_sockets
                                         : &wanted->filters->proxy;
    confinement.filters_all_threads = true;
    return confine_self(&confinement, error);
}
