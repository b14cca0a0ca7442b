#include "gateway/cluster/listener.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "approvals/ledger/cluster_notify.h"
#include "approvals/store/cluster.h"
#include "base/log.h"
#include "base/thread.h"

#define RECONNECT_MS 250

struct cluster_listener {
    const struct state *state;
    struct cluster_audience audience;
    pthread_t thread;
    int stop_fd;
    bool must_settle;
};

static void hear(void *context, struct slice text)
{
    struct cluster_listener *listener = context;
    const struct cluster_audience *audience = &listener->audience;
    struct cluster_notice notice;
    if (!cluster_notify_read(text, ledger_node(listener->state->ledger), &notice)) {
        return;
    }
    for (struct slice word; slice_cut(&notice.moved_actions, ' ', &word);) {
        struct id action = {0};
        slice_copy_into(word, action.text, sizeof action.text);
        waiters_announce(audience->waiters, action.text);
    }
    waiters_announce(audience->waiters, WAITERS_LOG_TOPIC);
    if (notice.outbox_changed) {
        delivery_threads_wake(audience->delivery_threads);
    }
    listener->must_settle |= notice.schedule_changed;
}

static enum status wake(struct transaction *transaction, void *context, struct error *error)
{
    (void)context, (void)error;
    transaction->schedule_changed = true;
    transaction->interpreters_changed = true;
    transaction->drafts_changed = true;
    return STATUS_OK;
}

static bool is_told_to_stop(const struct cluster_listener *listener, int within_ms)
{
    return poll(&(struct pollfd){.fd = listener->stop_fd, .events = POLLIN}, 1, within_ms) > 0;
}

static enum status listen_until_stopped(struct cluster_listener *listener, bool *was_away,
                                        struct error *error)
{
    const struct cluster_audience *audience = &listener->audience;
    CLEANUP(cleanup_store) struct store *store = NULL;
    TRY(store_open(listener->state->config->database, STORE_READ, &store, error));
    TRY(store_listen(store, error));
    if (*was_away) {
        log_info("the other nodes are heard again");
    }
    *was_away = false;
    /* Anything may have happened while nobody listened. */
    waiters_announce_all(audience->waiters);
    listener->must_settle = true;
    while (!is_told_to_stop(listener, 0)) {
        struct error ignored;
        listener->must_settle = listener->must_settle &&
                                writer_call(audience->writer, wake, NULL, &ignored) != STATUS_OK;
        TRY(store_await_notices(store, listener->stop_fd, listener->must_settle ? RECONNECT_MS : -1,
                                hear, listener, error));
    }
    return STATUS_OK;
}

static void *serve(void *listener)
{
    struct error error;
    bool was_away = false;
    while (listen_until_stopped(listener, &was_away, &error) != STATUS_OK &&
           !is_told_to_stop(listener, RECONNECT_MS)) {
        if (!was_away) {
            log_warning("the other nodes cannot be heard: %s", error.message);
        }
        was_away = true;
    }
    return NULL;
}

enum status cluster_listener_start(const struct state *state, struct cluster_audience audience,
                                   struct cluster_listener **listener, struct error *error)
{
    if (!ledger_is_shared(state->ledger)) {
        return STATUS_OK;
    }
    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC);
    AUTO_FREE struct cluster_listener *started = stop_fd < 0 ? NULL : malloc(sizeof *started);
    if (started == NULL) {
        return fail_errno(error, "cannot listen for other nodes");
    }
    *started = (struct cluster_listener){.state = state, .audience = audience, .stop_fd = stop_fd};
    TRY(thread_start(&started->thread, "cluster", serve, started, error));
    stop_fd = -1;
    *listener = TAKE(started);
    return STATUS_OK;
}

void cluster_listener_stop(struct cluster_listener *listener)
{
    if (listener != NULL) {
        thread_signal_fd(listener->stop_fd);
        pthread_join(listener->thread, NULL);
        fd_close(&listener->stop_fd);
        free(listener);
    }
}
