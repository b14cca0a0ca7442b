#include "gateway/cli/mcp_bridge.h"

#include <stdio.h>

#include "base/encoding.h"
#include "base/text.h"
#include "gateway/mcp/protocol.h"

#define HEADER_LIMIT (4 * KIB)

DEFINE_CLEANUP(cleanup_headers, struct curl_slist, curl_slist_free_all)
DEFINE_CLEANUP(cleanup_curl, CURL, curl_easy_cleanup)

struct reception {
    struct mcp_bridge_call *relay;
    CURL *curl;
    struct buffer text; /* what has not been passed on yet */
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
    struct mcp_bridge_call *relay = reception->relay;
    if (!json_is_array(message) && json_get_text(message, "jsonrpc") == NULL) {
        return;
    }
    struct curl_header *session = NULL;
    if (curl_easy_header(reception->curl, MCP_HEADER_SESSION, 0, CURLH_HEADER, -1, &session) ==
        CURLHE_OK) {
        keep_label(slice_of(session->value), relay->session.id);
        keep_label(json_get_slice(json_object_get(message, "result"), "protocolVersion"),
                   relay->session.version);
    }
    reception->has_response = reception->has_response || json_get_text(message, "method") == NULL;
    if (!relay->is_abandoned) {
        mcp_bridge_print(message);
    }
}

/* The gateway puts each message on one line, in a stream of events too. */
static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    static const char field[] = "data:";
    struct reception *reception = context;
    struct slice rest = slice_make(bytes, size * count);
    while (rest.length > 0) {
        struct slice part;
        bool is_whole = slice_cut(&rest, '\n', &part);
        buffer_append(&reception->text, part);
        struct slice line = buffer_slice(&reception->text);
        if (!is_whole || slice_starts_with(line, "{") || slice_starts_with(line, "[")) {
            continue;
        }
        if (slice_starts_with(line, field)) {
            AUTO_JSON json_t *message = json_parse_loosely(slice_from(line, strlen(field)));
            pass_on(reception, message);
        }
        buffer_truncate(&reception->text, 0);
    }
    return reception->text.fault == STATUS_OK ? size * count : 0;
}

static int check_abandonment(void *context, curl_off_t to_receive, curl_off_t received,
                             curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct mcp_bridge_call *relay = context;
    return relay->is_abandoned;
}

static enum status add_line(struct curl_slist **headers, const char *line, struct error *error)
{
    struct curl_slist *longer = curl_slist_append(*headers, line);
    if (longer == NULL) {
        return fail_memory(error);
    }
    *headers = longer;
    return STATUS_OK;
}

/* The value may be the client's, so only a plain one travels as it is. */
static enum status add_header(struct curl_slist **headers, const char *name, struct slice value,
                              struct error *error)
{
    if (value.length == 0) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer line = buffer_make(HEADER_LIMIT);
    buffer_printf(&line, "%s: ", name);
    if (text_is_name(value, HEADER_LIMIT, "_-./")) {
        buffer_append(&line, value);
    } else {
        buffer_append_text(&line, "=?base64?");
        base64_append(&line, value, BASE64_STANDARD);
        buffer_append_text(&line, "?=");
    }
    TRY(buffer_check(&line, error));
    return add_line(headers, line.data, error);
}

static enum status make_headers(const struct mcp_bridge_call *relay, struct curl_slist **headers,
                                struct error *error)
{
    TRY(add_line(headers, buffer_text(&relay->client->authorization), error));
    TRY(add_line(headers, "Content-Type: application/json", error));
    TRY(add_line(headers, "Accept: application/json, text/event-stream", error));
    struct slice version = json_slice(mcp_meta(relay->message, MCP_META_VERSION));
    TRY(add_header(headers, MCP_HEADER_VERSION,
                   version.length > 0 ? version : slice_of(relay->session.version), error));
    TRY(add_header(headers, MCP_HEADER_SESSION, slice_of(relay->session.id), error));
    TRY(add_header(headers, MCP_HEADER_METHOD, json_get_slice(relay->message, "method"), error));
    return add_header(headers, MCP_HEADER_NAME, slice_of(mcp_name_of(relay->message)), error);
}

static enum status post(struct reception *reception, struct error *error)
{
    struct mcp_bridge_call *relay = reception->relay;
    CLEANUP(cleanup_headers) struct curl_slist *headers = NULL;
    TRY(make_headers(relay, &headers, error));
    AUTO_BUFFER struct buffer url = buffer_make(16 * KIB);
    buffer_printf(&url, "%s/mcp", relay->client->url);
    TRY(buffer_check(&url, error));
    CURL *curl = reception->curl;
    client_aim(curl, url.data);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, relay->line.data);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)relay->line.length);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reception);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_abandonment);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, relay);
    CURLcode result = curl_easy_perform(curl);
    TRY(buffer_check(&reception->text, error));
    TRY(client_check_trust(relay->client, result, error));
    if (result != CURLE_OK) {
        return fail(
            error, STATUS_UNAVAILABLE,
            "no answer from the gateway at %s (%s); is it running, and is ASSENT_URL right?",
            relay->client->url, curl_easy_strerror(result));
    }
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    AUTO_JSON json_t *body = json_parse_loosely(buffer_slice(&reception->text));
    pass_on(reception, body);
    if (reception->has_response || code / 100 == 2) {
        return STATUS_OK;
    }
    const char *detail = json_get_text(body, "detail");
    return fail(error, STATUS_UNAVAILABLE, "the gateway answered %ld: %s", code,
                detail == NULL ? "is ASSENT_URL right?" : detail);
}

void mcp_bridge_carry(struct mcp_bridge_call *relay)
{
    CLEANUP(cleanup_curl) CURL *curl = curl_easy_init();
    struct reception reception = {relay, curl, buffer_make(MCP_MESSAGE_LIMIT), false};
    struct error error;
    enum status status = curl == NULL ? fail_memory(&error) : post(&reception, &error);
    buffer_release(&reception.text);
    bool is_notification =
        json_is_object(relay->message) && json_object_get(relay->message, "id") == NULL;
    if (status != STATUS_OK && !reception.has_response && !relay->is_abandoned &&
        !is_notification) {
        AUTO_JSON json_t *response =
            mcp_error(mcp_id_of(relay->message), MCP_INTERNAL_ERROR, error.message, NULL);
        mcp_bridge_print(response);
    }
}
