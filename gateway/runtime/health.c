#include "gateway/runtime/health.h"

#include <poll.h>

#include "base/clock.h"
#include "base/thread.h"

#define OVERDUE_MS (3 * SECOND_MS)
#define NOT_OUT INT64_MAX

struct health {
    struct writer *writer;
    struct sandbox_executor *executor;
    struct writer_command trial_write;
    _Atomic int64_t write_due_ms;

    pthread_mutex_t lock; /* guards the rest */
    int echo_fd;
    int64_t echo_due_ms;
};

static void end_trial_write(struct writer_command *command)
{
    struct health *health = command->context;
    health->write_due_ms = NOT_OUT;
}

enum status health_new(struct writer *writer, struct sandbox_executor *executor,
                       struct health **health, struct error *error)
{
    *health = malloc(sizeof **health);
    if (*health == NULL) {
        return fail_memory(error);
    }
    **health = (struct health){
        .writer = writer,
        .executor = executor,
        /* Its transaction takes the log's lock, which is trial enough. */
        .trial_write = {.apply = writer_step_nothing, .done = end_trial_write, .context = *health},
        .write_due_ms = NOT_OUT,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .echo_fd = -1,
    };
    return STATUS_OK;
}

void health_free(struct health *health)
{
    if (health != NULL) {
        fd_close(&health->echo_fd);
        free(health);
    }
}

bool health_of_writer(struct health *health)
{
    int64_t now_ms = clock_steady_ms();
    int64_t due_ms = NOT_OUT;
    if (atomic_compare_exchange_strong(&health->write_due_ms, &due_ms, now_ms + OVERDUE_MS)) {
        writer_send(health->writer, &health->trial_write);
    }
    return now_ms < due_ms && writer_is_healthy(health->writer);
}

bool health_of_executor(struct health *health)
{
    HOLD_LOCK(&health->lock);
    struct pollfd echo = {.fd = health->echo_fd, .events = POLLIN};
    if (echo.fd >= 0 && poll(&echo, 1, 0) != 1) {
        return clock_steady_ms() < health->echo_due_ms;
    }
    fd_close(&health->echo_fd);
    health->echo_due_ms = clock_steady_ms() + OVERDUE_MS;
    struct error ignored;
    return sandbox_executor_ping(health->executor, &health->echo_fd, &ignored) == STATUS_OK;
}
