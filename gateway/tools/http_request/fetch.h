/* The work of http_request: a request, the redirects that it may follow, and a scrubbed result. */
#pragma once

#include "gateway/config/secrets.h"
#include "policy/policy.h"
#include "sandbox/sandbox.h"

#define FETCH_REDIRECT_LIMIT 10
#define FETCH_BODY_LIMIT (8 * MIB) /* or the profile's `output`, if that is less */

/* Everything is borrowed. */
struct fetch_job {
    const struct policy *policy;
    struct policy_action action;
    const struct secrets *secrets; /* loaded */
    uint16_t gateway_port;
    int cancel_fd; /* or -1 */
};

/*
 * Fills a zeroed outcome, blocking the calling thread. Any whole reply is TOOL_SUCCEEDED,
 * whatever its status; a request that was sent and not answered is TOOL_LOST.
 */
void fetch_run(const struct fetch_job *job, struct tool_result *outcome);
