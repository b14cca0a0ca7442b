/*
 * The body of a request by code that does not stand in its arguments. If people are asked, a copy
 * lies with the action's staged files, and is then kept as its review files would be.
 */
#pragma once

#include "gateway/pipeline/pipeline.h"

/* An empty file without a name, in the state folder, for the proxy to write the body to. */
MUST_CHECK enum status body_file_make(const struct config *config, int *fd, struct error *error);

static inline bool body_file_is_at_hand(const struct pipeline_call *call)
{
    return call->body.held_secrets != NULL;
}

/* For a worker: stages that copy, and sets `has_body_file`, if the call may be held. */
MUST_CHECK enum status body_file_stage(struct pipeline_call *call, struct error *error);

/* The one reader. Blocks, to check all of it against the action's `body_sha256`. */
MUST_CHECK enum status body_file_open(const struct state *state, const struct action *action,
                                      int *fd, struct error *error);
