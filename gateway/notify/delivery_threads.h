/* The threads that empty the outbox: one for each channel, so that none waits for another. */
#pragma once

#include "gateway/gateway.h"

/* Loads the channels' secrets. Before the writer starts, which wakes the couriers. */
MUST_CHECK enum status couriers_new(struct gateway *gateway, struct couriers **couriers,
                                    struct error *error);

/* Once the writer has started. */
MUST_CHECK enum status couriers_start(struct couriers *couriers, struct error *error);

/* After a commit that has changed the outbox. Does not block. */
void couriers_wake(struct couriers *couriers);

/* Gives calls in progress a moment to end. The writer must still be there. */
void couriers_stop(struct couriers *couriers);

/* Once the writer has stopped. NULL is skipped. */
void couriers_free(struct couriers *couriers);
