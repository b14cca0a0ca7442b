/*
 * Stops runs that write to a workspace before their leases lapse, as another node may then start
 * the next writer. It has a thread and a lock of its own, since all others may be waiting for the
 * database.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct lease_watchdog;

/* One run's place in it. The caller sets the descriptor, and keeps both until
 * lease_watchdog_remove(). */
struct lease_timer {
    int cancel_fd;
    int64_t due_ms; /* on clock_steady_ms(); 0 until it is set */
    struct lease_timer *next;
};

MUST_CHECK enum status lease_watchdog_start(struct lease_watchdog **watchdog, struct error *error);

/* Takes NULL. */
void lease_watchdog_stop(struct lease_watchdog *watchdog);

/* The descriptor is signalled at that time, unless it is put off by another call. */
void lease_watchdog_set(struct lease_watchdog *watchdog, struct lease_timer *timer, int64_t due_ms);

void lease_watchdog_remove(struct lease_watchdog *watchdog, struct lease_timer *timer);
