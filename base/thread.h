/* Small conveniences over POSIX threads. */
#pragma once

#include <pthread.h>

#include "base/cleanup.h"
#include "base/error.h"

DEFINE_CLEANUP(cleanup_lock, pthread_mutex_t, pthread_mutex_unlock)

static inline pthread_mutex_t *thread_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

/* Holds the mutex to the end of the scope. */
#define HOLD_LOCK(mutex) \
    CLEANUP(cleanup_lock) __attribute__((unused)) pthread_mutex_t *held_lock_ = thread_lock(mutex)

/* `name` shows in ps and debuggers; at most 15 bytes. */
MUST_CHECK enum status thread_start(pthread_t *thread, const char *name, void *(*body)(void *),
                                    void *argument, struct error *error);

/* Waits for the condition, or until clock_steady_ms() reaches `until_ms`. */
void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t until_ms);

/* Sets the flag under the mutex, and wakes whoever waits for the condition. */
void thread_ask_to_stop(pthread_mutex_t *mutex, pthread_cond_t *condition, bool *is_stopping);

/* Makes an eventfd readable. */
void thread_signal_fd(int event_fd);
