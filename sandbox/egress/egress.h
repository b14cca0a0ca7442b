/* The egress proxy: a sandbox's only way out, for a job with a network. */
#pragma once

#include <stdatomic.h>

#include "sandbox/confine/owner.h"
#include "sandbox/confine/seccomp.h"
#include "sandbox/sandbox.h"

#define EGRESS_PORT 3128 /* on the sandbox's own 127.0.0.1 */

/*
 * For a process inside the sandbox's network namespace, as any user, once loopback is up. Pass the
 * listener out to the supervisor, and close it inside before the agent's code runs.
 */
MUST_CHECK enum status egress_listen(int *listener_fd, struct error *error);

/*
 * Adds the NAME=VALUE lines that lead programs to the proxy and to the CA certificates; the
 * profile's `env` should win over them. The sandbox must see /etc/ssl/certs. For any process.
 */
MUST_CHECK enum status egress_environment(const struct sandbox_job *job,
                                          struct string_list *variables, struct error *error);

struct egress_proxy;

/* All of it is borrowed. */
struct egress_plan {
    const struct sandbox_job *job;
    const struct seccomp_filters *filters;
    struct owner owner;
    uint16_t gateway_port;
    int listener_fd;
};

/*
 * For the job's supervisor: one thread, in the host's network, with the right to mount and with
 * SIGCHLD not ignored. Forks a child that serves the listener with threads of its own and dies with
 * the supervisor. Returns once that is confined; if it cannot be, it serves nothing. There is
 * nothing to poll. The caller must not reap the child with wait(-1).
 */
MUST_CHECK enum status egress_start(const struct egress_plan *plan, struct egress_proxy **proxy,
                                    struct error *error);

/*
 * How many of its questions wait for people, in memory that the supervisor's forks share too. It
 * lasts until egress_free(). NULL without a proxy.
 */
const atomic_int *egress_held(const struct egress_proxy *proxy);

/* Ends the proxy and its connections at once, and gives the outcome's `hosts`. */
MUST_CHECK enum status egress_finish(struct egress_proxy *proxy, json_t **hosts,
                                     struct error *error);

/*
 * For a proxy that outlasts a call, in any fork of its supervisor: the hosts that were asked for
 * after `since_ms` on the steady clock, and all others that no call has been given yet.
 */
MUST_CHECK enum status egress_list_hosts(const struct egress_proxy *proxy, int64_t since_ms,
                                         json_t **hosts, struct error *error);

/* The hosts that egress_list_hosts() has yet to give. They stay so. */
MUST_CHECK enum status egress_peek_hosts(const struct egress_proxy *proxy, json_t **hosts,
                                         struct error *error);

/* Ends the proxy, whose hosts can still be listed. */
void egress_stop(struct egress_proxy *proxy);

/* Ends the proxy too, if it still runs. */
void egress_free(struct egress_proxy *proxy);
DEFINE_CLEANUP(cleanup_egress, struct egress_proxy, egress_free)
#define AUTO_EGRESS CLEANUP(cleanup_egress)
