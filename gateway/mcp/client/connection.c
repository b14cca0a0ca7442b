#include "gateway/mcp/client/connection.h"

#include <poll.h>

#include "base/clock.h"

#define METHOD_NOT_FOUND (-32601)
#define LONGEST_ID 256

void exchange_release(struct exchange *exchange)
{
    json_decref(TAKE(exchange->answer));
}

int exchange_patience_ms(struct exchange *exchange)
{
    struct pollfd cancel = {.fd = exchange->cancel_fd, .events = POLLIN};
    exchange->is_cancelled = poll(&cancel, 1, 0) > 0;
    int64_t left_ms = exchange->until_ms - clock_steady_ms();
    if (exchange->is_cancelled || left_ms <= 0) {
        error_set(&exchange->cause, exchange->is_cancelled ? "it was stopped" : "the time ran out");
        return 0;
    }
    return (int)(left_ms < MINUTE_MS ? left_ms : MINUTE_MS);
}

struct link *link_hold(struct link *link)
{
    atomic_fetch_add(&link->holders, 1);
    return link;
}

void link_drop(struct link *link)
{
    if (atomic_fetch_sub(&link->holders, 1) == 1) {
        link->transport->destroy(link);
    }
}

/* Not strictly: a file's contents can hold NUL, and schemas name the limits of 64-bit numbers. */
json_t *link_parse(struct slice text)
{
    AUTO_JSON json_t *message = json_parse_loosely(text);
    return slice_is(json_get_slice(message, "jsonrpc"), "2.0") ? TAKE(message) : NULL;
}

int64_t link_answered_id(const json_t *message)
{
    double id = json_number_value(json_object_get(message, "id"));
    bool is_answer =
        json_object_get(message, "method") == NULL && id >= 1 && id <= JSON_LARGEST_INTEGER;
    return is_answer ? (int64_t)id : 0;
}

/* We declare no capability, so a server gets no sampling, roots or elicitation through us. */
json_t *link_hear(struct link *link, const json_t *message)
{
    struct slice method = json_get_slice(message, "method");
    json_t *id = json_object_get(message, "id");
    if (slice_is(method, "notifications/tools/list_changed")) {
        link->owner->alert(link->owner->context);
    }
    bool has_id = json_is_number(id) || (json_is_string(id) && json_slice(id).length <= LONGEST_ID);
    if (method.length == 0 || !has_id) {
        return NULL;
    }
    if (slice_is(method, "ping")) {
        return json_pack("{ss sO s{}}", "jsonrpc", "2.0", "id", id, "result");
    }
    return json_pack("{ss sO s{si ss}}", "jsonrpc", "2.0", "id", id, "error", "code",
                     METHOD_NOT_FOUND, "message", "Method not found");
}
