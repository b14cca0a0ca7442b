#include "gateway/cli/client.h"

#include "approvals/audit/record.h"
#include "approvals/model/id.h"
#include "base/text.h"

#define DEFAULT_URL "http://127.0.0.1:8470"
#define CONNECT_WITHIN_SECONDS 10L
#define TOKEN_LIMIT 256

DEFINE_CLEANUP(cleanup_headers, struct curl_slist, curl_slist_free_all)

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
    buffer_printf(header, "Authorization: Bearer %.*s", SLICE_PRINT(token));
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
    client->authorization = buffer_make(KIB);
    client->curl = curl_easy_init();
    if (client->url == NULL || client->curl == NULL) {
        return fail_memory(error);
    }
    return read_token(kind, &client->authorization, error);
}

void client_release(struct client *client)
{
    curl_easy_cleanup(client->curl);
    free(client->url);
    buffer_release(&client->authorization);
    *client = (struct client){0};
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *text = context;
    buffer_append(text, slice_make(bytes, size * count));
    return text->fault == STATUS_OK ? size * count : 0;
}

static int check_interruption(void *context, curl_off_t to_receive, curl_off_t received,
                              curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct client *client = context;
    return client->interruption != NULL && *client->interruption != 0;
}

static enum status add_header(struct curl_slist **headers, const char *line, struct error *error)
{
    struct curl_slist *longer = curl_slist_append(*headers, line);
    if (longer == NULL) {
        return fail_memory(error);
    }
    *headers = longer;
    return STATUS_OK;
}

void client_aim(CURL *curl, const char *url)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_WITHIN_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    if (authorities != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    }
    if (!slice_starts_with(slice_of(url), "https://")) {
        curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* which would read the token */
    }
}

enum status client_check_trust(const struct client *client, CURLcode result, struct error *error)
{
    if (result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_SSL_CACERT_BADFILE) {
        return STATUS_OK;
    }
    return fail(error, STATUS_INVALID,
                "cannot trust the certificate of %s (%s); ASSENT_URL must have a name that it "
                "covers, and for a private authority, SSL_CERT_FILE must name that one's PEM file",
                client->url, curl_easy_strerror(result));
}

static enum status exchange(struct client *client, const char *url, const struct buffer *sent,
                            struct buffer *received, long *code, struct error *error)
{
    CLEANUP(cleanup_headers) struct curl_slist *headers = NULL;
    TRY(add_header(&headers, buffer_text(&client->authorization), error));
    TRY(add_header(&headers, "Content-Type: application/json", error));
    if (client->idempotency_key != NULL) {
        AUTO_BUFFER struct buffer line = buffer_make(KIB);
        buffer_printf(&line, "Idempotency-Key: %s", client->idempotency_key);
        TRY(buffer_check(&line, error));
        TRY(add_header(&headers, line.data, error));
    }
    CURL *curl = client->curl;
    curl_easy_reset(curl);
    client_aim(curl, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, received);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_interruption);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, client->method);
    if (sent != NULL) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, sent->data);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)sent->length);
    }
    CURLcode result = curl_easy_perform(curl);
    TRY(buffer_check(received, error));
    TRY(client_check_trust(client, result, error));
    if (result != CURLE_OK) {
        return fail(error, STATUS_UNAVAILABLE,
                    "cannot reach the gateway at %s (%s); is it running, and is ASSENT_URL right?",
                    client->url, curl_easy_strerror(result));
    }
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, code);
    return STATUS_OK;
}

enum status client_call(struct client *client, const json_t *body, json_t **reply,
                        struct error *error, const char *path_format, ...)
{
    AUTO_BUFFER struct buffer url = buffer_make(16 * KIB);
    buffer_append_text(&url, client->url);
    va_list values;
    va_start(values, path_format);
    buffer_vprintf(&url, path_format, values);
    va_end(values);
    TRY(buffer_check(&url, error));
    AUTO_BUFFER struct buffer sent = buffer_make(AUDIT_PAYLOAD_LIMIT);
    if (body != NULL) {
        json_append(&sent, body);
        TRY(buffer_check(&sent, error));
    }
    AUTO_BUFFER struct buffer received = buffer_make(AUDIT_LINE_LIMIT);
    long code = 0;
    TRY(exchange(client, url.data, body == NULL ? NULL : &sent, &received, &code, error));

    enum status status = code >= 502 && code <= 504 ? STATUS_UNAVAILABLE : STATUS_INVALID;
    AUTO_JSON json_t *parsed = NULL;
    if (json_parse_stored(buffer_slice(&received), &parsed, error) != STATUS_OK ||
        !json_is_object(parsed)) {
        return fail(error, status, "%s answered %ld, and not as Assent does", client->url, code);
    }
    if (code / 100 != 2) {
        return fail(error, status, "%s (%ld)", json_get_slice(parsed, "detail").data, code);
    }
    json_decref(*reply);
    *reply = TAKE(parsed);
    return STATUS_OK;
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
