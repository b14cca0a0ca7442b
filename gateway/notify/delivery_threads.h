/* The threads that empty the outbox: one for each channel, so that none waits for another. */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/config/state_dir.h"

struct delivery_threads;

/* `url` is the gateway's. Before the writer starts, which wakes the delivery threads. */
MUST_CHECK enum status delivery_threads_new(const struct state *state, const char *url,
                                            struct delivery_threads **threads, struct error *error);

/* Once the writer has started. */
MUST_CHECK enum status delivery_threads_start(struct delivery_threads *threads,
                                              struct writer *writer, struct error *error);

/* After a commit that has changed the outbox. Does not block. */
void delivery_threads_wake(struct delivery_threads *threads);

/* Gives calls in progress a moment to end. The writer must still be there. */
void delivery_threads_stop(struct delivery_threads *threads);

/* Once the writer has stopped. NULL is skipped. */
void delivery_threads_free(struct delivery_threads *threads);
