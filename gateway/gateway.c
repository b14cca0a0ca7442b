#include "gateway/gateway.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "gateway/auth/auth.h"
#include "gateway/cluster/listener.h"
#include "gateway/config/policy_reload.h"
#include "gateway/http/server.h"
#include "gateway/mcp/client/upstream.h"
#include "gateway/notify/delivery_threads.h"
#include "gateway/pipeline/interpreter_handles.h"
#include "gateway/pipeline/plan_runner.h"
#include "gateway/pipeline/runners.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/verifiers/verifiers.h"
#include "gateway/runtime/health.h"
#include "gateway/runtime/periodic.h"
#include "gateway/runtime/waiters.h"
#include "gateway/runtime/workers.h"
#include "gateway/systemd.h"

#define TICK_MS 1000
#define DRAIN_TICK_MS 10

/* Each part stops before those that it calls on. */
static void gateway_release(struct gateway *gateway)
{
    if (gateway->runners != NULL) {
        runners_stop(gateway->runners);
    }
    if (gateway->waiters != NULL) {
        waiters_close(gateway->waiters);
    }
    if (gateway->verifiers != NULL) {
        verifiers_stop(gateway->verifiers);
    }
    if (gateway->plan_runner != NULL) {
        plan_runner_stop(gateway->plan_runner);
    }
    if (gateway->server != NULL) {
        http_server_stop(gateway->server);
    }
    certificate_stop();
    cluster_listener_stop(gateway->cluster_listener);
    periodic_stop(gateway->periodic);
    if (gateway->delivery_threads != NULL) {
        delivery_threads_stop(gateway->delivery_threads);
    }
    upstreams_stop(gateway);
    if (gateway->writer != NULL) {
        writer_stop(gateway->writer);
    }
    if (gateway->workers != NULL) {
        workers_stop(gateway->workers);
    }
    if (gateway->auth != NULL) {
        auth_stop(gateway->auth);
    }
    upstreams_free(gateway);
    runners_free(gateway->runners);
    plan_runner_free(gateway->plan_runner);
    verifiers_free(gateway->verifiers);
    interpreter_handles_free(gateway->interpreter_handles);
    delivery_threads_free(gateway->delivery_threads);
    health_free(gateway->health);
    waiters_free(gateway->waiters);
    cleanup_executor(&gateway->executor);
    free(gateway->url);
    state_release(&gateway->state);
}

static enum status start_executor(struct gateway *gateway, struct error *error)
{
    const struct sandbox_options options = {.state_folder = gateway->state.config.folder,
                                            .gateway_port = gateway->port};
    AUTO_STRINGS struct string_list warnings = {0};
    TRY(sandbox_executor_start(&options, &gateway->executor, &warnings, error));
    for (size_t at = 0; at < warnings.count; at++) {
        log_warning("%s", warnings.items[at]);
    }
    return STATUS_OK;
}

static void prepare_process(const sigset_t *signals)
{
    /* Every thread inherits this mask, so the signals reach only the main thread's wait. */
    pthread_sigmask(SIG_BLOCK, signals, NULL);
    /* Each waiting client takes a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* A core file would hold the signing key. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static enum status start(struct gateway *gateway, struct config_listen listen, struct error *error)
{
    const struct config *config = &gateway->state.config;
    TRY(secrets_load(&gateway->state.config.secrets, config->folder, error));
    AUTO_CLOSE int listener = -1;
    TRY(http_listen(config, &listen, &listener, error));
    gateway->port = listen.port;
    AUTO_BUFFER struct buffer address = buffer_make(KIB);
    config_append_url(&address, &listen);
    TRY(buffer_check(&address, error));
    gateway->url = strdup(config->public_url != NULL ? config->public_url : address.data);
    if (gateway->url == NULL) {
        return fail_memory(error);
    }
    TRY(delivery_threads_new(gateway, &gateway->delivery_threads, error));

    TRY(auth_start(&gateway->state.config, gateway->port, &gateway->auth, error));

    TRY(cluster_agree_on_workspaces(&gateway->state, error));
    /* Before the writer, which starts waiting runs at once: they must meet the file's policy. */
    TRY(reload_at_start(gateway, error));
    TRY(spool_prepare(&gateway->state, error));
    TRY(upstreams_prepare(gateway, error));
    TRY(start_executor(gateway, error));
    TRY(workers_start(&gateway->workers, error));
    TRY(waiters_start(&gateway->waiters, error));
    TRY(verifiers_start(gateway, &gateway->verifiers, error));
    TRY(interpreter_handles_new(&gateway->interpreter_handles, error));
    TRY(plan_runner_new(gateway, &gateway->plan_runner, error));
    struct writer_hooks hooks;
    TRY(runners_start(gateway, &gateway->runners, &hooks, error));
    TRY(writer_start(gateway->state.ledger, &hooks, &gateway->writer, error));
    TRY(upstreams_start(gateway, error));
    TRY(delivery_threads_start(gateway->delivery_threads, error));
    TRY(periodic_start(gateway, &gateway->periodic, error));
    TRY(cluster_listener_start(gateway, &gateway->cluster_listener, error));
    TRY(plan_runner_start(gateway->plan_runner, error));
    TRY(health_new(&gateway->health, error));
    TRY(http_server_start(gateway, fd_take(&listener), &gateway->server, error));
    log_info("listening on %s", address.data);
    systemd_notify("READY=1");
    return STATUS_OK;
}

/* The signal, or -1 once the time is up. */
static int await_signal(struct gateway *gateway, const sigset_t *signals, int64_t span_ms)
{
    http_server_drop_slow_clients(gateway->server);
    const struct timespec span = {span_ms / SECOND_MS, span_ms % SECOND_MS * 1000000};
    return sigtimedwait(signals, NULL, &span);
}

static bool asks_to_stop(int received)
{
    return received == SIGTERM || received == SIGINT;
}

enum status gateway_serve(const char *folder, const struct config_listen *listen,
                          struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    prepare_process(&signals);

    AUTO_CLOSE int lock_fd = -1;
    CLEANUP(gateway_release) struct gateway gateway = {0};
    TRY(state_open(folder, NULL, &gateway.state, error));
    if (gateway.state.config.log.is_json) {
        log_use_json();
    }
    TRY(state_claim(&gateway.state, &lock_fd, error));
    TRY(start(&gateway, listen != NULL ? *listen : gateway.state.config.listen, error));

    for (int received = 0; !asks_to_stop(received);) {
        received = await_signal(&gateway, &signals, TICK_MS);
        if (received == SIGHUP) {
            certificate_reload(&gateway.state.config.tls, gateway.state.config.folder);
            reload_policy(&gateway);
        }
    }
    size_t running = runners_drain(gateway.runners);
    log_info("stopping; %zu runs in progress may end first, unless you signal again", running);
    while (runners_drain(gateway.runners) > 0) {
        if (asks_to_stop(await_signal(&gateway, &signals, DRAIN_TICK_MS))) {
            break;
        }
    }
    return STATUS_OK;
}
