#include "gateway/http/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "gateway/http/body_quota.h"
#include "gateway/http/route.h"

/* What was begun just short of STREAM_PIECE_BYTES can quote a whole record. */
#define PIECE_LIMIT (2 * AUDIT_RECORD_LIMIT)
#define BLOCK_BYTES (4 * KIB)
#define DOWNLOAD_BLOCK_BYTES (64 * KIB)
#define DOWNLOAD_COUNTS_AS MIB /* for its piece, and what that is made from */

static ssize_t hand_out(struct stream *stream, char *out, size_t room)
{
    struct slice part =
        slice_upto(slice_from(buffer_slice(&stream->piece), stream->sent_bytes), room);
    memcpy(out, part.data, part.length);
    stream->sent_bytes += part.length;
    return (ssize_t)part.length;
}

/* Suspends the connection; the library calls pull() again once it is resumed. */
static enum status await_piece(struct stream *stream, struct error *error)
{
    buffer_release(&stream->piece);
    stream->sent_bytes = 0;
    if (stream->topic != NULL) {
        return request_wait(stream->request, TAKE(stream->topic), stream->version, stream->until_ms,
                            NULL, error);
    }
    stream->request->waiter.is_over = false;
    return request_work(stream->request, stream->fill, NULL, error);
}

static ssize_t pull(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct stream *stream = context;
    struct request *request = stream->request;
    if (request->status == STATUS_OK) {
        request->status = buffer_check(&stream->piece, &request->error);
    }
    if (request->status != STATUS_OK) {
        if (status_is_fault(request->status)) {
            log_warning("%s broke off: %s", request->route->path, request->error.message);
        }
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (stream->sent_bytes < stream->piece.length) {
        return hand_out(stream, out, room);
    }
    /* A wait is over before its time only if the client has gone or the gateway is stopping. */
    bool is_cut_short = request->waiter.is_over && clock_steady_ms() < stream->until_ms;
    if (is_cut_short && !stream->has_ended && stream->last_words.length > 0) {
        stream->has_ended = true;
        buffer_append(&stream->piece, stream->last_words);
        return hand_out(stream, out, room);
    }
    if (stream->has_ended || is_cut_short) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    struct error stopping;
    return await_piece(stream, &stopping) == STATUS_OK ? 0 : MHD_CONTENT_READER_END_WITH_ERROR;
}

static enum status start(struct request *request, struct stream *stream, uint64_t size,
                         size_t block_bytes, const char *media_type, request_step *fill,
                         struct error *error)
{
    *stream = (struct stream){.piece = buffer_make(PIECE_LIMIT), .request = request, .fill = fill};
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, block_bytes, pull, stream, NULL);
    TRY(request_reply_with(request, MHD_HTTP_OK, media_type, response, error));
    /* Or nginx, as a proxy, would hold pieces back. */
    return request_add_header(request, "X-Accel-Buffering", "no", error);
}

enum status stream_start(struct request *request, struct stream *stream, const char *media_type,
                         request_step *fill, struct error *error)
{
    return start(request, stream, MHD_SIZE_UNKNOWN, BLOCK_BYTES, media_type, fill, error);
}

enum status stream_start_download(struct request *request, struct stream *stream, uint64_t size,
                                  const char *media_type, request_step *fill, struct error *error)
{
    TRY(body_quota_count_reply(request, size < DOWNLOAD_COUNTS_AS ? size : DOWNLOAD_COUNTS_AS,
                               error));
    return start(request, stream, size, DOWNLOAD_BLOCK_BYTES, media_type, fill, error);
}

void stream_release(struct stream *stream)
{
    buffer_release(&stream->piece);
}

enum status stream_read(struct request *request, struct transaction *transaction,
                        struct error *error)
{
    TRY(request_read(request, transaction, error));
    return routes_admit(request, request->route->method, request->route->path, error);
}
