#include "gateway/cli/client.h"

#include "approvals/audit/record.h"
#include "approvals/model/id.h"
#include "base/http_header.h"
#include "base/text.h"

#define DEFAULT_URL "http://127.0.0.1:8470"
#define TOKEN_LIMIT 256

static enum status read_token(enum client_kind kind, struct buffer *header, struct error *error)
{
    const char *variable = kind == CLIENT_AGENT ? "ASSENT_TOKEN" : "ASSENT_USER_TOKEN";
    struct slice token = slice_trim(slice_of(getenv(variable)));
    char *typed = NULL;
    if (token.length == 0 && kind == CLIENT_PERSON && isatty(STDIN_FILENO)) {
        typed = getpass("Your Assent token: ");
        token = slice_trim(slice_of(typed));
    }
    bool is_token = text_is_name(token, TOKEN_LIMIT, "_-");
    buffer_printf(header, "Authorization: Bearer %.*s\n", SLICE_PRINT(token));
    if (typed != NULL) {
        explicit_bzero(typed, strlen(typed));
    }
    if (!is_token) {
        return fail(error, STATUS_UNAUTHENTICATED,
                    "set %s to the token that `assent %s add` printed", variable,
                    kind == CLIENT_AGENT ? "agent" : "user");
    }
    return buffer_check(header, error);
}

enum status client_open(enum client_kind kind, struct client *client, struct error *error)
{
    struct slice url = slice_trim(slice_of(getenv("ASSENT_URL")));
    while (slice_ends_with(url, "/")) {
        url.length--;
    }
    client->url = slice_copy(url.length == 0 ? slice_of(DEFAULT_URL) : url);
    client->header_lines = buffer_make(KIB);
    buffer_append_text(&client->header_lines, "Content-Type: application/json\n");
    if (client->url == NULL) {
        return fail_memory(error);
    }
    return read_token(kind, &client->header_lines, error);
}

void client_release(struct client *client)
{
    http_client_release(&client->http);
    free(client->url);
    buffer_release(&client->header_lines);
    *client = (struct client){0};
}

enum status client_check_response(const struct client *client,
                                  const struct http_client_response *response, struct error *error)
{
    TRY(buffer_check(&response->body, error));
    if (response->failure == HTTP_FAILURE_CERTIFICATE) {
        return fail(
            error, STATUS_INVALID,
            "cannot trust the certificate of %s (%s); ASSENT_URL must have a name that it "
            "covers, and for a private authority, SSL_CERT_FILE must name that one's PEM file",
            client->url, response->cause.message);
    }
    if (response->stage >= HTTP_STAGE_SENT && response->stage != HTTP_STAGE_COMPLETE) {
        return fail(error, STATUS_UNAVAILABLE,
                    "no answer from the gateway at %s (%s), which may have received the request",
                    client->url, response->cause.message);
    }
    if (response->stage != HTTP_STAGE_COMPLETE) {
        return fail(error, STATUS_UNAVAILABLE,
                    "cannot reach the gateway at %s (%s); is it running, and is ASSENT_URL right?",
                    client->url, response->cause.message);
    }
    return STATUS_OK;
}

struct exchange {
    struct client *client;
    const char *path;
    const json_t *body; /* or NULL */
    const char *range;  /* or NULL */
    FILE *file;         /* takes a good reply's body; or NULL */
};

static bool is_uninterrupted(void *context)
{
    const struct client *client = ((const struct exchange *)context)->client;
    return client->interruption == NULL || *client->interruption == 0;
}

static bool write_body(void *context, struct slice bytes)
{
    const struct exchange *exchange = context;
    struct http_client_response *response = &exchange->client->http.response;
    if (response->status / 100 != 2) {
        buffer_append(&response->body, bytes);
        return response->body.fault == STATUS_OK;
    }
    return fwrite(bytes.data, 1, bytes.length, exchange->file) == bytes.length;
}

static enum status send_request(struct exchange *exchange, struct error *error)
{
    struct client *client = exchange->client;
    AUTO_BUFFER struct buffer url = buffer_make(CLIENT_URL_LIMIT);
    buffer_printf(&url, "%s%s", client->url, exchange->path);
    TRY(buffer_check(&url, error));
    AUTO_BUFFER struct buffer headers = buffer_make(2 * KIB);
    buffer_append(&headers, buffer_slice(&client->header_lines));
    TRY(header_append(&headers, "Idempotency-Key", slice_of(client->idempotency_key), error));
    TRY(header_append(&headers, "Range", slice_of(exchange->range), error));
    struct http_client_request request = {
        .peer = HTTP_PEER_GATEWAY,
        .method = exchange->body == NULL ? "GET" : "POST",
        .url = url.data,
        .header_lines = buffer_slice(&headers),
        .response_limit = AUDIT_LINE_LIMIT,
        .context = exchange,
        .take_body = exchange->file == NULL ? NULL : write_body,
        .is_wanted = is_uninterrupted,
    };
    if (client->method != NULL) {
        request.method = client->method;
    }
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    if (exchange->body != NULL) {
        json_append(&text, exchange->body);
        TRY(buffer_check(&text, error));
        request.body = buffer_slice(&text);
    }
    http_client_send(&client->http, &request);
    if (exchange->file != NULL && ferror(exchange->file)) {
        return fail(error, STATUS_UNAVAILABLE, "cannot write the output");
    }
    return client_check_response(client, &client->http.response, error);
}

static enum status read_reply(const struct client *client, json_t **reply, struct error *error)
{
    long code = client->http.response.status;
    enum status status = code >= 502 && code <= 504 ? STATUS_UNAVAILABLE : STATUS_INVALID;
    if (json_parse_content(buffer_slice(&client->http.response.body), reply, error) != STATUS_OK ||
        !json_is_object(*reply)) {
        return fail(error, status, "%s answered %ld, and not as Assent does", client->url, code);
    }
    return code / 100 == 2
               ? STATUS_OK
               : fail(error, status, "%s (%ld)", json_get_slice(*reply, "detail").data, code);
}

enum status client_call(struct client *client, const json_t *body, json_t **reply,
                        struct error *error, const char *path_format, ...)
{
    AUTO_BUFFER struct buffer path = buffer_make(CLIENT_URL_LIMIT);
    va_list values;
    va_start(values, path_format);
    buffer_vprintf(&path, path_format, values);
    va_end(values);
    TRY(buffer_check(&path, error));
    TRY(send_request(&(struct exchange){.client = client, .path = path.data, .body = body}, error));
    AUTO_JSON json_t *parsed = NULL;
    TRY(read_reply(client, &parsed, error));
    json_decref(*reply);
    *reply = TAKE(parsed);
    return STATUS_OK;
}

static enum status get_bytes(struct exchange *exchange, struct error *error)
{
    TRY(send_request(exchange, error));
    AUTO_JSON json_t *problem = NULL;
    return exchange->client->http.response.status / 100 == 2
               ? STATUS_OK
               : read_reply(exchange->client, &problem, error);
}

enum status client_get(struct client *client, const char *path, struct slice *bytes,
                       struct error *error)
{
    TRY(get_bytes(&(struct exchange){.client = client, .path = path}, error));
    *bytes = buffer_slice(&client->http.response.body);
    return STATUS_OK;
}

enum status client_get_range(struct client *client, const char *path, size_t offset, size_t length,
                             struct slice *bytes, struct error *error)
{
    char range[64];
    snprintf(range, sizeof range, "bytes=%zu-%zu", offset, offset + length - 1);
    TRY(get_bytes(&(struct exchange){.client = client, .path = path, .range = range}, error));
    *bytes = buffer_slice(&client->http.response.body);
    /* Something in between may ignore the range. */
    if (client->http.response.status == 200) {
        *bytes = slice_upto(slice_from(*bytes, offset), length);
    }
    return bytes->length == length
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT, "%s gave %zu bytes in place of %zu; try again",
                      client->url, bytes->length, length);
}

enum status client_download(struct client *client, const char *path, FILE *file,
                            struct error *error)
{
    return get_bytes(&(struct exchange){.client = client, .path = path, .file = file}, error);
}

enum status client_read_id(const char *argument, const char *prefix, const char **id,
                           struct error *error)
{
    const char *slash = strrchr(argument, '/');
    *id = slash == NULL ? argument : slash + 1;
    if (!id_is_valid(prefix, slice_of(*id))) {
        return fail(error, STATUS_INVALID, "\"%s\" is not an id; one is %s and 32 hex digits",
                    argument, prefix);
    }
    return STATUS_OK;
}
