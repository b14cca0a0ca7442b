/* A serving gateway: its parts, and the order in which they start and stop. */
#pragma once

#include "gateway/config/config.h"

/*
 * Serves the state folder until SIGTERM or SIGINT, then lets the runs in progress end; a second
 * signal stops them. SIGHUP reloads the policy and the certificate. `listen` overrides the
 * configuration, or is NULL.
 */
MUST_CHECK enum status gateway_serve(const char *folder, const struct config_listen *listen,
                                     struct error *error);
