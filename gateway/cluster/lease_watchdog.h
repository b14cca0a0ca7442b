/*
 * Stops runs that write to a workspace before their leases lapse, as another node may then start
 * the next writer. It has a thread and a lock of its own, since all others may be waiting for the
 * database.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct fence;

/* One run's place in it. The caller sets the descriptor, and keeps both until fence_remove(). */
struct fence_post {
    int cancel_fd;
    int64_t due_ms; /* on clock_steady_ms(); 0 until it is set */
    struct fence_post *next;
};

MUST_CHECK enum status fence_start(struct fence **fence, struct error *error);

/* Takes NULL. */
void fence_stop(struct fence *fence);

/* The descriptor is signalled at that time, unless it is put off by another call. */
void fence_set(struct fence *fence, struct fence_post *post, int64_t due_ms);

void fence_remove(struct fence *fence, struct fence_post *post);
