#include "gateway/cluster/lease_watchdog.h"

#include "base/clock.h"
#include "base/thread.h"

struct lease_watchdog {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest, and the posts */
    pthread_cond_t wake;
    struct lease_timer *timers;
    bool is_stopping;
};

static void *watch(void *context)
{
    struct lease_watchdog *watchdog = context;
    HOLD_LOCK(&watchdog->lock);
    while (!watchdog->is_stopping) {
        int64_t next_ms = INT64_MAX;
        for (const struct lease_timer *timer = watchdog->timers; timer != NULL;
             timer = timer->next) {
            if (timer->due_ms <= clock_steady_ms()) {
                thread_signal_fd(timer->cancel_fd);
            } else if (timer->due_ms < next_ms) {
                next_ms = timer->due_ms;
            }
        }
        thread_wait_until(&watchdog->wake, &watchdog->lock, next_ms);
    }
    return NULL;
}

enum status lease_watchdog_start(struct lease_watchdog **watchdog, struct error *error)
{
    AUTO_FREE struct lease_watchdog *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct lease_watchdog){.lock = PTHREAD_MUTEX_INITIALIZER,
                                       .wake = PTHREAD_COND_INITIALIZER};
    TRY(thread_start(&started->thread, "lease-watchdog", watch, started, error));
    *watchdog = TAKE(started);
    return STATUS_OK;
}

void lease_watchdog_stop(struct lease_watchdog *watchdog)
{
    if (watchdog == NULL) {
        return;
    }
    thread_ask_to_stop(&watchdog->lock, &watchdog->wake, &watchdog->is_stopping);
    pthread_join(watchdog->thread, NULL);
    free(watchdog);
}

void lease_watchdog_set(struct lease_watchdog *watchdog, struct lease_timer *timer, int64_t due_ms)
{
    HOLD_LOCK(&watchdog->lock);
    if (timer->due_ms == 0) {
        timer->next = watchdog->timers;
        watchdog->timers = timer;
        pthread_cond_signal(&watchdog->wake);
    }
    timer->due_ms = due_ms;
}

void lease_watchdog_remove(struct lease_watchdog *watchdog, struct lease_timer *timer)
{
    HOLD_LOCK(&watchdog->lock);
    for (struct lease_timer **link = &watchdog->timers; *link != NULL; link = &(*link)->next) {
        if (*link == timer) {
            *link = timer->next;
            return;
        }
    }
}
