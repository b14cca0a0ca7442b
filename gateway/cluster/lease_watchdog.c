#include "gateway/cluster/lease_watchdog.h"

#include "base/clock.h"
#include "base/thread.h"

struct fence {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest, and the posts */
    pthread_cond_t wake;
    struct fence_post *posts;
    bool is_stopping;
};

static void *watch(void *context)
{
    struct fence *fence = context;
    HOLD_LOCK(&fence->lock);
    while (!fence->is_stopping) {
        int64_t next_ms = INT64_MAX;
        for (const struct fence_post *post = fence->posts; post != NULL; post = post->next) {
            if (post->due_ms <= clock_steady_ms()) {
                thread_signal_fd(post->cancel_fd);
            } else if (post->due_ms < next_ms) {
                next_ms = post->due_ms;
            }
        }
        thread_wait_until(&fence->wake, &fence->lock, next_ms);
    }
    return NULL;
}

enum status fence_start(struct fence **fence, struct error *error)
{
    AUTO_FREE struct fence *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct fence){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    TRY(thread_start(&started->thread, "fence", watch, started, error));
    *fence = TAKE(started);
    return STATUS_OK;
}

void fence_stop(struct fence *fence)
{
    if (fence == NULL) {
        return;
    }
    thread_ask_to_stop(&fence->lock, &fence->wake, &fence->is_stopping);
    pthread_join(fence->thread, NULL);
    free(fence);
}

void fence_set(struct fence *fence, struct fence_post *post, int64_t due_ms)
{
    HOLD_LOCK(&fence->lock);
    if (post->due_ms == 0) {
        post->next = fence->posts;
        fence->posts = post;
        pthread_cond_signal(&fence->wake);
    }
    post->due_ms = due_ms;
}

void fence_remove(struct fence *fence, struct fence_post *post)
{
    HOLD_LOCK(&fence->lock);
    for (struct fence_post **link = &fence->posts; *link != NULL; link = &(*link)->next) {
        if (*link == post) {
            *link = post->next;
            return;
        }
    }
}
