/* What a serving gateway keeps for signing people in. Any thread may use it. */
#pragma once

#include "gateway/auth/oidc_provider.h"
#include "gateway/auth/origin.h"
#include "gateway/auth/session.h"
#include "gateway/auth/throttle.h"
#include "gateway/config/config.h"
#include "gateway/runtime/workers.h"

/* Threads apart from the gateway's, so that strangers at the door cannot hold up agents. */
struct auth_lane {
    struct workers *workers;
    atomic_int waiting;
};

struct auth {
    const struct sign_in_settings *settings;
    struct site site;
    struct oidc_provider *provider; /* NULL without single sign-on */

    struct auth_lane hashing;
    struct auth_lane fetching;

    /* Of failed tries, on this node. */
    struct throttle names;
    struct throttle addresses;

    /* By person: each enrolment lengthens a history that is read at every change of people. */
    struct throttle enrolments;

    /* Of records about people who did not get in. Only the writer counts the rest. */
    struct throttle records;
    int64_t unlogged;
};

/* `config` must outlast it. Stop it after a failure too. */
MUST_CHECK enum status auth_start(const struct config *config, uint16_t port, struct auth **auth,
                                  struct error *error);
void auth_stop(struct auth *auth);

/* Within the writer: whether one more refusal of a stranger may be logged. Else it is counted. */
bool auth_may_log(struct auth *auth, const char *topic);

/* Logs a refused sign-in, whose cause is in `error`, if it may; then passes the status on. */
MUST_CHECK enum status auth_refuse(struct auth *auth, struct transaction *transaction,
                                   const struct sign_in *sign_in, enum status status,
                                   struct error *error);

/* Takes a try from the address and, unless it is NULL, from the name. Else STATUS_THROTTLED. */
MUST_CHECK enum status auth_take_try(struct auth *auth, const struct host *address,
                                     const char *name, int64_t *retry_after_ms,
                                     struct error *error);

/* A try that succeeded does not count. */
void auth_refund_try(struct auth *auth, const struct host *address, const char *name);
