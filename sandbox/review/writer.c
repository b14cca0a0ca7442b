#include "sandbox/review/writer.h"

#include <endian.h>
#include <inttypes.h>

#include "sandbox/paths/spool.h"

enum status review_file_create(const struct sandbox_job *job, struct review_file *file,
                               struct error *error)
{
    AUTO_CLOSE int folder_fd = -1;
    TRY(spool_make(job->spool, SANDBOX_CONTENTS_FOLDER, &folder_fd, error));
    *file = (struct review_file){openat(folder_fd, basename(SANDBOX_REVIEW),
                                        O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR),
                                 job->is_unattended ? (int64_t)SANDBOX_UNATTENDED_REVIEW_LIMIT
                                                    : REVIEW_LIMIT,
                                 job->is_unattended, job->spool};
    if (file->fd < 0) {
        return fail_errno(error, "cannot store the review");
    }
    const enum status status = file_write_fd(file->fd, slice_of(REVIEW_FIRST_LINE), error);
    return status == STATUS_OK ? status : fail_within(error, status, "cannot store the review");
}

void review_file_close(struct review_file *file)
{
    struct file_path path;
    struct error ignored;
    if (file->fd >= 0 && lseek(file->fd, 0, SEEK_END) == 0 &&
        file_path_resolve(&path, file->spool, SANDBOX_REVIEW, &ignored) == STATUS_OK) {
        unlink(path.text);
    }
    fd_close(&file->fd);
}

void review_writer_release(struct review_writer *writer)
{
    if (!writer->is_on && writer->end > 0) {
        /* If even this fails, the entries that lack a record say that the file is not whole. */
        writer->end = ftruncate(writer->file.fd, 0);
    }
    free(writer->hashes);
    buffer_release(&writer->chunk);
    *writer = (struct review_writer){0};
}

enum status review_writer_open(struct review_file file, struct review_writer *writer,
                               struct error *error)
{
    const int64_t end = file.fd < 0 ? 0 : lseek(file.fd, 0, SEEK_END);
    if (end < 0) {
        return fail_errno(error, "cannot store the review");
    }
    *writer = (struct review_writer){
        .file = file, .is_on = end > 0, .end = end, .chunk = buffer_make(REVIEW_CHUNK_BYTES)};
    return STATUS_OK;
}

enum status review_expect(struct review_writer *writer, int64_t bytes, struct error *error)
{
    if (!writer->is_on || bytes <= writer->file.limit_bytes - writer->end) {
        return STATUS_OK;
    }
    if (writer->file.is_optional) {
        writer->is_on = false;
        return STATUS_OK;
    }
    return fail(error, STATUS_TOO_LARGE,
                "the old and new contents and their diffs take more than %" PRId64
                " MB, which is too much to keep for review; make the change in parts",
                writer->file.limit_bytes / (int64_t)MIB);
}

static enum status append(struct review_writer *writer, struct slice bytes, struct error *error)
{
    TRY(review_expect(writer, (int64_t)bytes.length, error));
    if (!writer->is_on) {
        return STATUS_OK;
    }
    const enum status status = file_write_fd(writer->file.fd, bytes, error);
    if (status != STATUS_OK && !writer->file.is_optional) {
        return fail_within(error, status, "cannot store the review");
    }
    writer->is_on = status == STATUS_OK;
    writer->end += (int64_t)bytes.length;
    return STATUS_OK;
}

static enum status end_chunk(struct review_writer *writer, bool is_in_place, struct error *error)
{
    TRY(buffer_check(&writer->chunk, error));
    const struct slice chunk = buffer_slice(&writer->chunk);
    if (chunk.length == 0) {
        return STATUS_OK;
    }
    struct hash *hash = LIST_PUSH(writer->hashes, writer->hash_count);
    if (hash == NULL) {
        return fail_memory(error);
    }
    *hash = hash_of(chunk);
    writer->piece.length += (int64_t)chunk.length;
    TRY(is_in_place ? STATUS_OK : append(writer, chunk, error));
    buffer_reset(&writer->chunk);
    return STATUS_OK;
}

static bool write_to_piece(void *context, struct slice bytes)
{
    struct review_writer *writer = context;
    while (bytes.length > 0 && writer->is_on && writer->fault == STATUS_OK) {
        const size_t room = REVIEW_CHUNK_BYTES - writer->chunk.length;
        buffer_append(&writer->chunk, slice_upto(bytes, room));
        writer->fault = bytes.length < room ? STATUS_OK : end_chunk(writer, false, &writer->cause);
        bytes = slice_from(bytes, room);
    }
    return writer->is_on && writer->fault == STATUS_OK;
}

struct text_sink review_start_piece(struct review_writer *writer)
{
    writer->piece = (struct review_stored){writer->end, 0, writer->hash_count};
    return (struct text_sink){write_to_piece, writer};
}

enum status review_end_piece(struct review_writer *writer, struct review_stored *stored,
                             struct error *error)
{
    if (writer->fault != STATUS_OK) {
        *error = writer->cause;
        return writer->fault;
    }
    TRY(end_chunk(writer, false, error));
    *stored = writer->is_on ? writer->piece : (struct review_stored){0};
    return STATUS_OK;
}

enum status review_store(struct review_writer *writer, struct extent from,
                         struct review_stored *stored, struct hash *hash, struct error *error)
{
    const bool is_in_place = from.fd == writer->file.fd;
    TRY(is_in_place ? STATUS_OK : review_expect(writer, from.length, error));
    writer->piece =
        (struct review_stored){is_in_place ? from.offset : writer->end, 0, writer->hash_count};
    struct hasher hasher;
    hasher_start(&hasher);
    for (int64_t at = 0; at < from.length && writer->is_on; at += REVIEW_CHUNK_BYTES) {
        const int64_t left = from.length - at;
        const struct extent part = {from.fd, from.offset + at,
                                    left < REVIEW_CHUNK_BYTES ? left : REVIEW_CHUNK_BYTES};
        TRY(extent_read(part, &writer->chunk, error));
        if (hash != NULL) {
            hasher_add(&hasher, buffer_slice(&writer->chunk));
        }
        TRY(end_chunk(writer, is_in_place, error));
    }
    if (hash != NULL) {
        *hash = hasher_finish(&hasher);
    }
    return review_end_piece(writer, stored, error);
}

enum status review_add_entry(struct review_writer *writer,
                             const struct review_stored pieces[REVIEW_PIECE_COUNT], json_t *entry,
                             struct error *error)
{
    AUTO_BUFFER struct buffer record = buffer_make(SIZE_MAX / 2);
    for (size_t i = 0; i < REVIEW_PIECE_COUNT; i++) {
        const struct review_span span = {htobe64(pieces[i].offset), htobe64(pieces[i].length)};
        buffer_append(&record, slice_make(&span, sizeof span));
    }
    for (size_t i = 0; i < REVIEW_PIECE_COUNT; i++) {
        for (size_t at = 0; at < review_chunk_count(pieces[i].length); at++) {
            buffer_append(&record, hash_slice(&writer->hashes[pieces[i].first_hash + at]));
        }
    }
    TRY(buffer_check(&record, error));
    const int64_t offset = writer->end;
    TRY(append(writer, buffer_slice(&record), error));
    if (!writer->is_on) {
        return STATUS_OK;
    }
    const struct hash hash = hash_of(buffer_slice(&record));
    TRY(json_put(entry, "diff_bytes", json_integer(pieces[REVIEW_PATCH].length), error));
    return json_put(entry, REVIEW_MEMBER,
                    json_sprintf("%" PRId64 ":%s", offset, hash_format(&hash).text), error);
}
