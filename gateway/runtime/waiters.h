/*
 * Clients that wait for something to change, without a thread each.
 *
 * To miss no change: take the topic's version, look at the database, and only then add a waiter
 * with that version. It wakes at once if the topic has changed in between.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Topics are actions' ids, and this one, which changes with every commit that adds a record. */
#define WAITERS_LOG_TOPIC "log"

/* Owned by the caller, who leaves it alone until `wake` is called. */
struct waiter {
    const char *topic;
    int64_t until_ms;            /* on clock_steady_ms() */
    int client_fd;               /* whose hanging up ends the wait; or -1 */
    void (*wake)(void *context); /* once, on any thread, and must not block */
    void *context;

    /* Set before waking: the time is up, the client has gone, or the gateway is stopping. */
    bool is_over;

    uint64_t serial;
    struct waiter *next;
};

struct waiters;

MUST_CHECK enum status waiters_start(struct waiters **waiters, struct error *error);

/* Ends every wait, and from now on ends new ones at once. */
void waiters_close(struct waiters *waiters);

/* After waiters_close(). NULL is skipped. */
void waiters_free(struct waiters *waiters);

uint64_t waiters_version(struct waiters *waiters, const char *topic);
void waiters_add(struct waiters *waiters, struct waiter *waiter, uint64_t version);
void waiters_announce(struct waiters *waiters, const char *topic);
void waiters_announce_all(struct waiters *waiters);
