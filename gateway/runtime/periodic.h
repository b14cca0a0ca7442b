/* What the gateway does by the clock: it sends checkpoints, and erases what is past retention. */
#pragma once

#include "gateway/gateway.h"

MUST_CHECK enum status chores_start(struct gateway *gateway, struct chores **chores,
                                    struct error *error);

/* Before the writer stops. Frees them; NULL is skipped. */
void chores_stop(struct chores *chores);
