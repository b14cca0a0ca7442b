#include "gateway/http/body_quota.h"

#include "gateway/http/quota.h"
#include "gateway/http/route.h"
#include "gateway/http/server.h"

#define SMALL_BODY (32 * KIB) /* is never refused */
#define BYTES_PER_QUOTA (8 * HTTP_BODY_LIMIT)

static enum status check_room(const struct request *request, size_t bytes, struct error *error)
{
    if (bytes > SMALL_BODY && request->quota->body_bytes > BYTES_PER_QUOTA) {
        return fail(error, STATUS_THROTTLED, "this caller has too many large requests in progress");
    }
    return STATUS_OK;
}

enum status body_quota_keep(struct request *request, struct slice bytes, struct error *error)
{
    TRY(check_room(request, request->received_bytes, error));
    size_t length_before = request->body.length;
    buffer_append(&request->body, bytes);
    request->quota->body_bytes += request->body.length - length_before;
    return buffer_check(&request->body, error);
}

void body_quota_release(struct request *request)
{
    if (request->quota != NULL) {
        request->quota->body_bytes -= request->body.length;
    }
    buffer_release(&request->body);
}

enum status body_quota_keep_json(struct request *request, struct error *error)
{
    size_t bytes = json_memory_bytes(request->json);
    body_quota_release(request);
    TRY(check_room(request, bytes, error));
    request->kept_bytes = bytes;
    request->quota->body_bytes += bytes;
    return STATUS_OK;
}

enum status body_quota_count_reply(struct request *request, size_t bytes, struct error *error)
{
    static const char unread[] = "this caller has too many large replies that it has not read";
    if (request->quota == NULL) {
        return STATUS_OK;
    }
    request->quota->reply_bytes -= request->reply_bytes;
    request->reply_bytes = 0;
    if (bytes <= SMALL_BODY) {
        return STATUS_OK;
    }
    if (request->quota->reply_bytes > BYTES_PER_QUOTA) {
        /* A 429 would say that nothing was done. */
        return strcmp(request->route->method, MHD_HTTP_METHOD_GET) == 0
                   ? fail(error, STATUS_THROTTLED, "%s", unread)
                   : fail(error, STATUS_UNAVAILABLE, "the request was carried out, but %s", unread);
    }
    request->reply_bytes = bytes;
    request->quota->reply_bytes += bytes;
    return STATUS_OK;
}

void body_quota_end(struct request *request)
{
    body_quota_release(request);
    if (request->quota != NULL) {
        request->quota->body_bytes -= request->kept_bytes;
        request->quota->reply_bytes -= request->reply_bytes;
    }
}
