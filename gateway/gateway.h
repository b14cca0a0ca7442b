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
    struct contacts *contacts;
    struct verifiers *verifiers;
    struct planner *planner;
    struct couriers *couriers;
    struct chores *chores;
    struct pulse *pulse;
    struct peers *peers;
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
