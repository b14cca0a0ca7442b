#include "gateway/runtime/waiters.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/slice.h"
#include "base/thread.h"

#define BUCKET_COUNT 4096
#define NUDGE_SERIAL 0

/* Deadlines are met this coarsely, so that thousands of them cost a few passes a second. */
#define DEADLINE_GRAIN_MS 20

struct bucket {
    struct waiter *first;
    uint64_t version;
};

struct waiters {
    pthread_t thread;
    bool has_thread;
    int poll_fd;
    int nudge_fd;

    pthread_mutex_t lock; /* guards the rest */
    struct bucket buckets[BUCKET_COUNT];
    uint64_t added;
    int64_t next_deadline_ms;
    bool is_closed;
};

static size_t place_of(const char *topic)
{
    return slice_spread(slice_of(topic), BUCKET_COUNT);
}

/* Unlinks the waiter at `link`, which must not be touched after this. */
static void wake(struct waiters *waiters, struct waiter **link, bool is_over)
{
    struct waiter *waiter = *link;
    *link = waiter->next;
    if (waiter->client_fd >= 0) {
        epoll_ctl(waiters->poll_fd, EPOLL_CTL_DEL, waiter->client_fd, NULL);
    }
    waiter->is_over = is_over;
    waiter->wake(waiter->context);
}

static void end_those_due(struct waiters *waiters, int64_t now_ms)
{
    waiters->next_deadline_ms = INT64_MAX;
    for (size_t place = 0; place < BUCKET_COUNT; place++) {
        for (struct waiter **link = &waiters->buckets[place].first; *link != NULL;) {
            int64_t until_ms = (*link)->until_ms;
            if (until_ms <= now_ms) {
                wake(waiters, link, true);
                continue;
            }
            if (until_ms < waiters->next_deadline_ms) {
                waiters->next_deadline_ms = until_ms;
            }
            link = &(*link)->next;
        }
    }
}

/* By serial, since the waiter may have been woken and freed after the event was reported. */
static void end_hung_up(struct waiters *waiters, uint64_t serial)
{
    struct waiter **link = &waiters->buckets[serial % BUCKET_COUNT].first;
    while (*link != NULL && (*link)->serial != serial) {
        link = &(*link)->next;
    }
    if (*link != NULL) {
        wake(waiters, link, true);
    }
}

/* Returns how long to sleep, in milliseconds, or 0 once closed. */
static int attend(struct waiters *waiters, const struct epoll_event *events, int count)
{
    HOLD_LOCK(&waiters->lock);
    for (int at = 0; at < count; at++) {
        eventfd_t nudges = 0;
        if (events[at].data.u64 == NUDGE_SERIAL) {
            eventfd_read(waiters->nudge_fd, &nudges);
        } else {
            end_hung_up(waiters, events[at].data.u64);
        }
    }
    int64_t now_ms = clock_steady_ms();
    if (waiters->next_deadline_ms <= now_ms) {
        end_those_due(waiters, now_ms);
    }
    int64_t span_ms = waiters->next_deadline_ms - now_ms;
    span_ms = span_ms < DEADLINE_GRAIN_MS ? DEADLINE_GRAIN_MS : span_ms;
    return waiters->is_closed ? 0 : (int)(span_ms > INT_MAX ? INT_MAX : span_ms);
}

static void *watch(void *waiters)
{
    struct epoll_event events[64];
    int count = 0;
    int span_ms = 0;
    while ((span_ms = attend(waiters, events, count)) > 0) {
        count = epoll_wait(((struct waiters *)waiters)->poll_fd, events, COUNT_OF(events), span_ms);
    }
    return NULL;
}

enum status waiters_start(struct waiters **waiters, struct error *error)
{
    struct waiters *started = calloc(1, sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *waiters = started;
    pthread_mutex_init(&started->lock, NULL);
    started->next_deadline_ms = INT64_MAX;
    started->poll_fd = epoll_create1(EPOLL_CLOEXEC);
    started->nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event nudge = {.events = EPOLLIN, .data.u64 = NUDGE_SERIAL};
    if (epoll_ctl(started->poll_fd, EPOLL_CTL_ADD, started->nudge_fd, &nudge) != 0) {
        return fail_errno(error, "cannot watch waiting clients");
    }
    TRY(thread_start(&started->thread, "waiters", watch, started, error));
    started->has_thread = true;
    return STATUS_OK;
}

void waiters_close(struct waiters *waiters)
{
    HOLD_LOCK(&waiters->lock);
    waiters->is_closed = true;
    end_those_due(waiters, INT64_MAX);
    thread_signal_fd(waiters->nudge_fd);
}

void waiters_free(struct waiters *waiters)
{
    if (waiters == NULL) {
        return;
    }
    if (waiters->has_thread) {
        pthread_join(waiters->thread, NULL);
    }
    fd_close(&waiters->poll_fd);
    fd_close(&waiters->nudge_fd);
    free(waiters);
}

uint64_t waiters_version(struct waiters *waiters, const char *topic)
{
    HOLD_LOCK(&waiters->lock);
    return waiters->buckets[place_of(topic)].version;
}

void waiters_add(struct waiters *waiters, struct waiter *waiter, uint64_t version)
{
    HOLD_LOCK(&waiters->lock);
    size_t place = place_of(waiter->topic);
    struct bucket *bucket = &waiters->buckets[place];
    if (waiters->is_closed || bucket->version != version) {
        waiter->is_over = waiters->is_closed;
        waiter->wake(waiter->context);
        return;
    }
    waiter->serial = ++waiters->added * BUCKET_COUNT + place;
    waiter->next = bucket->first;
    bucket->first = waiter;
    if (waiter->client_fd >= 0) {
        /* Should this fail, a client that has gone is only noticed at its deadline. */
        struct epoll_event hang_up = {.events = EPOLLRDHUP, .data.u64 = waiter->serial};
        epoll_ctl(waiters->poll_fd, EPOLL_CTL_ADD, waiter->client_fd, &hang_up);
    }
    if (waiter->until_ms < waiters->next_deadline_ms) {
        waiters->next_deadline_ms = waiter->until_ms;
        thread_signal_fd(waiters->nudge_fd);
    }
}

void waiters_announce(struct waiters *waiters, const char *topic)
{
    HOLD_LOCK(&waiters->lock);
    struct bucket *bucket = &waiters->buckets[place_of(topic)];
    bucket->version++;
    for (struct waiter **link = &bucket->first; *link != NULL;) {
        if (strcmp((*link)->topic, topic) == 0) {
            wake(waiters, link, false);
        } else {
            link = &(*link)->next;
        }
    }
}

void waiters_announce_all(struct waiters *waiters)
{
    HOLD_LOCK(&waiters->lock);
    for (struct bucket *bucket = waiters->buckets; bucket < waiters->buckets + BUCKET_COUNT;
         bucket++) {
        bucket->version++;
        while (bucket->first != NULL) {
            wake(waiters, &bucket->first, false);
        }
    }
}
