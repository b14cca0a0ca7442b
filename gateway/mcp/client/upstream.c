#include "gateway/mcp/client/upstream.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "gateway/mcp/client/definitions.h"
#include "gateway/mcp/client/masked_paths.h"
#include "gateway/mcp/client/supervisor.h"
#include "gateway/mcp/client/validate.h"

#define FIRST_LIST_LIMIT_MS (10 * SECOND_MS)

struct upstreams {
    const struct upstream_servers *servers;
    size_t count;
    struct upstream items[]; /* in the order of `servers` */
};

static enum status scrub_secrets(const struct upstream_pairs *pairs, struct scrubber *scrubber,
                                 struct error *error)
{
    for (size_t at = 0; at < pairs->count; at++) {
        if (pairs->items[at].is_secret) {
            TRY(scrubber_add(scrubber, pairs->items[at].value.text, error));
        }
    }
    return STATUS_OK;
}

static enum status prepare(const struct state *state, const struct upstream_settings *settings,
                           struct upstream *upstream, struct error *error)
{
    *upstream = (struct upstream){
        .owner = {settings, &upstream->scrubber, &upstream->hidden, supervisor_alert, upstream},
        .first_list_due_ms = clock_steady_ms() + FIRST_LIST_LIMIT_MS,
        .list_limit_ms = state->config->timeouts.mcp_list_ms,
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    if (upstream->stop_fd < 0) {
        return fail_errno(error, "cannot make a descriptor");
    }
    TRY(scrub_secrets(&settings->headers, &upstream->scrubber, error));
    TRY(scrub_secrets(&settings->env, &upstream->scrubber, error));
    TRY(masked_paths_of_gateway(state->config, &upstream->hidden, error));
    AUTO_JSON json_t *identity = NULL;
    TRY(upstream_settings_to_json(settings, &identity, error));
    TRY(definitions_hash(identity, &upstream->identity, error));
    return definitions_load(state->ledger, settings->name, &upstream->tools, error);
}

enum status upstreams_new(const struct state *state, struct upstreams **upstreams,
                          struct error *error)
{
    const struct upstream_servers *servers = &state->config->mcp_servers;
    struct upstreams *made = calloc(1, sizeof *made + servers->count * sizeof made->items[0]);
    if (made == NULL) {
        return fail_memory(error);
    }
    *upstreams = made;
    made->servers = servers;
    for (size_t at = 0; at < servers->count; at++) {
        made->count++;
        TRY(prepare(state, &servers->items[at], &made->items[at], error));
    }
    return STATUS_OK;
}

enum status upstreams_start(struct upstreams *upstreams, struct writer *writer,
                            struct waiters *waiters, struct error *error)
{
    for (size_t at = 0; at < upstreams->count; at++) {
        struct upstream *upstream = &upstreams->items[at];
        upstream->writer = writer;
        upstream->waiters = waiters;
        TRY(thread_start(&upstream->supervisor, "mcp-supervisor", supervisor_main, upstream,
                         error));
        upstream->has_supervisor = true;
    }
    return STATUS_OK;
}

void upstreams_stop(struct upstreams *upstreams)
{
    size_t count = upstreams == NULL ? 0 : upstreams->count;
    for (size_t at = 0; at < count; at++) {
        struct upstream *upstream = &upstreams->items[at];
        if (upstream->has_supervisor) {
            HOLD_LOCK(&upstream->lock);
            upstream->is_stopping = true;
            pthread_cond_broadcast(&upstream->wake);
            thread_signal_fd(upstream->stop_fd);
        }
    }
    for (size_t at = 0; at < count; at++) {
        if (upstreams->items[at].has_supervisor) {
            pthread_join(upstreams->items[at].supervisor, NULL);
        }
    }
}

void upstreams_free(struct upstreams *upstreams)
{
    for (size_t at = 0; upstreams != NULL && at < upstreams->count; at++) {
        struct upstream *upstream = &upstreams->items[at];
        scrubber_release(&upstream->scrubber);
        string_list_release(&upstream->hidden);
        fd_close(&upstream->stop_fd);
        json_decref(upstream->tools);
    }
    free(upstreams);
}

struct upstream *upstreams_find(struct upstreams *upstreams, const char *tool,
                                const char **own_name)
{
    const struct upstream_settings *settings =
        upstream_servers_find(upstreams->servers, tool, own_name);
    return settings == NULL ? NULL : &upstreams->items[settings - upstreams->servers->items];
}

static enum status list_tools_of(struct upstream *upstream, json_t *listed, struct error *error)
{
    const struct upstream_settings *settings = upstream->owner.settings;
    AUTO_JSON json_t *tools = supervisor_tools(upstream);
    const char *name = NULL;
    json_t *tool = NULL;
    json_object_foreach (tools, name, tool) {
        AUTO_JSON json_t *definition = json_deep_copy(json_object_get(tool, "definition"));
        /* Of a name in another script nothing may be left, so it is told in the description. */
        validate_drop_flaws(definition);
        struct slice own_name = json_get_slice(definition, "name");
        if (!slice_is(own_name, name)) {
            struct slice words = json_get_slice(definition, "description");
            TRY(json_put(definition, "description",
                         json_sprintf("Its server calls this tool \"%s\". %.*s", own_name.data,
                                      SLICE_PRINT(words)),
                         error));
        }
        TRY(json_put(definition, "name", json_pack("s++", settings->name, UPSTREAM_SEPARATOR, name),
                     error));
        TRY(json_push(listed, TAKE(definition), error));
    }
    return STATUS_OK;
}

enum status upstreams_list_tools(struct upstreams *upstreams, json_t **tools, struct error *error)
{
    AUTO_JSON json_t *listed = json_array();
    for (size_t at = 0; at < upstreams->count; at++) {
        TRY(list_tools_of(&upstreams->items[at], listed, error));
    }
    return json_yield(tools, TAKE(listed), error);
}

int64_t upstreams_first_list_due_ms(struct upstreams *upstreams, const char *tool)
{
    const char *name = NULL;
    const struct upstream *named = tool == NULL ? NULL : upstreams_find(upstreams, tool, &name);
    for (size_t at = 0; at < upstreams->count; at++) {
        struct upstream *upstream = &upstreams->items[at];
        if (tool == NULL || named == upstream) {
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
