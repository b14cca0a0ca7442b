#include "gateway/mcp/client/supervisor.h"

#include "base/log.h"
#include "base/thread.h"
#include "gateway/mcp/client/definitions.h"
#include "gateway/mcp/client/session.h"
#include "gateway/mcp/client/upstream.h"
#include "gateway/runtime/waiters.h"

#define RELIST_MS MINUTE_MS
#define FIRST_PAUSE_MS 125
#define LONGEST_PAUSE_MS (30 * SECOND_MS)
#define LONGEST_AWAITED_PAUSE_MS (5 * SECOND_MS)
#define CANCEL_TICK_MS 50

/* Doubles while what it follows keeps happening, and starts over after a quiet spell. */
struct backoff {
    int64_t quiet_ms;
    int64_t pause_ms;
    int64_t until_ms;
};

/* The thread's own. */
struct supervisor {
    struct upstream *upstream;
    const char *name;
    struct mcp_connection *connection;
    struct backoff failures;
    struct backoff alerts;
    int64_t relist_ms;
    bool probes;
    bool is_busy;               /* with a call, and so did not list its tools in time */
    struct string_list skipped; /* why tools were left out of the last list */
};

static void back_off(struct backoff *backoff)
{
    int64_t now_ms = clock_steady_ms();
    bool was_quiet = backoff->pause_ms == 0 || now_ms > backoff->until_ms + backoff->quiet_ms;
    int64_t pause_ms = was_quiet ? FIRST_PAUSE_MS : 2 * backoff->pause_ms;
    backoff->pause_ms = pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS;
    backoff->until_ms = now_ms + backoff->pause_ms;
}

static bool is_process(const struct upstream *upstream)
{
    return upstream->owner.settings->command.count > 0;
}

static bool is_usable(const struct mcp_connection *connection)
{
    return connection != NULL && !atomic_load(&connection->is_broken);
}

void supervisor_alert(void *context)
{
    struct upstream *upstream = context;
    HOLD_LOCK(&upstream->lock);
    upstream->is_alerted = true;
    pthread_cond_broadcast(&upstream->wake);
}

json_t *supervisor_tools(struct upstream *upstream)
{
    HOLD_LOCK(&upstream->lock);
    return json_incref(upstream->tools);
}

static void share_tools(struct upstream *upstream, json_t *tools)
{
    HOLD_LOCK(&upstream->lock);
    json_decref(upstream->tools);
    upstream->tools = json_incref(tools);
}

static void share_connection(struct upstream *upstream, struct mcp_connection *connection)
{
    HOLD_LOCK(&upstream->lock);
    upstream->connection = connection;
}

static void disconnect(struct supervisor *supervisor)
{
    share_connection(supervisor->upstream, NULL);
    if (supervisor->connection != NULL) {
        supervisor->connection->transport->close(supervisor->connection);
        mcp_connection_drop(TAKE(supervisor->connection));
    }
}

static enum status open_connection(struct supervisor *supervisor, struct error *error)
{
    struct upstream *upstream = supervisor->upstream;
    TRY(is_process(upstream)
            ? mcp_connection_open_stdio(&upstream->owner, &supervisor->connection, error)
            : mcp_connection_open_http(&upstream->owner, &supervisor->connection, error));
    enum status status =
        session_begin(supervisor->connection, supervisor->probes, upstream->stop_fd, error);
    if (status == STATUS_OK) {
        log_info("MCP server %s speaks %s", supervisor->name, supervisor->connection->version);
        return STATUS_OK;
    }
    supervisor->probes = !supervisor->probes || is_usable(supervisor->connection);
    disconnect(supervisor);
    return status;
}

/* A definition is in the log before any agent sees it, or any digest binds it. */
static enum status adopt(struct supervisor *supervisor, const json_t *listed, struct error *error)
{
    struct upstream *upstream = supervisor->upstream;
    AUTO_JSON json_t *before = supervisor_tools(upstream);
    AUTO_JSON json_t *after = NULL;
    AUTO_STRINGS struct string_list skipped = {0};
    TRY(definitions_from_list(supervisor->name, upstream->owner.scrubber, listed, &after, &skipped,
                              error));
    for (size_t at = 0; at < skipped.count; at++) {
        if (!string_list_has(&supervisor->skipped, slice_of(skipped.items[at]))) {
            log_warning("MCP server %s: %s", supervisor->name, skipped.items[at]);
        }
    }
    string_list_release(&supervisor->skipped);
    supervisor->skipped = skipped;
    skipped = (struct string_list){0};
    if (definitions_equal(before, after)) {
        return STATUS_OK;
    }
    TRY(definitions_record(upstream->writer, supervisor->name, before, after, error));
    share_tools(upstream, after);
    log_info("MCP server %s has new definitions, of %zu tools", supervisor->name,
             json_object_size(after));
    return STATUS_OK;
}

static enum status refresh(struct supervisor *supervisor, struct error *error)
{
    if (supervisor->connection == NULL) {
        TRY(open_connection(supervisor, error));
    }
    AUTO_JSON json_t *listed = NULL;
    int64_t due_ms = clock_steady_ms() + supervisor->upstream->list_limit_ms;
    enum status status = session_list_tools(supervisor->connection, due_ms,
                                            supervisor->upstream->stop_fd, &listed, error);
    if (status == STATUS_OK) {
        return adopt(supervisor, listed, error);
    }
    /* A process that is too busy with a call to list its tools is left to finish. */
    share_connection(supervisor->upstream, NULL);
    if (!is_process(supervisor->upstream) || atomic_load(&supervisor->connection->holders) == 1) {
        disconnect(supervisor);
    }
    supervisor->is_busy = is_usable(supervisor->connection) && clock_steady_ms() >= due_ms;
    return status;
}

/* A session costs nothing to replace, and servers forget theirs when they restart. */
static enum status attempt(struct supervisor *supervisor, struct error *error)
{
    bool has_session = supervisor->connection != NULL && !is_process(supervisor->upstream);
    enum status status = refresh(supervisor, error);
    return has_session && supervisor->connection == NULL ? refresh(supervisor, error) : status;
}

static void publish(struct supervisor *supervisor, const struct error *fault)
{
    struct upstream *upstream = supervisor->upstream;
    HOLD_LOCK(&upstream->lock);
    if (fault->message[0] != '\0') {
        if (!upstream->is_stopping && strcmp(fault->message, upstream->fault.message) != 0) {
            log_warning("MCP server %s cannot be used: %s", supervisor->name, fault->message);
        }
        back_off(&supervisor->failures);
        upstream->retry_ms = is_process(upstream) ? supervisor->failures.until_ms : 0;
    }
    upstream->connection = fault->message[0] == '\0' ? supervisor->connection : NULL;
    upstream->fault = *fault;
    upstream->ended = upstream->begun;
    supervisor->relist_ms = clock_steady_ms() + RELIST_MS;
    pthread_cond_broadcast(&upstream->wake);
}

static int64_t next_attempt_ms(const struct supervisor *supervisor)
{
    const struct upstream *upstream = supervisor->upstream;
    if (upstream->wanted > upstream->begun) {
        return upstream->retry_ms;
    }
    if (upstream->connection == NULL) {
        return supervisor->failures.until_ms;
    }
    /* A server that cries "changed" without end must not fill the log. */
    return upstream->is_alerted ? supervisor->alerts.until_ms : supervisor->relist_ms;
}

enum duty {
    DUTY_STOP,
    DUTY_BURY,
    DUTY_ATTEMPT,
};

static enum duty await_duty(struct supervisor *supervisor)
{
    struct upstream *upstream = supervisor->upstream;
    HOLD_LOCK(&upstream->lock);
    while (!upstream->is_stopping) {
        if (supervisor->connection != NULL && !is_usable(supervisor->connection)) {
            if (is_process(upstream)) {
                back_off(&supervisor->failures);
                upstream->retry_ms = supervisor->failures.until_ms;
            }
            return DUTY_BURY;
        }
        int64_t next_ms = next_attempt_ms(supervisor);
        if (clock_steady_ms() >= next_ms) {
            if (upstream->is_alerted && upstream->wanted <= upstream->begun) {
                back_off(&supervisor->alerts);
            }
            upstream->is_alerted = false;
            upstream->begun++;
            return DUTY_ATTEMPT;
        }
        thread_wait_until(&upstream->wake, &upstream->lock, next_ms);
    }
    return DUTY_STOP;
}

void *supervisor_main(void *context)
{
    struct upstream *upstream = context;
    struct supervisor supervisor = {
        .upstream = upstream,
        .name = upstream->owner.settings->name,
        .failures.quiet_ms = LONGEST_PAUSE_MS,
        .alerts.quiet_ms = SECOND_MS,
        .probes = true,
    };
    for (enum duty duty = DUTY_ATTEMPT; (duty = await_duty(&supervisor)) != DUTY_STOP;) {
        if (duty == DUTY_BURY) {
            disconnect(&supervisor);
            continue;
        }
        struct error fault;
        supervisor.is_busy = false;
        if (attempt(&supervisor, &fault) == STATUS_OK) {
            fault.message[0] = '\0';
        } else if (supervisor.is_busy) {
            log_info("MCP server %s is busy, and is asked for its tools again", supervisor.name);
            continue;
        }
        publish(&supervisor, &fault);
        waiters_announce(upstream->waiters, UPSTREAMS_TOPIC);
    }
    disconnect(&supervisor);
    string_list_release(&supervisor.skipped);
    return NULL;
}

struct mcp_connection *supervisor_await_connection(struct upstream *upstream, bool afresh,
                                                   struct mcp_request *mcp_request)
{
    HOLD_LOCK(&upstream->lock);
    if (!afresh && is_usable(upstream->connection)) {
        return mcp_connection_hold(upstream->connection);
    }
    /* An attempt that is under way will do, unless its list may be older than this call. */
    int64_t needed = (afresh ? upstream->begun : upstream->ended) + 1;
    upstream->wanted = needed > upstream->wanted ? needed : upstream->wanted;
    pthread_cond_broadcast(&upstream->wake);
    while (upstream->ended < needed &&
           upstream->retry_ms < clock_steady_ms() + LONGEST_AWAITED_PAUSE_MS) {
        if (mcp_request_patience_ms(mcp_request) == 0) {
            error_prefix(&mcp_request->cause, "it is not ready");
            return NULL;
        }
        thread_wait_until(&upstream->wake, &upstream->lock, clock_steady_ms() + CANCEL_TICK_MS);
    }
    if (upstream->ended >= needed && is_usable(upstream->connection)) {
        return mcp_connection_hold(upstream->connection);
    }
    error_set(&mcp_request->cause, "%s",
              upstream->fault.message[0] != '\0' ? upstream->fault.message
                                                 : "its process keeps ending");
    return NULL;
}
