#include "gateway/mcp/client/upstream.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "gateway/mcp/client/definitions.h"
#include "gateway/mcp/client/masked_paths.h"
#include "gateway/mcp/client/supervisor.h"
#include "gateway/mcp/client/validate.h"

#define FIRST_LIST_LIMIT_MS (10 * SECOND_MS)

static enum status load_secrets(struct upstream_pairs *pairs, const char *folder,
                                struct scrubber *scrubber, struct error *error)
{
    for (size_t at = 0; at < pairs->count; at++) {
        struct upstream_pair *pair = &pairs->items[at];
        if (pair->is_secret) {
            TRY(secret_value_load(&pair->value, folder, error));
            TRY(scrubber_add(scrubber, pair->value.text, error));
        }
    }
    return STATUS_OK;
}

static enum status prepare(struct gateway *gateway, struct upstream_settings *settings,
                           struct error *error)
{
    const struct config *config = &gateway->state.config;
    struct upstream *upstream = malloc(sizeof *upstream);
    if (upstream == NULL) {
        return fail_memory(error);
    }
    *upstream = (struct upstream){
        .gateway = gateway,
        .owner = {settings, &upstream->scrubber, &upstream->hidden, supervisor_alert, upstream},
        .first_list_due_ms = clock_steady_ms() + FIRST_LIST_LIMIT_MS,
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    settings->live = upstream;
    if (upstream->stop_fd < 0) {
        return fail_errno(error, "cannot make a descriptor");
    }
    TRY(load_secrets(&settings->headers, config->folder, &upstream->scrubber, error));
    TRY(load_secrets(&settings->env, config->folder, &upstream->scrubber, error));
    TRY(masked_paths_of_gateway(config, &upstream->hidden, error));
    AUTO_JSON json_t *identity = NULL;
    TRY(upstream_settings_to_json(settings, &identity, error));
    TRY(definitions_hash(identity, &upstream->identity, error));
    return definitions_load(gateway->state.ledger, settings->name, &upstream->tools, error);
}

enum status upstreams_prepare(struct gateway *gateway, struct error *error)
{
    struct upstream_servers *servers = &gateway->state.config.mcp_servers;
    for (size_t at = 0; at < servers->count; at++) {
        TRY(prepare(gateway, &servers->items[at], error));
    }
    return STATUS_OK;
}

enum status upstreams_start(struct gateway *gateway, struct error *error)
{
    const struct upstream_servers *servers = &gateway->state.config.mcp_servers;
    for (size_t at = 0; at < servers->count; at++) {
        struct upstream *upstream = servers->items[at].live;
        TRY(thread_start(&upstream->supervisor, "mcp-supervisor", supervisor_main, upstream,
                         error));
        upstream->has_supervisor = true;
    }
    return STATUS_OK;
}

void upstreams_stop(struct gateway *gateway)
{
    const struct upstream_servers *servers = &gateway->state.config.mcp_servers;
    for (size_t at = 0; at < servers->count; at++) {
        struct upstream *upstream = servers->items[at].live;
        if (upstream != NULL && upstream->has_supervisor) {
            HOLD_LOCK(&upstream->lock);
            upstream->is_stopping = true;
            pthread_cond_broadcast(&upstream->wake);
            thread_signal_fd(upstream->stop_fd);
        }
    }
    for (size_t at = 0; at < servers->count; at++) {
        const struct upstream *upstream = servers->items[at].live;
        if (upstream != NULL && upstream->has_supervisor) {
            pthread_join(upstream->supervisor, NULL);
        }
    }
}

void upstreams_free(struct gateway *gateway)
{
    struct upstream_servers *servers = &gateway->state.config.mcp_servers;
    for (size_t at = 0; at < servers->count; at++) {
        AUTO_FREE struct upstream *upstream = TAKE(servers->items[at].live);
        if (upstream != NULL) {
            scrubber_release(&upstream->scrubber);
            string_list_release(&upstream->hidden);
            fd_close(&upstream->stop_fd);
            json_decref(upstream->tools);
        }
    }
}

static enum status list_tools_of(const struct upstream_settings *settings, json_t *listed,
                                 struct error *error)
{
    AUTO_JSON json_t *tools = supervisor_tools(settings->live);
    const char *name = NULL;
    json_t *tool = NULL;
    json_object_foreach (tools, name, tool) {
        AUTO_JSON json_t *definition = json_deep_copy(json_object_get(tool, "definition"));
        TRY(json_put(definition, "name", json_pack("s++", settings->name, UPSTREAM_SEPARATOR, name),
                     error));
        validate_tools(definition);
        TRY(json_push(listed, TAKE(definition), error));
    }
    return STATUS_OK;
}

enum status upstreams_list_tools(const struct gateway *gateway, json_t **tools, struct error *error)
{
    const struct upstream_servers *servers = &gateway->state.config.mcp_servers;
    AUTO_JSON json_t *listed = json_array();
    for (size_t at = 0; at < servers->count; at++) {
        TRY(list_tools_of(&servers->items[at], listed, error));
    }
    return json_yield(tools, TAKE(listed), error);
}

int64_t upstreams_first_list_due_ms(const struct gateway *gateway, const char *tool)
{
    const struct upstream_servers *servers = &gateway->state.config.mcp_servers;
    const char *name = NULL;
    const struct upstream_settings *named =
        tool == NULL ? NULL : upstream_servers_find(servers, tool, &name);
    for (size_t at = 0; at < servers->count; at++) {
        if (tool == NULL || named == &servers->items[at]) {
            struct upstream *upstream = servers->items[at].live;
            HOLD_LOCK(&upstream->lock);
            bool is_known = tool == NULL ? json_object_size(upstream->tools) > 0
                                         : json_object_get(upstream->tools, name) != NULL;
            if (!is_known && upstream->ended == 0 &&
                clock_steady_ms() < upstream->first_list_due_ms) {
                return upstream->first_list_due_ms;
            }
        }
    }
    return 0;
}
