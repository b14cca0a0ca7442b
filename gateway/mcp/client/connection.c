#include "gateway/mcp/client/connection.h"

#include <poll.h>

#include "base/clock.h"

#define METHOD_NOT_FOUND (-32601)
#define LONGEST_ID 256

void mcp_request_release(struct mcp_request *mcp_request)
{
    json_decref(TAKE(mcp_request->answer));
}

int mcp_request_patience_ms(struct mcp_request *mcp_request)
{
    struct pollfd cancel = {.fd = mcp_request->cancel_fd, .events = POLLIN};
    mcp_request->is_cancelled = poll(&cancel, 1, 0) > 0;
    int64_t left_ms = mcp_request->until_ms - clock_steady_ms();
    if (mcp_request->is_cancelled || left_ms <= 0) {
        error_set(&mcp_request->cause,
                  mcp_request->is_cancelled ? "it was stopped" : "the time ran out");
        return 0;
    }
    return (int)(left_ms < MINUTE_MS ? left_ms : MINUTE_MS);
}

struct mcp_connection *mcp_connection_hold(struct mcp_connection *connection)
{
    atomic_fetch_add(&connection->holders, 1);
    return connection;
}

void mcp_connection_drop(struct mcp_connection *connection)
{
    if (atomic_fetch_sub(&connection->holders, 1) == 1) {
        connection->transport->destroy(connection);
    }
}

/* Not strictly: a file's contents can hold NUL, and schemas name the limits of 64-bit numbers. */
enum status mcp_connection_parse(struct slice text, json_t **message, struct error *error)
{
    AUTO_JSON json_t *parsed = NULL;
    TRY(json_parse_relayed(text, &parsed, error));
    if (!slice_is(json_get_slice(parsed, "jsonrpc"), "2.0")) {
        return fail(error, STATUS_MALFORMED, "it is not a message of JSON-RPC 2.0");
    }
    *message = TAKE(parsed);
    return STATUS_OK;
}

/* Some servers give an id back as a string, and some write null for the members that they lack. */
int64_t mcp_connection_answered_id(const json_t *message)
{
    if (json_get_text(message, "method") != NULL) {
        return 0;
    }
    uint64_t quoted = 0;
    if (slice_to_unsigned(json_get_slice(message, "id"), JSON_LARGEST_INTEGER, &quoted)) {
        return (int64_t)quoted;
    }
    double id = json_number_value(json_object_get(message, "id"));
    return id >= 1 && id <= JSON_LARGEST_INTEGER ? (int64_t)id : 0;
}

/* We declare no capability, so a server gets no sampling, roots or elicitation through us. */
json_t *mcp_connection_hear(struct mcp_connection *connection, const json_t *message)
{
    struct slice method = json_get_slice(message, "method");
    json_t *id = json_object_get(message, "id");
    if (slice_is(method, "notifications/tools/list_changed")) {
        connection->owner->alert(connection->owner->context);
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
