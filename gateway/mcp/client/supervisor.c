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
struct keeper {
    struct upstream *upstream;
    const char *name;
    struct link *link;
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

static bool is_usable(const struct link *link)
{
    return link != NULL && !atomic_load(&link->is_broken);
}

void keeper_alert(void *context)
{
    struct upstream *upstream = context;
    HOLD_LOCK(&upstream->lock);
    upstream->is_alerted = true;
    pthread_cond_broadcast(&upstream->wake);
}

json_t *keeper_tools(struct upstream *upstream)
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

static void share_link(struct upstream *upstream, struct link *link)
{
    HOLD_LOCK(&upstream->lock);
    upstream->link = link;
}

static void disconnect(struct keeper *keeper)
{
    share_link(keeper->upstream, NULL);
    if (keeper->link != NULL) {
        keeper->link->transport->close(keeper->link);
        link_drop(TAKE(keeper->link));
    }
}

static enum status connect_link(struct keeper *keeper, struct error *error)
{
    struct upstream *upstream = keeper->upstream;
    TRY(is_process(upstream) ? link_open_process(&upstream->owner, &keeper->link, error)
                             : link_open_http(&upstream->owner, &keeper->link, error));
    enum status status = session_begin(keeper->link, keeper->probes, upstream->stop_fd, error);
    if (status == STATUS_OK) {
        log_info("MCP server %s speaks %s", keeper->name, keeper->link->version);
        return STATUS_OK;
    }
    keeper->probes = !keeper->probes || is_usable(keeper->link);
    disconnect(keeper);
    return status;
}

/* A definition is in the log before any agent sees it, or any digest binds it. */
static enum status adopt(struct keeper *keeper, const json_t *listed, struct error *error)
{
    struct upstream *upstream = keeper->upstream;
    AUTO_JSON json_t *before = keeper_tools(upstream);
    AUTO_JSON json_t *after = NULL;
    AUTO_STRINGS struct string_list skipped = {0};
    TRY(definitions_from_list(keeper->name, listed, &after, &skipped, error));
    for (size_t at = 0; at < skipped.count; at++) {
        if (!string_list_has(&keeper->skipped, slice_of(skipped.items[at]))) {
            log_warning("MCP server %s: %s", keeper->name, skipped.items[at]);
        }
    }
    string_list_release(&keeper->skipped);
    keeper->skipped = skipped;
    skipped = (struct string_list){0};
    if (definitions_equal(before, after)) {
        return STATUS_OK;
    }
    TRY(definitions_record(upstream->gateway->writer, keeper->name, before, after, error));
    share_tools(upstream, after);
    log_info("MCP server %s has new definitions, of %zu tools", keeper->name,
             json_object_size(after));
    return STATUS_OK;
}

static enum status refresh(struct keeper *keeper, struct error *error)
{
    if (keeper->link == NULL) {
        TRY(connect_link(keeper, error));
    }
    AUTO_JSON json_t *listed = NULL;
    int64_t due_ms = clock_steady_ms() + SESSION_LIMIT_MS;
    enum status status =
        session_list_tools(keeper->link, keeper->upstream->stop_fd, &listed, error);
    if (status == STATUS_OK) {
        return adopt(keeper, listed, error);
    }
    /* A process that is too busy with a call to list its tools is left to finish. */
    share_link(keeper->upstream, NULL);
    if (!is_process(keeper->upstream) || atomic_load(&keeper->link->holders) == 1) {
        disconnect(keeper);
    }
    keeper->is_busy = is_usable(keeper->link) && clock_steady_ms() >= due_ms;
    return status;
}

/* A session costs nothing to replace, and servers forget theirs when they restart. */
static enum status attempt(struct keeper *keeper, struct error *error)
{
    bool has_session = keeper->link != NULL && !is_process(keeper->upstream);
    enum status status = refresh(keeper, error);
    return has_session && keeper->link == NULL ? refresh(keeper, error) : status;
}

static void publish(struct keeper *keeper, const struct error *fault)
{
    struct upstream *upstream = keeper->upstream;
    HOLD_LOCK(&upstream->lock);
    if (fault->message[0] != '\0') {
        if (!upstream->is_stopping && strcmp(fault->message, upstream->fault.message) != 0) {
            log_warning("MCP server %s cannot be used: %s", keeper->name, fault->message);
        }
        back_off(&keeper->failures);
        upstream->retry_ms = is_process(upstream) ? keeper->failures.until_ms : 0;
    }
    upstream->link = fault->message[0] == '\0' ? keeper->link : NULL;
    upstream->fault = *fault;
    upstream->ended = upstream->begun;
    keeper->relist_ms = clock_steady_ms() + RELIST_MS;
    pthread_cond_broadcast(&upstream->wake);
}

static int64_t next_attempt_ms(const struct keeper *keeper)
{
    const struct upstream *upstream = keeper->upstream;
    if (upstream->wanted > upstream->begun) {
        return upstream->retry_ms;
    }
    if (upstream->link == NULL) {
        return keeper->failures.until_ms;
    }
    /* A server that cries "changed" without end must not fill the log. */
    return upstream->is_alerted ? keeper->alerts.until_ms : keeper->relist_ms;
}

enum duty {
    DUTY_STOP,
    DUTY_BURY,
    DUTY_ATTEMPT,
};

static enum duty await_duty(struct keeper *keeper)
{
    struct upstream *upstream = keeper->upstream;
    HOLD_LOCK(&upstream->lock);
    while (!upstream->is_stopping) {
        if (keeper->link != NULL && !is_usable(keeper->link)) {
            if (is_process(upstream)) {
                back_off(&keeper->failures);
                upstream->retry_ms = keeper->failures.until_ms;
            }
            return DUTY_BURY;
        }
        int64_t next_ms = next_attempt_ms(keeper);
        if (clock_steady_ms() >= next_ms) {
            if (upstream->is_alerted && upstream->wanted <= upstream->begun) {
                back_off(&keeper->alerts);
            }
            upstream->is_alerted = false;
            upstream->begun++;
            return DUTY_ATTEMPT;
        }
        thread_wait_until(&upstream->wake, &upstream->lock, next_ms);
    }
    return DUTY_STOP;
}

void *keeper_main(void *context)
{
    struct upstream *upstream = context;
    struct keeper keeper = {
        .upstream = upstream,
        .name = upstream->owner.settings->name,
        .failures.quiet_ms = LONGEST_PAUSE_MS,
        .alerts.quiet_ms = SECOND_MS,
        .probes = true,
    };
    for (enum duty duty = DUTY_ATTEMPT; (duty = await_duty(&keeper)) != DUTY_STOP;) {
        if (duty == DUTY_BURY) {
            disconnect(&keeper);
            continue;
        }
        struct error fault;
        keeper.is_busy = false;
        if (attempt(&keeper, &fault) == STATUS_OK) {
            fault.message[0] = '\0';
        } else if (keeper.is_busy) {
            log_info("MCP server %s is busy, and is asked for its tools again", keeper.name);
            continue;
        }
        publish(&keeper, &fault);
        waiters_announce(upstream->gateway->waiters, UPSTREAMS_TOPIC);
    }
    disconnect(&keeper);
    string_list_release(&keeper.skipped);
    return NULL;
}

struct link *keeper_await_link(struct upstream *upstream, bool afresh, struct exchange *exchange)
{
    HOLD_LOCK(&upstream->lock);
    if (!afresh && is_usable(upstream->link)) {
        return link_hold(upstream->link);
    }
    /* An attempt that is under way will do, unless its list may be older than this call. */
    int64_t needed = (afresh ? upstream->begun : upstream->ended) + 1;
    upstream->wanted = needed > upstream->wanted ? needed : upstream->wanted;
    pthread_cond_broadcast(&upstream->wake);
    while (upstream->ended < needed &&
           upstream->retry_ms < clock_steady_ms() + LONGEST_AWAITED_PAUSE_MS) {
        if (exchange_patience_ms(exchange) == 0) {
            error_prefix(&exchange->cause, "it is not ready");
            return NULL;
        }
        thread_wait_until(&upstream->wake, &upstream->lock, clock_steady_ms() + CANCEL_TICK_MS);
    }
    if (upstream->ended >= needed && is_usable(upstream->link)) {
        return link_hold(upstream->link);
    }
    error_set(&exchange->cause, "%s",
              upstream->fault.message[0] != '\0' ? upstream->fault.message
                                                 : "its process keeps ending");
    return NULL;
}
