#include "sandbox/egress/inspect/request_body.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/egress/question/question.h"

#define SILENCE_LIMIT_MS MINUTE_MS

static _Atomic int64_t all_stored_bytes;

struct request_body request_body_make(struct client_stream *stream, const struct request_head *head)
{
    return (struct request_body){
        .start = buffer_make(QUESTION_INLINE_BODY_LIMIT + 1),
        .stream = stream,
        .head = head,
        .file_fd = -1,
    };
}

void request_body_release(struct request_body *body)
{
    buffer_release(&body->start);
    all_stored_bytes -= body->stored_bytes;
    body->stored_bytes = 0;
}

/* From what has come already. The piece lasts until the stream is read again. */
static enum status take_piece(struct request_body *body, size_t most, struct slice *piece,
                              struct error *error)
{
    struct slice *input = &body->stream->input;
    if (body->head->is_chunked) {
        TRY(chunks_take(&body->chunks, input, most, piece, error));
        body->is_read = body->chunks.stage == CHUNKS_ENDED;
    } else {
        uint64_t left = body->head->body_bytes - body->read_bytes;
        *piece = slice_upto(*input, left < most ? left : most);
        *input = slice_from(*input, piece->length);
        body->is_read = piece->length == left;
    }
    body->read_bytes += piece->length;
    return STATUS_OK;
}

/* It is empty only at the end. */
static enum status read_piece(struct request_body *body, size_t most, struct slice *piece,
                              struct error *error)
{
    for (;;) {
        TRY(take_piece(body, most, piece, error));
        if (piece->length > 0 || body->is_read) {
            return STATUS_OK;
        }
        enum status status =
            client_stream_read_more(body->stream, clock_steady_ms() + SILENCE_LIMIT_MS, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "the request's body is incomplete");
        }
    }
}

enum status request_body_read_start(struct request_body *body, struct error *error)
{
    struct buffer *start = &body->start;
    while (!body->is_read && start->length < start->limit) {
        struct slice piece;
        TRY(read_piece(body, start->limit - start->length, &piece, error));
        buffer_append(start, piece);
        TRY(buffer_check(start, error));
    }
    return STATUS_OK;
}

enum status request_body_spool(struct request_body *body, int file_fd, int64_t limit_bytes,
                               struct error *error)
{
    struct hasher hasher;
    hasher_start(&hasher);
    for (struct slice piece = buffer_slice(&body->start); piece.length > 0;) {
        body->stored_bytes += (int64_t)piece.length;
        all_stored_bytes += (int64_t)piece.length;
        if (atomic_load(&all_stored_bytes) > limit_bytes ||
            body->head->body_bytes > (uint64_t)limit_bytes) {
            return fail(error, STATUS_TOO_LARGE,
                        "the body must be stored before it is sent, and is over the %lld bytes "
                        "that the profile's disk limit leaves for all such bodies together",
                        (long long)limit_bytes);
        }
        hasher_add(&hasher, piece);
        enum status status = file_write_fd(file_fd, piece, error);
        TRY(status == STATUS_OK ? status : fail_within(error, status, "storing the body"));
        TRY(read_piece(body, SIZE_MAX, &piece, error));
    }
    body->hash = hasher_finish(&hasher);
    body->file_fd = file_fd;
    return STATUS_OK;
}

enum status request_body_describe(const struct request_body *body, json_t *args,
                                  struct error *error)
{
    struct slice start = buffer_slice(&body->start);
    if (!body->is_read || body->read_bytes == 0) {
        return STATUS_OK;
    }
    if (body->read_bytes <= QUESTION_INLINE_BODY_LIMIT && text_is_valid(start)) {
        return json_put(args, "body", json_stringn_nocheck(start.data, start.length), error);
    }
    struct hash hash = body->file_fd < 0 ? hash_of(start) : body->hash;
    char digits[2 * HASH_SIZE + 1];
    hex_encode(hash_slice(&hash), digits);
    TRY(json_put(args, "body_sha256", json_string(digits), error));
    return json_put(args, "body_bytes", json_integer((json_int_t)body->read_bytes), error);
}

int64_t request_body_size(const struct request_body *body)
{
    if (body->is_read) {
        return (int64_t)body->read_bytes;
    }
    return body->head->is_chunked ? -1 : (int64_t)body->head->body_bytes;
}

static enum status give_from_file(struct request_body *body, char *room, size_t size, size_t *count,
                                  struct error *error)
{
    uint64_t left = body->read_bytes - body->given_bytes;
    ssize_t given = pread(body->file_fd, room, left < size ? left : size, (off_t)body->given_bytes);
    if (given < 0 || (given == 0 && left > 0)) {
        return fail(error, STATUS_SYSTEM, "the stored body cannot be read");
    }
    *count = (size_t)given;
    return STATUS_OK;
}

enum status request_body_give(struct request_body *body, char *room, size_t size, size_t *count,
                              struct error *error)
{
    if (body->file_fd >= 0) {
        TRY(give_from_file(body, room, size, count, error));
    } else {
        struct slice piece =
            slice_upto(slice_from(buffer_slice(&body->start), body->given_bytes), size);
        TRY(piece.length > 0 ? STATUS_OK : read_piece(body, size, &piece, error));
        memcpy(room, piece.data, piece.length);
        *count = piece.length;
    }
    body->given_bytes += *count;
    return STATUS_OK;
}
