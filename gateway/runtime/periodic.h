/* What the gateway does by the clock: it sends checkpoints, and erases what is past retention. */
#pragma once

#include "gateway/gateway.h"

MUST_CHECK enum status periodic_start(struct gateway *gateway, struct periodic **periodic,
                                      struct error *error);

/* Before the writer stops. Frees them; NULL is skipped. */
void periodic_stop(struct periodic *periodic);
