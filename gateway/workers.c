#include "gateway/workers.h"

#include "base/thread.h"

#define THREAD_COUNT 4
#define MOST_WAITING 4096

struct workers {
    pthread_t threads[THREAD_COUNT];
    size_t thread_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct worker_task *first;
    struct worker_task *last;
    size_t waiting;
    bool is_stopping;
};

static struct worker_task *take(struct workers *workers)
{
    HOLD_LOCK(&workers->lock);
    while (workers->first == NULL && !workers->is_stopping) {
        pthread_cond_wait(&workers->wake, &workers->lock);
    }
    struct worker_task *task = workers->first;
    if (task != NULL) {
        workers->first = task->next;
        workers->waiting--;
    }
    return task;
}

static void *work(void *workers)
{
    struct worker_task *task = NULL;
    while ((task = take(workers)) != NULL) {
        task->run(task->context);
    }
    return NULL;
}

enum status workers_start(struct workers **workers, struct error *error)
{
    struct workers *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started =
        (struct workers){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    *workers = started;
    for (; started->thread_count < THREAD_COUNT; started->thread_count++) {
        TRY(thread_start(&started->threads[started->thread_count], "worker", work, started, error));
    }
    return STATUS_OK;
}

void workers_stop(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->lock);
    for (size_t at = 0; at < workers->thread_count; at++) {
        pthread_join(workers->threads[at], NULL);
    }
    free(workers);
}

enum status workers_send(struct workers *workers, struct worker_task *task, struct error *error)
{
    HOLD_LOCK(&workers->lock);
    if (workers->waiting == MOST_WAITING) {
        return fail(error, STATUS_UNAVAILABLE, "the gateway is too busy; try again shortly");
    }
    task->next = NULL;
    if (workers->first == NULL) {
        workers->first = task;
    } else {
        workers->last->next = task;
    }
    workers->last = task;
    workers->waiting++;
    pthread_cond_signal(&workers->wake);
    return STATUS_OK;
}
