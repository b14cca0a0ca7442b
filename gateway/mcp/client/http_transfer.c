#include "gateway/mcp/client/http_transfer.h"

#include "base/clock.h"
#include "base/http_client.h"
#include "base/http_header.h"
#include "gateway/client/sse.h"
#include "gateway/mcp/client/answer_scan.h"
#include "gateway/mcp/client/http_headers.h"
#include "gateway/mcp/client/sanitize.h"

#define HEADERS_LIMIT MIB
#define MOST_OWED_REPLIES 8 /* at one time */

struct reception {
    struct mcp_http_transfer *transfer;
    struct mcp_request *mcp_request;
    struct http_client http;
    struct sse_reader events;
    size_t byte_count;
    json_t *owed; /* replies to the server's own requests */
    bool is_open;
    struct error flaw; /* why its answer cannot be read; or empty */
};

static void reception_release(struct reception *reception)
{
    http_client_release(&reception->http);
    sse_reader_release(&reception->events);
    json_decref(reception->owed);
}

static void take_message(struct reception *reception, struct slice text)
{
    AUTO_JSON json_t *message = NULL;
    int64_t awaited_id = json_get_integer(reception->transfer->message, "id");
    struct error flaw;
    if (mcp_connection_parse(text, &message, &flaw) != STATUS_OK) {
        struct answer_scan scan = {0};
        answer_scan_feed(&scan, text);
        if (awaited_id != 0 && answer_scan_id(&scan) == awaited_id && !scan.follows_output) {
            reception->flaw = flaw;
        }
        return;
    }
    if (awaited_id != 0 && mcp_connection_answered_id(message) == awaited_id) {
        reception->mcp_request->answer = TAKE(message);
        return;
    }
    AUTO_JSON json_t *reply = mcp_connection_hear(reception->transfer->connection, message);
    if (reply != NULL && json_array_size(reception->owed) < MOST_OWED_REPLIES) {
        json_array_append(reception->owed, reply);
    }
}

static bool is_oversized(const struct reception *reception)
{
    return reception->http.response.body.fault != STATUS_OK ||
           sse_fault(&reception->events) != STATUS_OK;
}

static bool is_flooding(const struct reception *reception)
{
    return reception->byte_count > MCP_CONNECTION_FLOOD_BYTES ||
           reception->events.line_count > MCP_CONNECTION_FLOOD_LINES;
}

static bool wants_more(const struct reception *reception)
{
    return reception->mcp_request->answer == NULL && reception->flaw.message[0] == '\0' &&
           !is_oversized(reception) && !is_flooding(reception);
}

static bool take_body(void *context, struct slice bytes)
{
    struct reception *reception = context;
    reception->byte_count += bytes.length;
    if (!http_client_has_event_stream(&reception->http)) {
        buffer_append(&reception->http.response.body, bytes);
        return wants_more(reception);
    }
    for (struct slice data; wants_more(reception) && sse_next(&reception->events, &bytes, &data);) {
        take_message(reception, data);
    }
    return wants_more(reception);
}

/* Only requests are served, or the replies to two pings could call on each other without end. */
static bool attend(void *context)
{
    struct reception *reception = context;
    struct mcp_http_transfer *transfer = reception->transfer;
    struct mcp_connection *connection = transfer->connection;
    bool may_reply = transfer->is_listening || json_object_get(transfer->message, "params") != NULL;
    for (size_t at = 0; may_reply && at < json_array_size(reception->owed) &&
                        mcp_request_patience_ms(reception->mcp_request) > 0;
         at++) {
        connection->transport->tell(connection, json_array_get(reception->owed, at));
    }
    json_array_clear(reception->owed);
    transfer->status = reception->http.response.status;
    if (transfer->is_listening && !reception->is_open && transfer->status == 200) {
        reception->is_open = true;
        connection->owner->alert(connection->owner->context);
    }
    return true;
}

static enum status send_message(struct reception *reception, struct error *error)
{
    const struct mcp_http_transfer *transfer = reception->transfer;
    struct mcp_request *mcp_request = reception->mcp_request;
    AUTO_BUFFER struct buffer headers = buffer_make(HEADERS_LIMIT);
    TRY(mcp_http_headers_append(transfer->connection, transfer->session, transfer->message,
                                mcp_request->schema, &headers, error));
    struct http_client_request request = {
        .peer = HTTP_PEER_MCP_SERVER,
        .method = transfer->method,
        .url = transfer->connection->owner->settings->url.text,
        .header_lines = buffer_slice(&headers),
        .response_limit = MCP_CONNECTION_MESSAGE_LIMIT,
        .context = reception,
        .take_body = take_body,
        .cancel_fd = &mcp_request->cancel_fd,
        .is_wanted = attend,
    };
    AUTO_BUFFER struct buffer body = buffer_make(MCP_CONNECTION_MESSAGE_LIMIT);
    if (transfer->message != NULL) {
        json_append(&body, transfer->message);
        TRY(buffer_check(&body, error));
        request.body = buffer_slice(&body);
    }
    int64_t left_ms = mcp_request->until_ms - clock_steady_ms();
    if (mcp_request_patience_ms(mcp_request) == 0) {
        return STATUS_UNAVAILABLE;
    }
    /* libcurl rounds differently, and must not give up before the time has run out. */
    request.timeout_ms = mcp_request->until_ms == INT64_MAX ? 0 : left_ms + 1;
    http_client_send(&reception->http, &request);
    attend(reception);
    return STATUS_OK;
}

/* A stream's last event counts even without the empty line that should follow it. */
static void take_last_message(struct reception *reception)
{
    if (http_client_has_event_stream(&reception->http)) {
        take_body(reception, slice_of("\n"));
    } else {
        take_message(reception, buffer_slice(&reception->http.response.body));
    }
}

static void explain(const struct reception *reception, struct error *cause)
{
    long status = reception->transfer->status;
    if (status / 100 == 2) {
        error_set(cause, "%s",
                  reception->flaw.message[0] != '\0' ? reception->flaw.message
                                                     : "its reply ended without a JSON-RPC answer");
        return;
    }
    sanitize_quote(reception->transfer->connection->owner->scrubber,
                   slice_trim(buffer_slice(&reception->http.response.body)), cause);
    if (status / 100 == 3) {
        error_set(cause, "redirects are not followed");
    } else if (cause->message[0] == '\0') {
        error_set(cause, "no reason was given");
    }
    error_prefix(cause, "HTTP %ld", status);
}

static enum mcp_request_end end_of(const struct reception *reception)
{
    const struct mcp_http_transfer *transfer = reception->transfer;
    if (transfer->status == 404 && transfer->session[0] != '\0' &&
        reception->mcp_request->answer == NULL) {
        return MCP_REQUEST_EXPIRED;
    }
    if (reception->mcp_request->answer != NULL) {
        return MCP_REQUEST_ANSWERED;
    }
    /* A 5xx can come from a proxy, while the server behind it carries on. */
    if (transfer->status >= 300 && transfer->status < 500) {
        return MCP_REQUEST_REFUSED;
    }
    return reception->http.response.stage == HTTP_STAGE_UNSENT ? MCP_REQUEST_UNSENT
                                                               : MCP_REQUEST_LOST;
}

void mcp_http_transfer_run(struct mcp_http_transfer *transfer, struct mcp_request *mcp_request)
{
    CLEANUP(reception_release)
    struct reception reception = {
        .transfer = transfer,
        .mcp_request = mcp_request,
        .events = sse_reader_make(MCP_CONNECTION_MESSAGE_LIMIT),
        .owed = json_array(),
    };
    if (send_message(&reception, &mcp_request->cause) != STATUS_OK) {
        return;
    }
    const struct http_client_response *response = &reception.http.response;
    if (is_oversized(&reception)) {
        error_set(&mcp_request->cause, "it sent a message of more than %zu MiB",
                  MCP_CONNECTION_MESSAGE_LIMIT / MIB);
    } else if (is_flooding(&reception)) {
        error_set(&mcp_request->cause, "it flooded its reply");
    } else if (reception.flaw.message[0] != '\0') {
        mcp_request->cause = reception.flaw;
    } else if (mcp_request->answer == NULL && response->stage == HTTP_STAGE_COMPLETE) {
        take_last_message(&reception);
        explain(&reception, &mcp_request->cause);
    } else if (mcp_request->answer == NULL && mcp_request_patience_ms(mcp_request) > 0) {
        mcp_request->cause = response->cause;
    }
    mcp_request->end = end_of(&reception);
    struct slice session = slice_of(http_client_header(&reception.http, "Mcp-Session-Id"));
    if (header_value_is_valid(session)) {
        slice_copy_into(session, transfer->new_session, sizeof transfer->new_session);
    }
}
