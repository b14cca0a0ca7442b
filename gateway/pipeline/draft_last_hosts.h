/* The hosts that a draft's background processes asked for after its last call, for the log. */
#pragma once

#include "gateway/pipeline/pipeline.h"

/*
 * For the folder of a draft that has ended, before it is removed. Blocks. `writer` is NULL outside
 * the gateway.
 */
MUST_CHECK enum status draft_last_hosts_record(const struct state *state, struct writer *writer,
                                               const char *folder, struct error *error);
