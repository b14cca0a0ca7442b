#include "gateway/runtime/workers.h"

#include "base/thread.h"

#define THREAD_COUNT 6
#define THREADS_PER_OWNER 2
#define MOST_WAITING 4096
#define MOST_WAITING_PER_OWNER 1024

struct workers {
    pthread_t threads[THREAD_COUNT];
    size_t thread_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct worker_task *first;
    struct id served[THREAD_COUNT]; /* the owners of the tasks in progress */
    size_t started_count;
    bool is_stopping;
};

static bool has_its_share(const struct workers *workers, const struct id *owner)
{
    size_t count = 0;
    for (size_t at = 0; at < THREAD_COUNT && owner->text[0] != '\0'; at++) {
        count += id_is(owner, workers->served[at].text);
    }
    return count >= THREADS_PER_OWNER;
}

/* A task that is passed over is taken later by one of the threads that serve its owner. */
static struct worker_task *take(struct workers *workers, struct id *served)
{
    HOLD_LOCK(&workers->lock);
    *served = id_from(NULL);
    for (;;) {
        struct worker_task **link = &workers->first;
        while (*link != NULL && has_its_share(workers, &(*link)->owner)) {
            link = &(*link)->next;
        }
        struct worker_task *task = *link;
        if (task != NULL) {
            *link = task->next;
            *served = task->owner;
            if (workers->first != NULL) {
                pthread_cond_signal(&workers->wake);
            }
        }
        if (task != NULL || workers->is_stopping) {
            return task;
        }
        pthread_cond_wait(&workers->wake, &workers->lock);
    }
}

static void *work(void *context)
{
    struct workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    struct id *served = &workers->served[workers->started_count++];
    pthread_mutex_unlock(&workers->lock);
    struct worker_task *task = NULL;
    while ((task = take(workers, served)) != NULL) {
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
    thread_ask_to_stop(&workers->lock, &workers->wake, &workers->is_stopping);
    for (size_t at = 0; at < workers->thread_count; at++) {
        pthread_join(workers->threads[at], NULL);
    }
    free(workers);
}

enum status workers_send(struct workers *workers, struct worker_task *task, struct error *error)
{
    HOLD_LOCK(&workers->lock);
    size_t waiting = 0;
    size_t own = 0;
    struct worker_task **link = &workers->first;
    for (; *link != NULL; link = &(*link)->next) {
        waiting++;
        own += id_is(&task->owner, (*link)->owner.text);
    }
    if (waiting >= MOST_WAITING || own >= MOST_WAITING_PER_OWNER) {
        return fail(error, STATUS_UNAVAILABLE, "the gateway is too busy; try again shortly");
    }
    task->next = NULL;
    *link = task;
    pthread_cond_signal(&workers->wake);
    return STATUS_OK;
}
