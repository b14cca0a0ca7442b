#include "gateway/client/json_client.h"

#include "base/http_header.h"

#define REPLY_LIMIT (256 * KIB)
#define TEXT_LIMIT (64 * KIB)

void json_client_release(struct json_client *client)
{
    http_client_release(&client->http);
    json_decref(TAKE(client->reply));
}

static bool is_wanted(void *context)
{
    const struct json_client *client = context;
    return client->must_abort == NULL || !atomic_load(client->must_abort);
}

enum status json_client_send(struct json_client *client, const struct json_request *request,
                             struct error *error)
{
    json_decref(TAKE(client->reply));
    client->status = 0;
    client->retry_after_ms = 0;

    AUTO_BUFFER struct buffer url = buffer_make(TEXT_LIMIT);
    struct slice base = slice_of(request->url);
    base.length -= request->path != NULL && slice_ends_with(base, "/");
    buffer_append(&url, base);
    buffer_append(&url, slice_of(request->path));
    TRY(buffer_check(&url, error));
    AUTO_BUFFER struct buffer headers = buffer_make(TEXT_LIMIT);
    buffer_append_text(&headers, HEADER_LINE_JSON);
    buffer_append(&headers, request->header_lines);
    TRY(buffer_check(&headers, error));

    const struct http_client_request sent = {
        .peer = HTTP_PEER_SERVICE,
        .method = request->method,
        .url = buffer_text(&url),
        .header_lines = buffer_slice(&headers),
        .body = request->body,
        .response_limit = REPLY_LIMIT,
        .timeout_ms = client->timeout_ms,
        .context = client,
        .is_wanted = is_wanted,
    };
    http_client_send(&client->http, &sent);
    const struct http_client_response *response = &client->http.response;
    if (response->stage == HTTP_STAGE_COMPLETE) {
        client->status = response->status;
        client->retry_after_ms = response->status / 100 == 2 ? 0 : response->retry_after_ms;
        if (response->body.fault == STATUS_OK) {
            client->reply = json_parse_loosely(buffer_slice(&response->body));
        }
    }
    return http_client_check(&client->http, error);
}
