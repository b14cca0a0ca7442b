#include "gateway/gateway.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "gateway/admin/periodic.h"
#include "gateway/api/common/services.h"
#include "gateway/api/routes.h"
#include "gateway/cluster/listener.h"
#include "gateway/cluster/workspaces.h"
#include "gateway/config/policy_reload.h"
#include "gateway/http/certificate.h"
#include "gateway/http/server.h"
#include "gateway/metrics/counters.h"
#include "gateway/notify/delivery_threads.h"
#include "gateway/pipeline/plan_runner.h"
#include "gateway/pipeline/requests/proxy_lines.h"
#include "gateway/pipeline/spool.h"
#include "gateway/systemd.h"

#define TICK_MS 1000
#define DRAIN_TICK_MS 10

/* Only this file sees the whole. Each part is given what it uses. */
struct gateway {
    struct state state;
    char *url; /* where people find it, without a final slash */

    /* These two own the parts that they name, besides the state and each other. */
    struct tools tools;
    struct pipeline pipeline;

    struct runners *runners;
    struct plan_runner *plan_runner;
    struct delivery_threads *delivery_threads;
    struct periodic *periodic;
    struct cluster_listener *cluster_listener;
    struct health *health;
    struct auth *auth;
    struct services services;
    struct http_server *server;
};

/* Each part stops before those that it calls on. */
static void stop_parts(struct gateway *gateway)
{
    const struct pipeline *pipeline = &gateway->pipeline;
    if (gateway->runners != NULL) {
        runners_stop(gateway->runners);
    }
    if (pipeline->waiters != NULL) {
        waiters_close(pipeline->waiters);
    }
    if (pipeline->verifiers != NULL) {
        verifiers_stop(pipeline->verifiers);
    }
    proxy_lines_stop(pipeline->proxy_lines);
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
    upstreams_stop(gateway->tools.upstreams);
    if (pipeline->writer != NULL) {
        writer_stop(pipeline->writer);
    }
    if (pipeline->workers != NULL) {
        workers_stop(pipeline->workers);
    }
    if (gateway->auth != NULL) {
        auth_stop(gateway->auth);
    }
}

static void gateway_release(struct gateway *gateway)
{
    stop_parts(gateway);
    upstreams_free(gateway->tools.upstreams);
    proxy_lines_free(gateway->pipeline.proxy_lines);
    runners_free(gateway->runners);
    plan_runner_free(gateway->plan_runner);
    verifiers_free(gateway->pipeline.verifiers);
    interpreter_handles_free(gateway->pipeline.interpreter_handles);
    delivery_threads_free(gateway->delivery_threads);
    health_free(gateway->health);
    waiters_free(gateway->pipeline.waiters);
    cleanup_executor(&gateway->tools.executor);
    free(gateway->url);
    state_release(&gateway->state);
}

static enum status settle(struct transaction *transaction, void *context, bool timer_fired,
                          struct error *error)
{
    const struct gateway *gateway = context;
    return runners_settle(gateway->runners, transaction, timer_fired, error);
}

/* Only now is it on disk, and only now does any other thread hear of it. */
static int64_t committed(const struct transaction *transaction, void *context)
{
    const struct gateway *gateway = context;
    counters_note_commit(transaction);
    int64_t settle_ms = runners_note_commit(gateway->runners, transaction);
    for (size_t at = 0; at < transaction->woken_plans.count; at++) {
        plan_runner_wake(gateway->plan_runner, transaction->woken_plans.items[at]);
    }
    for (size_t at = 0; at < transaction->moved_actions.count; at++) {
        waiters_announce(gateway->pipeline.waiters, transaction->moved_actions.items[at]);
    }
    if (transaction->outbox_changed) {
        delivery_threads_wake(gateway->delivery_threads);
    }
    if (transaction->head_changed) {
        waiters_announce(gateway->pipeline.waiters, WAITERS_LOG_TOPIC);
    }
    return settle_ms;
}

static void rolled_back(void *context)
{
    const struct gateway *gateway = context;
    runners_note_rollback(gateway->runners);
}

static enum status start_executor(struct tools *tools, struct error *error)
{
    const struct sandbox_options options = {.state_folder = tools->state->config->folder,
                                            .gateway_port = tools->gateway_port};
    AUTO_STRINGS struct string_list warnings = {0};
    TRY(sandbox_executor_start(&options, &tools->executor, &warnings, error));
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

/* The log's format holds for a failure too, if the settings could be read that far. */
static enum status open_state(struct gateway *gateway, const char *folder, struct error *error)
{
    enum status status =
        state_open_to_serve(folder, tool_describe, &gateway->tools, &gateway->state, error);
    if (gateway->state.config == NULL) {
        return status == STATUS_OK ? fail_memory(error) : status;
    }
    if (gateway->state.config->log.is_json) {
        log_use_json();
    }
    return status;
}

/* All that the writer needs, since it starts waiting runs at once. */
static enum status prepare_pipeline(struct gateway *gateway, struct error *error)
{
    const struct state *state = &gateway->state;
    struct pipeline *pipeline = &gateway->pipeline;
    TRY(cluster_agree_on_workspaces(&gateway->state, error));
    TRY(upstreams_new(state, &gateway->tools.upstreams, error));
    TRY(reload_at_start(state, error));
    TRY(start_executor(&gateway->tools, error));
    TRY(spool_prepare(state, gateway->tools.executor, error));
    TRY(workers_start(&pipeline->workers, error));
    TRY(waiters_start(&pipeline->waiters, error));
    TRY(verifiers_start(state, &pipeline->verifiers, error));
    TRY(interpreter_handles_new(&pipeline->interpreter_handles, error));
    TRY(plan_runner_new(pipeline, &gateway->plan_runner, error));
    TRY(runners_start(pipeline, &gateway->runners, error));
    return proxy_lines_start(pipeline, gateway->runners,
                             sandbox_executor_announcements(gateway->tools.executor),
                             &pipeline->proxy_lines, error);
}

/* The writer, and the threads that send it commands of their own accord. */
static enum status start_writing(struct gateway *gateway, struct error *error)
{
    const struct state *state = &gateway->state;
    const struct writer_hooks hooks = {settle, committed, rolled_back, gateway};
    TRY(writer_start(state->ledger, &hooks, &gateway->pipeline.writer, error));
    struct writer *writer = gateway->tools.writer = gateway->pipeline.writer;
    struct waiters *waiters = gateway->pipeline.waiters;
    /* The first commit takes back this node's drafts, which no call must find out of reach. */
    if (writer_call(writer, writer_step_nothing, NULL, error) != STATUS_OK) {
        log_warning("%s", error->message);
    }
    TRY(upstreams_start(gateway->tools.upstreams, writer, waiters, error));
    TRY(delivery_threads_start(gateway->delivery_threads, writer, error));
    TRY(periodic_start(state, writer, &gateway->periodic, error));
    const struct cluster_audience audience = {writer, waiters, gateway->delivery_threads};
    TRY(cluster_listener_start(state, audience, &gateway->cluster_listener, error));
    return plan_runner_start(gateway->plan_runner, error);
}

static enum status start_serving(struct gateway *gateway, int *listener, struct error *error)
{
    const struct pipeline *pipeline = &gateway->pipeline;
    TRY(health_new(pipeline->writer, gateway->tools.executor, &gateway->health, error));
    gateway->services = (struct services){
        .state = &gateway->state,
        .pipeline = pipeline,
        .upstreams = gateway->tools.upstreams,
        .runners = gateway->runners,
        .health = gateway->health,
    };
    const struct http_parts parts = {
        .config = gateway->state.config,
        .url = gateway->url,
        .ledger = gateway->state.ledger,
        .writer = pipeline->writer,
        .workers = pipeline->workers,
        .waiters = pipeline->waiters,
        .auth = gateway->auth,
        .routes = ROUTES,
        .route_count = ROUTE_COUNT,
    };
    return http_server_start(&parts, &gateway->services, fd_take(listener), &gateway->server,
                             error);
}

static enum status start(struct gateway *gateway, struct config_listen listen, struct error *error)
{
    const struct config *config = gateway->state.config;
    AUTO_CLOSE int listener = -1;
    TRY(http_listen(config, &listen, &listener, error));
    AUTO_BUFFER struct buffer address = buffer_make(KIB);
    config_append_address(&address, &listen);
    TRY(buffer_check(&address, error));
    AUTO_BUFFER struct buffer url = buffer_make(URL_SIZE_LIMIT);
    config_append_url(&url, config, &listen);
    TRY(buffer_check(&url, error));
    gateway->url = strdup(url.data);
    if (gateway->url == NULL) {
        return fail_memory(error);
    }
    gateway->tools = (struct tools){.state = &gateway->state, .gateway_port = listen.port};
    gateway->pipeline = (struct pipeline){.state = &gateway->state, .tools = &gateway->tools};
    TRY(delivery_threads_new(&gateway->state, gateway->url, &gateway->delivery_threads, error));
    TRY(auth_start(config, listen.port, &gateway->auth, error));
    TRY(prepare_pipeline(gateway, error));
    TRY(start_writing(gateway, error));
    TRY(start_serving(gateway, &listener, error));
    log_info("listening on %s", address.data);
    log_info("the dashboard is at %s", gateway->url);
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
    TRY(open_state(&gateway, folder, error));
    TRY(state_claim(&gateway.state, &lock_fd, error));
    TRY(start(&gateway, listen != NULL ? *listen : gateway.state.config->listen, error));

    for (int received = 0; !asks_to_stop(received);) {
        received = await_signal(&gateway, &signals, TICK_MS);
        if (received == SIGHUP) {
            certificate_reload(&gateway.state.config->tls, gateway.state.config->folder);
            reload_policy(&gateway.state, gateway.pipeline.writer);
        }
    }
    proxy_lines_drain(gateway.pipeline.proxy_lines);
    size_t running = runners_drain(gateway.runners);
    log_info("stopping; %zu runs in progress may end first, unless you signal again", running);
    while (runners_drain(gateway.runners) > 0) {
        if (asks_to_stop(await_signal(&gateway, &signals, DRAIN_TICK_MS))) {
            break;
        }
    }
    return STATUS_OK;
}
