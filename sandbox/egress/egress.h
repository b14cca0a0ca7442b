/* The egress proxy: a sandbox's only way out, for a job with a network. */
#pragma once

#include <stdatomic.h>

#include "sandbox/confine/owner.h"
#include "sandbox/confine/seccomp.h"
#include "sandbox/egress/trust/authority.h"
#include "sandbox/sandbox.h"

struct egress_proxy;

/* All of it is borrowed. */
struct egress_plan {
    const struct sandbox_job *job;
    const struct seccomp_filters *filters;
    struct owner owner;
    uint16_t gateway_port;
};

/*
 * For the job's supervisor: one thread, in the host's network, with the right to mount and with
 * SIGCHLD not ignored. Forks the proxy, which makes the sandbox's network while the caller builds
 * its root, and dies with the supervisor. The caller must not reap it with wait(-1).
 */
MUST_CHECK enum status egress_start(const struct egress_plan *plan, struct egress_proxy **proxy,
                                    struct error *error);

/*
 * Moves the caller into the sandbox's network for good, so that the sandbox inherits it. Gives the
 * certificate that the sandbox is to trust, which is empty the second time.
 */
MUST_CHECK enum status egress_enter(struct egress_proxy *proxy,
                                    struct authority_certificate *certificate, struct error *error);

/* After that, and before code runs: until the network is whole and the proxy is confined. */
MUST_CHECK enum status egress_await_ready(struct egress_proxy *proxy, struct error *error);

/* Before egress_stop(): a sentence for the agent if not every program can reach a host, or NULL. */
const char *egress_lack(const struct egress_proxy *proxy);

/* The gateway's end of its line for questions: see question_line.h. -1 if none, or for NULL. */
int egress_line(const struct egress_proxy *proxy);

/*
 * How many of its questions wait for people, in memory that the supervisor's forks share too. It
 * lasts until egress_free(). NULL without a proxy.
 */
const atomic_int *egress_held(const struct egress_proxy *proxy);

/*
 * An outcome's `hosts`, in the supervisor or any fork of it: those that were asked for after
 * `since_ms` on the steady clock, and all others that no call has been given yet.
 */
MUST_CHECK enum status egress_list_hosts(const struct egress_proxy *proxy, int64_t since_ms,
                                         json_t **hosts, struct error *error);

/* The hosts that egress_list_hosts() has yet to give. They stay so. */
MUST_CHECK enum status egress_peek_hosts(const struct egress_proxy *proxy, json_t **hosts,
                                         struct error *error);

/*
 * Once none of the sandbox's processes is left. A program may send and exit before the proxy has
 * even connected, so this waits a few seconds for all of that to be passed on. False if it has not
 * been.
 */
MUST_CHECK bool egress_drain(const struct egress_proxy *proxy);

/* Ends the proxy, whose hosts can still be listed. */
void egress_stop(struct egress_proxy *proxy);

/* Ends the proxy too, if it still runs. */
void egress_free(struct egress_proxy *proxy);
DEFINE_CLEANUP(cleanup_egress, struct egress_proxy, egress_free)
#define AUTO_EGRESS CLEANUP(cleanup_egress)
