#include "base/thread.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"

enum status thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                         struct error *error)
{
    int failure = pthread_create(thread, NULL, body, argument);
    if (failure != 0) {
        errno = failure;
        return fail_errno(error, "cannot start the %s thread", name);
    }
    pthread_setname_np(*thread, name);
    return STATUS_OK;
}

void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t until_ms)
{
    struct timespec until = {until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000};
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until);
}

void thread_signal_fd(int event_fd)
{
    eventfd_write(event_fd, 1); /* fails only if the counter is full, and so readable already */
}

void thread_ask_to_stop(pthread_mutex_t *mutex, pthread_cond_t *condition, bool *is_stopping)
{
    HOLD_LOCK(mutex);
    *is_stopping = true;
    pthread_cond_broadcast(condition);
}
