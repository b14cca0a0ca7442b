/* The threads that empty the outbox: one for each channel, so that none waits for another. */
#pragma once

#include "gateway/gateway.h"

/* Loads the channels' secrets. Before the writer starts, which wakes the delivery threads. */
MUST_CHECK enum status delivery_threads_new(struct gateway *gateway,
                                            struct delivery_threads **delivery_threads,
                                            struct error *error);

/* Once the writer has started. */
MUST_CHECK enum status delivery_threads_start(struct delivery_threads *delivery_threads,
                                              struct error *error);

/* After a commit that has changed the outbox. Does not block. */
void delivery_threads_wake(struct delivery_threads *delivery_threads);

/* Gives calls in progress a moment to end. The writer must still be there. */
void delivery_threads_stop(struct delivery_threads *delivery_threads);

/* Once the writer has stopped. NULL is skipped. */
void delivery_threads_free(struct delivery_threads *delivery_threads);
