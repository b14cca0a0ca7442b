/* Brings the policy file into force, or where the policy is governed, into the queue. */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/config/state_dir.h"

/* Before the writer starts. A broken file is a failure. */
MUST_CHECK enum status reload_at_start(const struct state *state, struct error *error);

/* While serving. A broken file leaves the old policy in force; either way the logs say so. */
void reload_policy(const struct state *state, struct writer *writer);
