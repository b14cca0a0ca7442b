/* A serving gateway: its parts, and the order in which they start and stop. */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/config/state_dir.h"
#include "sandbox/sandbox.h"

/* Does not change between start and stop, and any thread may use its parts. */
struct gateway {
    struct state state;
    uint16_t port;
    char *url; /* where people find it, without a final slash */

    struct auth *auth;
    struct sandbox_executor *executor;
    struct workers *workers;
    struct waiters *waiters;
    struct runners *runners;
    struct interpreter_handles *interpreter_handles;
    struct verifiers *verifiers;
    struct plan_runner *plan_runner;
    struct delivery_threads *delivery_threads;
    struct periodic *periodic;
    struct health *health;
    struct cluster_listener *cluster_listener;
    struct writer *writer;
    struct http_server *server;
};

/*
 * Serves the state folder until SIGTERM or SIGINT, then lets the runs in progress end; a second
 * signal stops them. SIGHUP reloads the policy and the certificate. `listen` overrides the
 * configuration, or is NULL.
 */
MUST_CHECK enum status gateway_serve(const char *folder, const struct config_listen *listen,
                                     struct error *error);
