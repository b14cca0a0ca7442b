/* Making a reply. */
#include <sys/stat.h>

#include "gateway/http/body_quota.h"
#include "gateway/http/download.h"
#include "gateway/http/request.h"

#define JSON_REPLY_LIMIT (2 * AUDIT_LINE_LIMIT)
#define FILE_COUNTS_AS (256 * KIB) /* at least, for the descriptor that it holds */

enum status request_add_header(struct request *request, const char *name, const char *value,
                               struct error *error)
{
    if (MHD_add_response_header(request->response, name, value) != MHD_YES) {
        return fail(error, STATUS_SYSTEM, "cannot add the %s header", name);
    }
    return STATUS_OK;
}

enum status request_reply_with(struct request *request, unsigned code, const char *media_type,
                               struct MHD_Response *response, struct error *error)
{
    if (request->response != NULL) {
        MHD_destroy_response(request->response);
    }
    request->code = code;
    request->response = response;
    if (response == NULL) {
        return fail_memory(error);
    }
    TRY(request_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, media_type, error));
    TRY(request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store", error));
    return request_add_header(request, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff", error);
}

enum status request_reply(struct request *request, unsigned code, const char *media_type,
                          struct slice body, struct error *error)
{
    TRY(body_quota_count_reply(request, body.length, error));
    return request_reply_with(
        request, code, media_type,
        MHD_create_response_from_buffer(body.length, (void *)body.data, MHD_RESPMEM_MUST_COPY),
        error);
}

enum status request_reply_lasting(struct request *request, const char *media_type,
                                  struct slice body, struct error *error)
{
    return request_reply_with(
        request, MHD_HTTP_OK, media_type,
        MHD_create_response_from_buffer(body.length, (void *)body.data, MHD_RESPMEM_PERSISTENT),
        error);
}

enum status request_reply_json(struct request *request, unsigned code, const json_t *value,
                               struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(JSON_REPLY_LIMIT);
    json_append(&text, value);
    buffer_append_byte(&text, '\n');
    TRY(buffer_check(&text, error));
    return request_reply(request, code, "application/json", buffer_slice(&text), error);
}

enum status request_reply_file(struct request *request, int fd, const char *media_type,
                               const char *name, struct error *error)
{
    AUTO_CLOSE int file = fd;
    struct stat about;
    if (fstat(file, &about) != 0) {
        return fail_errno(error, "cannot read %s", name);
    }
    size_t size = (size_t)about.st_size;
    TRY(body_quota_count_reply(request, size > FILE_COUNTS_AS ? size : FILE_COUNTS_AS, error));
    struct MHD_Response *response = MHD_create_response_from_fd64(size, file);
    if (response != NULL) {
        fd_take(&file);
    }
    TRY(request_reply_with(request, MHD_HTTP_OK, media_type, response, error));
    return download_mark(request, slice_of(name), error);
}
