#include "gateway/cluster/listener.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "approvals/ledger/cluster_notify.h"
#include "approvals/store/cluster.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/notify/delivery_threads.h"
#include "gateway/runtime/waiters.h"

#define RECONNECT_MS 250

struct cluster_listener {
    struct gateway *gateway;
    pthread_t thread;
    int stop_fd;
    bool must_settle;
};

static bool is_our_private_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           (about.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/* A digest binds its workspace's path, so with two paths no node could run the other's actions. */
static enum status agree(struct transaction *transaction, void *context, struct error *error)
{
    struct config *config = context;
    struct file_path written;
    struct file_path own;
    TRY(file_path_resolve(&written, config->folder, STATE_WORKSPACES, error));
    TRY(file_make_folders(written.text, 0700, error));
    if (realpath(written.text, own.text) == NULL) {
        return fail_errno(error, "%s", written.text);
    }
    AUTO_STRINGS struct string_list agreed = {0};
    TRY(store_workspaces_read(transaction->store, &agreed, error));
    if (agreed.count == 1 && strcmp(agreed.items[0], own.text) != 0) {
        if (is_our_private_folder(agreed.items[0])) {
            log_info("default workspaces are in %s, as on the other nodes", agreed.items[0]);
            config->workspaces = strdup(agreed.items[0]);
            return config->workspaces == NULL ? fail_memory(error) : STATUS_OK;
        }
        log_warning(
            "default workspaces were in %s, which is no private folder here, and are now in "
            "%s; all nodes need them at one path",
            agreed.items[0], own.text);
    }
    return store_workspaces_write(transaction->store, own.text, error);
}

enum status cluster_agree_on_workspaces(struct state *state, struct error *error)
{
    return ledger_is_shared(state->ledger)
               ? ledger_write(state->ledger, agree, &state->config, error)
               : STATUS_OK;
}

static void hear(void *context, struct slice text)
{
    struct cluster_listener *cluster_listener = context;
    struct gateway *gateway = cluster_listener->gateway;
    struct cluster_notice notice;
    if (!cluster_notify_read(text, ledger_node(gateway->state.ledger), &notice)) {
        return;
    }
    for (struct slice word; slice_cut(&notice.moved_actions, ' ', &word);) {
        struct id action = {0};
        slice_copy_into(word, action.text, sizeof action.text);
        waiters_announce(gateway->waiters, action.text);
    }
    waiters_announce(gateway->waiters, WAITERS_LOG_TOPIC);
    if (notice.outbox_changed) {
        delivery_threads_wake(gateway->delivery_threads);
    }
    cluster_listener->must_settle |= notice.schedule_changed;
}

static enum status wake(struct transaction *transaction, void *context, struct error *error)
{
    (void)context, (void)error;
    transaction->schedule_changed = true;
    transaction->interpreters_changed = true;
    return STATUS_OK;
}

static bool is_told_to_stop(const struct cluster_listener *cluster_listener, int within_ms)
{
    return poll(&(struct pollfd){.fd = cluster_listener->stop_fd, .events = POLLIN}, 1, within_ms) >
           0;
}

static enum status listen_until_stopped(struct cluster_listener *cluster_listener, bool *was_away,
                                        struct error *error)
{
    struct gateway *gateway = cluster_listener->gateway;
    CLEANUP(cleanup_store) struct store *store = NULL;
    TRY(store_open(gateway->state.config.database, STORE_READ, &store, error));
    TRY(store_listen(store, error));
    if (*was_away) {
        log_info("the other nodes are heard again");
    }
    *was_away = false;
    /* Anything may have happened while nobody listened. */
    waiters_announce_all(gateway->waiters);
    cluster_listener->must_settle = true;
    while (!is_told_to_stop(cluster_listener, 0)) {
        struct error ignored;
        cluster_listener->must_settle =
            cluster_listener->must_settle &&
            writer_call(gateway->writer, wake, NULL, &ignored) != STATUS_OK;
        TRY(store_await_notices(store, cluster_listener->stop_fd,
                                cluster_listener->must_settle ? RECONNECT_MS : -1, hear,
                                cluster_listener, error));
    }
    return STATUS_OK;
}

static void *serve(void *cluster_listener)
{
    struct error error;
    bool was_away = false;
    while (listen_until_stopped(cluster_listener, &was_away, &error) != STATUS_OK &&
           !is_told_to_stop(cluster_listener, RECONNECT_MS)) {
        if (!was_away) {
            log_warning("the other nodes cannot be heard: %s", error.message);
        }
        was_away = true;
    }
    return NULL;
}

enum status cluster_listener_start(struct gateway *gateway,
                                   struct cluster_listener **cluster_listener, struct error *error)
{
    if (!ledger_is_shared(gateway->state.ledger)) {
        return STATUS_OK;
    }
    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC);
    AUTO_FREE struct cluster_listener *started = stop_fd < 0 ? NULL : malloc(sizeof *started);
    if (started == NULL) {
        return fail_errno(error, "cannot listen for other nodes");
    }
    *started = (struct cluster_listener){.gateway = gateway, .stop_fd = stop_fd};
    TRY(thread_start(&started->thread, "cluster", serve, started, error));
    stop_fd = -1;
    *cluster_listener = TAKE(started);
    return STATUS_OK;
}

void cluster_listener_stop(struct cluster_listener *cluster_listener)
{
    if (cluster_listener != NULL) {
        thread_signal_fd(cluster_listener->stop_fd);
        pthread_join(cluster_listener->thread, NULL);
        fd_close(&cluster_listener->stop_fd);
        free(cluster_listener);
    }
}
