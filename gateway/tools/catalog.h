/* The tools of one agent as a model reads about them, whichever protocol carries the words. */
#pragma once

#include "gateway/config/secrets.h"
#include "gateway/mcp/client/upstream.h"

#define CATALOG_REASON_LIMIT (16 * KIB)

/* Bits. */
enum catalog_part {
    CATALOG_GATEWAY_TOOLS = 1 << 0, /* built in or upstream: the gateway runs them */
    CATALOG_CALLER_TOOLS = 1 << 1,  /* those that `caller_tools` names without a wildcard */
};

/*
 * A new array of {name, description, inputSchema}, to which an upstream tool adds what its server
 * says. A tool whose every call would be denied is left out. The descriptions state the profile's
 * limits and rules, and change only with them. `profile` may be NULL. Does not block.
 */
MUST_CHECK enum status catalog_list(struct upstreams *upstreams, const struct secrets *secrets,
                                    const struct policy_profile *profile, unsigned parts,
                                    json_t **tools, struct error *error);

/*
 * A model has nowhere to give its reason but the arguments, so the schemas of the built-in tools
 * have one more, `reason`. This moves it out of `args` into `reason`, which is left alone if there
 * is none. Other tools' arguments are their own, and stay whole.
 */
MUST_CHECK enum status catalog_take_reason(const struct policy_profile *profile, const char *tool,
                                           json_t *args, json_t **reason, struct error *error);
