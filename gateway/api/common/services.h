/* What handlers use besides the server's own parts. Does not change while the gateway serves. */
#pragma once

#include "gateway/pipeline/runners.h"
#include "gateway/runtime/health.h"

struct services {
    const struct state *state;
    const struct pipeline *pipeline;
    struct upstreams *upstreams;
    struct runners *runners;
    struct health *health;
};
