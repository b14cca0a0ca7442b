/* Where the secrets of assent.yaml come from, as it writes them. */
#pragma once

#include "gateway/config/config.h"

struct secret_sources {
    struct string_list files; /* the TLS key too */
    struct string_list variables;
};

void secret_sources_release(struct secret_sources *sources);
#define AUTO_SECRET_SOURCES CLEANUP(secret_sources_release)

/* Fills zeroed lists. The secrets need not be loaded. */
MUST_CHECK enum status secret_sources_list(const struct config *config,
                                           struct secret_sources *sources, struct error *error);
