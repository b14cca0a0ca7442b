#include "gateway/cli/mcp_bridge.h"

#include <stdio.h>

#include "base/encoding.h"
#include "base/text.h"
#include "gateway/client/sse.h"
#include "gateway/mcp/protocol.h"

#define HEADERS_LIMIT (16 * KIB)

struct reception {
    struct mcp_bridge_relay *relay;
    struct http_client http;
    struct sse_reader events;
    bool has_response;
};

void mcp_bridge_print(const json_t *message)
{
    AUTO_BUFFER struct buffer line = buffer_make(MCP_MESSAGE_LIMIT);
    json_append(&line, message);
    buffer_append_byte(&line, '\n');
    if (message != NULL && line.fault == STATUS_OK) {
        /* One call holds the stream's lock, so lines never mix. */
        fwrite(line.data, 1, line.length, stdout);
        fflush(stdout);
    }
}

static void keep_label(struct slice text, char label[static MCP_BRIDGE_LABEL_LIMIT + 1])
{
    if (text_is_name(text, MCP_BRIDGE_LABEL_LIMIT, "_-")) {
        slice_copy_into(text, label, MCP_BRIDGE_LABEL_LIMIT + 1);
    }
}

static void pass_on(struct reception *reception, const json_t *message)
{
    struct mcp_bridge_relay *relay = reception->relay;
    if (!json_is_array(message) && json_get_text(message, "jsonrpc") == NULL) {
        return;
    }
    struct slice session = slice_of(http_client_header(&reception->http, MCP_HEADER_SESSION));
    if (session.length > 0) {
        keep_label(session, relay->session.id);
        keep_label(json_get_slice(json_object_get(message, "result"), "protocolVersion"),
                   relay->session.version);
    }
    reception->has_response = reception->has_response || json_get_text(message, "method") == NULL;
    if (!relay->is_abandoned) {
        mcp_bridge_print(message);
    }
}

/* NULL if it is not JSON. */
static json_t *read_reply(struct slice text)
{
    struct error ignored;
    json_t *message = NULL;
    return json_parse_relayed(text, &message, &ignored) == STATUS_OK ? message : NULL;
}

static bool take_body(void *context, struct slice bytes)
{
    struct reception *reception = context;
    struct buffer *body = &reception->http.response.body;
    if (!http_client_has_event_stream(&reception->http)) {
        buffer_append(body, bytes);
        return body->fault == STATUS_OK;
    }
    for (struct slice data; sse_next(&reception->events, &bytes, &data);) {
        AUTO_JSON json_t *message = read_reply(data);
        pass_on(reception, message);
    }
    return sse_fault(&reception->events) == STATUS_OK;
}

static bool is_wanted(void *context)
{
    const struct reception *reception = context;
    return !reception->relay->is_abandoned;
}

/* The value may be the client's, so only a plain one travels as it is. */
static void append_header(struct buffer *headers, const char *name, struct slice value)
{
    if (text_is_name(value, HEADERS_LIMIT, "_-./")) {
        buffer_printf(headers, "%s: %.*s\n", name, SLICE_PRINT(value));
    } else if (value.length > 0) {
        buffer_printf(headers, "%s: =?base64?", name);
        base64_append(headers, value, BASE64_STANDARD);
        buffer_append_text(headers, "?=\n");
    }
}

static void append_headers(struct buffer *headers, const struct mcp_bridge_relay *relay)
{
    buffer_append(headers, buffer_slice(&relay->client->header_lines));
    buffer_append_text(headers, "Accept: application/json, text/event-stream\n");
    struct slice version = json_slice(mcp_meta(relay->message, MCP_META_VERSION));
    append_header(headers, MCP_HEADER_VERSION,
                  version.length > 0 ? version : slice_of(relay->session.version));
    append_header(headers, MCP_HEADER_SESSION, slice_of(relay->session.id));
    append_header(headers, MCP_HEADER_METHOD, json_get_slice(relay->message, "method"));
    append_header(headers, MCP_HEADER_NAME, slice_of(mcp_name_of(relay->message)));
}

static enum status post(struct reception *reception, struct error *error)
{
    struct mcp_bridge_relay *relay = reception->relay;
    AUTO_BUFFER struct buffer headers = buffer_make(HEADERS_LIMIT);
    append_headers(&headers, relay);
    TRY(buffer_check(&headers, error));
    const struct http_client_request request = {
        .peer = HTTP_PEER_GATEWAY,
        .method = "POST",
        .url = relay->url,
        .header_lines = buffer_slice(&headers),
        .body = buffer_slice(&relay->line),
        .response_limit = MCP_MESSAGE_LIMIT,
        .context = reception,
        .take_body = take_body,
        .is_wanted = is_wanted,
    };
    http_client_send(&reception->http, &request);
    if (sse_fault(&reception->events) == STATUS_TOO_LARGE) {
        return fail(error, STATUS_TOO_LARGE, "the gateway sent a message of more than %zu MiB",
                    MCP_MESSAGE_LIMIT / MIB);
    }
    const struct http_client_response *response = &reception->http.response;
    TRY(client_check_response(relay->client, response, error));
    AUTO_JSON json_t *body = read_reply(buffer_slice(&response->body));
    pass_on(reception, body);
    if (reception->has_response || response->status / 100 == 2) {
        return STATUS_OK;
    }
    const char *detail = json_get_text(body, "detail");
    return fail(error, STATUS_UNAVAILABLE, "the gateway answered %ld: %s", response->status,
                detail == NULL ? "is ASSENT_URL right?" : detail);
}

void mcp_bridge_carry(struct mcp_bridge_relay *relay)
{
    /* Each message has a client of its own: on a kept connection, it might be sent twice. */
    struct reception reception = {.relay = relay, .events = sse_reader_make(MCP_MESSAGE_LIMIT)};
    struct error error;
    enum status status = post(&reception, &error);
    http_client_release(&reception.http);
    sse_reader_release(&reception.events);
    bool is_notification =
        json_is_object(relay->message) && json_object_get(relay->message, "id") == NULL;
    if (status != STATUS_OK && !reception.has_response && !relay->is_abandoned &&
        !is_notification) {
        AUTO_JSON json_t *response =
            mcp_error(mcp_id_of(relay->message), MCP_INTERNAL_ERROR, error.message, NULL);
        mcp_bridge_print(response);
    }
}
