#include "gateway/mcp/client/session.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "gateway/mcp/client/sanitize.h"

#define META "io.modelcontextprotocol/"
#define PROBE_LIMIT_MS (2 * SECOND_MS)
#define HANDSHAKE_LIMIT_MS (30 * SECOND_MS)
#define MOST_PAGES 1000
#define MOST_TOOLS 1000

/* Newest first. */
static const char *const HANDSHAKE_VERSIONS[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                 "2024-11-05"};

static json_t *client_info(void)
{
    return json_pack("{ss ss}", "name", "assent", "version", ASSENT_VERSION);
}

/* Takes over `params`. NULL without memory. */
static json_t *make_request(struct mcp_connection *connection, const char *method, json_t *params)
{
    AUTO_JSON json_t *request = json_pack("{ss sI ss so}", "jsonrpc", "2.0", "id",
                                          atomic_fetch_add(&connection->last_id, 1) + 1, "method",
                                          method, "params", params);
    if (request != NULL && connection->is_modern &&
        json_object_set_new(params, "_meta",
                            json_pack("{ss s{} so}", META "protocolVersion", connection->version,
                                      META "clientCapabilities", META "clientInfo",
                                      client_info())) != 0) {
        return NULL;
    }
    return TAKE(request);
}

static void judge_answer(const struct mcp_connection *connection, struct mcp_request *mcp_request)
{
    const json_t *fault = json_object_get(mcp_request->answer, "error");
    if (json_is_object(fault)) {
        mcp_request->end = MCP_REQUEST_REFUSED;
        sanitize_quote(connection->owner->scrubber, json_get_slice(fault, "message"),
                       &mcp_request->cause);
        error_prefix(&mcp_request->cause, "error %" PRId64, json_get_integer(fault, "code"));
    } else if (!json_is_object(json_object_get(mcp_request->answer, "result"))) {
        mcp_request->end = MCP_REQUEST_LOST;
        error_set(&mcp_request->cause, "its answer has neither a result nor an error");
    }
}

void session_request(struct mcp_connection *connection, const char *method, json_t *params,
                     struct mcp_request *mcp_request)
{
    AUTO_JSON json_t *request = make_request(connection, method, params);
    if (request == NULL) {
        error_set(&mcp_request->cause, "out of memory");
        return;
    }
    connection->transport->request(connection, request, mcp_request);
    if (mcp_request->end == MCP_REQUEST_ANSWERED) {
        judge_answer(connection, mcp_request);
    } else if (mcp_request->end == MCP_REQUEST_LOST && strcmp(method, "tools/call") == 0) {
        AUTO_JSON json_t *notice =
            json_pack("{ss ss s{sO}}", "jsonrpc", "2.0", "method", "notifications/cancelled",
                      "params", "requestId", json_object_get(request, "id"));
        connection->transport->tell(connection, notice);
    }
}

static bool announces_changes(const json_t *result)
{
    const json_t *tools = json_object_get(json_object_get(result, "capabilities"), "tools");
    return json_get_boolean(tools, "listChanged");
}

static bool discover(struct mcp_connection *connection, struct mcp_request *mcp_request)
{
    connection->is_modern = true;
    connection->version = MCP_CONNECTION_MODERN_VERSION;
    session_request(connection, "server/discover", json_object(), mcp_request);
    const json_t *result = json_object_get(mcp_request->answer, "result");
    const json_t *versions = json_object_get(result, "supportedVersions");
    bool is_spoken = false;
    for (size_t at = 0; at < json_array_size(versions); at++) {
        is_spoken |=
            slice_is(json_slice(json_array_get(versions, at)), MCP_CONNECTION_MODERN_VERSION);
    }
    if (is_spoken && announces_changes(result)) {
        AUTO_JSON json_t *subscription =
            make_request(connection, "subscriptions/listen",
                         json_pack("{s{sb}}", "notifications", "toolsListChanged", true));
        connection->transport->listen(connection, subscription);
    }
    return is_spoken;
}

static bool initialize(struct mcp_connection *connection, struct mcp_request *mcp_request)
{
    connection->is_modern = false;
    connection->version = NULL;
    session_request(connection, "initialize",
                    json_pack("{ss s{} so}", "protocolVersion", HANDSHAKE_VERSIONS[0],
                              "capabilities", "clientInfo", client_info()),
                    mcp_request);
    if (mcp_request->end != MCP_REQUEST_ANSWERED) {
        return false;
    }
    const json_t *result = json_object_get(mcp_request->answer, "result");
    int known = text_index_of(json_get_slice(result, "protocolVersion"), HANDSHAKE_VERSIONS,
                              COUNT_OF(HANDSHAKE_VERSIONS));
    if (known < 0) {
        error_set(&mcp_request->cause, "it speaks no version of MCP that the gateway knows");
        return false;
    }
    connection->version = HANDSHAKE_VERSIONS[known];
    AUTO_JSON json_t *notice =
        json_pack("{ss ss}", "jsonrpc", "2.0", "method", "notifications/initialized");
    connection->transport->tell(connection, notice);
    if (announces_changes(result)) {
        connection->transport->listen(connection, NULL);
    }
    return true;
}

enum status session_begin(struct mcp_connection *connection, bool probes, int stop_fd,
                          struct error *error)
{
    int64_t now_ms = clock_steady_ms();
    AUTO_MCP_REQUEST struct mcp_request probe = {.until_ms = now_ms + PROBE_LIMIT_MS,
                                                 .cancel_fd = stop_fd};
    AUTO_MCP_REQUEST struct mcp_request handshake = {.until_ms = now_ms + HANDSHAKE_LIMIT_MS,
                                                     .cancel_fd = stop_fd};
    AUTO_MCP_REQUEST struct mcp_request late_probe = handshake;
    /* A modern server that was slow to start misses the first probe, and refuses the handshake. */
    if ((probes && discover(connection, &probe)) || initialize(connection, &handshake) ||
        (handshake.end == MCP_REQUEST_REFUSED && discover(connection, &late_probe))) {
        return STATUS_OK;
    }
    *error = handshake.cause;
    return STATUS_UNAVAILABLE;
}

/* Replaces the cursor with that of the next page, or with NULL. */
static enum status read_page(struct mcp_connection *connection, struct mcp_request *mcp_request,
                             json_t **cursor, json_t *tools, size_t *bytes, struct error *error)
{
    session_request(connection, "tools/list", json_pack("{so*}", "cursor", TAKE(*cursor)),
                    mcp_request);
    if (mcp_request->end != MCP_REQUEST_ANSWERED) {
        *error = mcp_request->cause;
        return STATUS_UNAVAILABLE;
    }
    const json_t *result = json_object_get(mcp_request->answer, "result");
    json_t *listed = json_object_get(result, "tools");
    if (!json_is_array(listed)) {
        return fail(error, STATUS_MALFORMED, "its answer has no list of tools");
    }
    AUTO_BUFFER struct buffer text = buffer_make(MCP_CONNECTION_MESSAGE_LIMIT - *bytes);
    json_append(&text, listed);
    *bytes += text.length;
    if (text.fault != STATUS_OK || json_array_size(tools) + json_array_size(listed) > MOST_TOOLS) {
        return fail(error, STATUS_TOO_LARGE, "it lists more than %d tools, or %zu MiB", MOST_TOOLS,
                    MCP_CONNECTION_MESSAGE_LIMIT / MIB);
    }
    if (json_get_slice(result, "nextCursor").length > 0) {
        TRY(json_yield(cursor, json_deep_copy(json_object_get(result, "nextCursor")), error));
    }
    return json_array_extend(tools, listed) == 0 ? STATUS_OK : fail_memory(error);
}

enum status session_list_tools(struct mcp_connection *connection, int64_t until_ms, int stop_fd,
                               json_t **tools, struct error *error)
{
    AUTO_JSON json_t *listed = json_array();
    AUTO_JSON json_t *cursor = NULL;
    size_t bytes = 0;
    for (int page = 0; page < MOST_PAGES; page++) {
        AUTO_MCP_REQUEST struct mcp_request mcp_request = {.until_ms = until_ms,
                                                           .cancel_fd = stop_fd};
        TRY(read_page(connection, &mcp_request, &cursor, listed, &bytes, error));
        if (cursor == NULL) {
            return json_yield(tools, TAKE(listed), error);
        }
    }
    return fail(error, STATUS_TOO_LARGE, "its list has more than %d pages", MOST_PAGES);
}
