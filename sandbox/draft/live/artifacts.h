/*
 * A draft's /tmp/artifacts. Its files stay, since any process may still be writing one. A call
 * gives those that have changed since the last time that any were given before it began.
 */
#pragma once

#include "sandbox/draft/live/sandbox.h"

/* Before a call: makes the folder if it is missing, and gives that time. */
int64_t draft_artifacts_prepare(const struct draft_sandbox *draft);

MUST_CHECK enum status draft_artifacts_collect(const struct draft_sandbox *draft,
                                               const struct sandbox_job *job, int64_t since_ns,
                                               json_t *result, struct error *error);
