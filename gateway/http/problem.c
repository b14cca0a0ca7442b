#include "gateway/http/problem.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "gateway/http/route.h"

#define MEDIA_TYPE "application/problem+json"

static const unsigned CODES[] = {
    [STATUS_MALFORMED] = 400, [STATUS_UNAUTHENTICATED] = 401, [STATUS_FORBIDDEN] = 403,
    [STATUS_NOT_FOUND] = 404, [STATUS_WRONG_METHOD] = 405,    [STATUS_CONFLICT] = 409,
    [STATUS_TOO_LARGE] = 413, [STATUS_INVALID] = 422,         [STATUS_THROTTLED] = 429,
    [STATUS_CORRUPT] = 500,   [STATUS_NO_MEMORY] = 503,       [STATUS_UNAVAILABLE] = 503,
    [STATUS_SYSTEM] = 503,
};

static enum status add_headers(struct request *request, unsigned code, struct error *error)
{
    if (code == MHD_HTTP_UNAUTHORIZED) {
        return request_add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer", error);
    }
    if (code == MHD_HTTP_METHOD_NOT_ALLOWED) {
        return request_add_header(request, MHD_HTTP_HEADER_ALLOW, request->allowed_methods, error);
    }
    if (code != MHD_HTTP_TOO_MANY_REQUESTS && code != MHD_HTTP_SERVICE_UNAVAILABLE) {
        return STATUS_OK;
    }
    int64_t seconds = (request->retry_after_ms + SECOND_MS - 1) / SECOND_MS;
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, seconds < 1 ? 1 : seconds);
    return request_add_header(request, MHD_HTTP_HEADER_RETRY_AFTER, digits, error);
}

enum status problem_reply_as(struct request *request, unsigned code, const char *detail,
                             struct error *error)
{
    AUTO_JSON json_t *problem =
        json_pack("{ss ss si ss}", "type", "about:blank", "title", MHD_get_reason_phrase_for(code),
                  "status", (int)code, "detail", detail);
    AUTO_BUFFER struct buffer text = buffer_make(8 * ERROR_MESSAGE_SIZE);
    json_append(&text, problem);
    buffer_append_byte(&text, '\n');
    TRY(buffer_check(&text, error));
    TRY(request_reply(request, code, MEDIA_TYPE, buffer_slice(&text), error));
    return add_headers(request, code, error);
}

bool problem_reply(struct request *request)
{
    /* Whatever is unavailable has logged that itself, and once. */
    if (status_is_fault(request->status) && request->status != STATUS_UNAVAILABLE) {
        log_error("%s: %s", request->route == NULL ? "a request" : request->route->path,
                  request->error.message);
    }
    struct error ignored;
    return problem_reply_as(request, CODES[request->status], request->error.message, &ignored) ==
           STATUS_OK;
}

struct MHD_Response *problem_make_last_resort(void)
{
    static const char body[] = "{\"type\":\"about:blank\",\"title\":\"Service Unavailable\","
                               "\"status\":503,\"detail\":\"out of memory\"}\n";
    struct request blank = {0};
    struct error ignored;
    if (request_reply_lasting(&blank, MEDIA_TYPE, slice_of(body), &ignored) != STATUS_OK ||
        add_headers(&blank, MHD_HTTP_SERVICE_UNAVAILABLE, &ignored) != STATUS_OK) {
        MHD_destroy_response(TAKE(blank.response));
    }
    return blank.response;
}
