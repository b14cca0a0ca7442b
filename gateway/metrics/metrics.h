/* Metrics that are read when asked for: from the database, and of the process. */
#pragma once

#include "gateway/config/state_dir.h"
#include "gateway/metrics/exposition.h"

/* What the database says, which is the same on every node. Fails without adding anything. */
MUST_CHECK enum status metrics_add_stored(struct exposition *out, const struct state *state,
                                          struct error *error);

/* The usual process_* metrics. Any that cannot be read is left out. */
void metrics_add_process(struct exposition *out);
