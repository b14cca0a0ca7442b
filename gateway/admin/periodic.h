/* What the gateway does by the clock: it sends checkpoints, and erases what is past retention. */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/config/state_dir.h"

struct periodic;

MUST_CHECK enum status periodic_start(const struct state *state, struct writer *writer,
                                      struct periodic **periodic, struct error *error);

/* Before the writer stops. Frees them; NULL is skipped. */
void periodic_stop(struct periodic *periodic);
