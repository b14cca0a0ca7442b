#include "gateway/mcp/client/transfer.h"

#include <pthread.h>
#include <strings.h>

#include "base/clock.h"
#include "gateway/client/header.h"
#include "gateway/mcp/client/headers.h"
#include "gateway/mcp/client/lines.h"
#include "gateway/mcp/client/sanitize.h"
#include "gateway/version.h"

#define CONNECT_LIMIT_MS (10 * SECOND_MS)
#define MOST_OWED_REPLIES 8 /* at one time */

struct reception {
    struct transfer *transfer;
    struct mcp_request *mcp_request;
    CURL *easy;
    CURLM *driver;
    struct curl_slist *headers;
    struct buffer sent;

    struct lines lines;
    struct buffer body; /* all of it, or the data of one event */
    size_t byte_count;
    size_t line_count;
    json_t *owed; /* replies to the server's own requests */
    bool is_open;
};

static void reception_release(struct reception *reception)
{
    curl_multi_remove_handle(reception->driver, reception->easy);
    curl_easy_cleanup(reception->easy);
    curl_multi_cleanup(reception->driver);
    upstream_headers_free(reception->headers);
    buffer_release(&reception->sent);
    buffer_release(&reception->lines.line);
    buffer_release(&reception->body);
    json_decref(reception->owed);
}

static const char *header_of(const struct reception *reception, const char *name)
{
    struct curl_header *header = NULL;
    return curl_easy_header(reception->easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : "";
}

static bool is_stream(const struct reception *reception)
{
    static const char TYPE[] = "text/event-stream";
    return strncasecmp(header_of(reception, "Content-Type"), TYPE, strlen(TYPE)) == 0;
}

static void take_message(struct reception *reception)
{
    AUTO_JSON json_t *message = mcp_connection_parse(buffer_slice(&reception->body));
    int64_t awaited_id = json_get_integer(reception->transfer->message, "id");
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
    return reception->body.fault != STATUS_OK || reception->lines.line.fault != STATUS_OK;
}

static bool is_flooding(const struct reception *reception)
{
    return reception->byte_count > MCP_CONNECTION_FLOOD_BYTES ||
           reception->line_count > MCP_CONNECTION_FLOOD_LINES;
}

static bool wants_more(const struct reception *reception)
{
    return reception->mcp_request->answer == NULL && !is_oversized(reception) &&
           !is_flooding(reception);
}

static size_t take_bytes(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct reception *reception = context;
    struct slice rest = slice_make(bytes, length);
    reception->byte_count += length;
    if (!is_stream(reception)) {
        buffer_append(&reception->body, rest);
        return wants_more(reception) ? length : 0;
    }
    while (wants_more(reception) && lines_next(&reception->lines, &rest) &&
           !is_oversized(reception)) {
        reception->line_count++;
        if (lines_end_event(buffer_slice(&reception->lines.line), &reception->body)) {
            take_message(reception);
            buffer_reset(&reception->body);
        }
    }
    return wants_more(reception) ? length : 0;
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

#define SET(option, value) (curl_easy_setopt(reception->easy, (option), (value)) == CURLE_OK)

/*
 * libcurl resends by itself on a reused connection that has died, and on a refused HTTP/2 stream.
 * So each request has a connection of its own, in HTTP/1.1.
 */
static bool set_transport(struct reception *reception)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    return SET(CURLOPT_URL, reception->transfer->connection->owner->settings->url.text) &&
           SET(CURLOPT_PROTOCOLS_STR, "http,https") && SET(CURLOPT_PROXY, "") &&
           SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(CURLOPT_NOSIGNAL, 1L) &&
           SET(CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_LIMIT_MS) &&
           SET(CURLOPT_TCP_KEEPALIVE, 1L) &&
           (authorities == NULL || SET(CURLOPT_CAINFO, authorities)) &&
           SET(CURLOPT_USERAGENT, "Assent/" ASSENT_VERSION) &&
           SET(CURLOPT_CUSTOMREQUEST, reception->transfer->method) &&
           SET(CURLOPT_HTTPHEADER, reception->headers) && SET(CURLOPT_WRITEFUNCTION, take_bytes) &&
           SET(CURLOPT_WRITEDATA, reception);
}

static enum status prepare(struct reception *reception, struct error *error)
{
    static pthread_once_t library_started = PTHREAD_ONCE_INIT;
    pthread_once(&library_started, start_library);
    const struct transfer *transfer = reception->transfer;
    TRY(upstream_headers_make(transfer->connection, transfer->session, transfer->message,
                              reception->mcp_request->schema, &reception->headers, error));
    if (transfer->message != NULL) {
        json_append(&reception->sent, transfer->message);
        TRY(buffer_check(&reception->sent, error));
    }
    reception->easy = curl_easy_init();
    reception->driver = curl_multi_init();
    bool is_ready = reception->easy != NULL && set_transport(reception) &&
                    (transfer->message == NULL || SET(CURLOPT_POSTFIELDS, reception->sent.data)) &&
                    curl_multi_add_handle(reception->driver, reception->easy) == CURLM_OK;
    return is_ready ? STATUS_OK : fail(error, STATUS_SYSTEM, "libcurl cannot be set up");
}

/* Only requests are served, or the replies to two pings could call on each other without end. */
static void attend(struct reception *reception)
{
    struct transfer *transfer = reception->transfer;
    struct mcp_connection *connection = transfer->connection;
    bool may_reply = transfer->is_listening || json_object_get(transfer->message, "params") != NULL;
    for (size_t at = 0; may_reply && at < json_array_size(reception->owed) &&
                        mcp_request_patience_ms(reception->mcp_request) > 0;
         at++) {
        connection->transport->tell(connection, json_array_get(reception->owed, at));
    }
    json_array_clear(reception->owed);
    curl_easy_getinfo(reception->easy, CURLINFO_RESPONSE_CODE, &transfer->status);
    if (transfer->is_listening && !reception->is_open && transfer->status == 200) {
        reception->is_open = true;
        connection->owner->alert(connection->owner->context);
    }
}

/* True if the reply came to its end. Otherwise the request has the cause. */
static bool drive(struct reception *reception)
{
    struct mcp_request *mcp_request = reception->mcp_request;
    struct curl_waitfd cancel = {.fd = mcp_request->cancel_fd, .events = CURL_WAIT_POLLIN};
    for (int wait_ms = 0; (wait_ms = mcp_request_patience_ms(mcp_request)) > 0;) {
        int count = 0;
        if (curl_multi_poll(reception->driver, &cancel, cancel.fd >= 0, wait_ms, NULL) !=
                CURLM_OK ||
            curl_multi_perform(reception->driver, &count) != CURLM_OK) {
            error_set(&mcp_request->cause, "libcurl has failed");
            return false;
        }
        attend(reception);
        const CURLMsg *news = curl_multi_info_read(reception->driver, &count);
        if (news != NULL) {
            error_set(&mcp_request->cause, "%s", curl_easy_strerror(news->data.result));
            return news->data.result == CURLE_OK;
        }
    }
    return false;
}

static void explain(const struct reception *reception, struct error *cause)
{
    long status = reception->transfer->status;
    if (status / 100 == 2) {
        error_set(cause, "its reply ended without a JSON-RPC answer");
        return;
    }
    sanitize_quote(reception->transfer->connection->owner->scrubber,
                   slice_trim(buffer_slice(&reception->body)), cause);
    if (status / 100 == 3) {
        error_set(cause, "redirects are not followed");
    } else if (cause->message[0] == '\0') {
        error_set(cause, "no reason was given");
    }
    error_prefix(cause, "HTTP %ld", status);
}

static enum mcp_request_end end_of(const struct reception *reception)
{
    const struct transfer *transfer = reception->transfer;
    long sent_bytes = 1;
    curl_easy_getinfo(reception->easy, CURLINFO_REQUEST_SIZE, &sent_bytes);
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
    return sent_bytes > 0 ? MCP_REQUEST_LOST : MCP_REQUEST_UNSENT;
}

void transfer_run(struct transfer *transfer, struct mcp_request *mcp_request)
{
    CLEANUP(reception_release)
    struct reception reception = {
        .transfer = transfer,
        .mcp_request = mcp_request,
        .sent = buffer_make(MCP_CONNECTION_MESSAGE_LIMIT),
        .lines = {buffer_make(MCP_CONNECTION_MESSAGE_LIMIT)},
        .body = buffer_make(MCP_CONNECTION_MESSAGE_LIMIT),
        .owed = json_array(),
    };
    if (prepare(&reception, &mcp_request->cause) != STATUS_OK) {
        return;
    }
    if (drive(&reception) && mcp_request->answer == NULL) {
        take_message(&reception);
        explain(&reception, &mcp_request->cause);
    } else if (is_oversized(&reception)) {
        error_set(&mcp_request->cause, "it sent a message of more than %zu MiB",
                  MCP_CONNECTION_MESSAGE_LIMIT / MIB);
    } else if (is_flooding(&reception)) {
        error_set(&mcp_request->cause, "it flooded its reply");
    }
    mcp_request->end = end_of(&reception);
    struct slice session = slice_of(header_of(&reception, "Mcp-Session-Id"));
    if (header_value_is_valid(session)) {
        slice_copy_into(session, transfer->new_session, sizeof transfer->new_session);
    }
}
