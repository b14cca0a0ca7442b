#include "sandbox/review/reader.h"

#include <endian.h>
#include <strings.h>

#define SPANS_SIZE (REVIEW_PIECE_COUNT * sizeof(struct review_span))

void review_reader_release(struct review_reader *reader)
{
    free(reader->hashes);
    buffer_release(&reader->chunk);
    *reader = (struct review_reader){0};
}

static enum status fail_altered(struct error *error)
{
    return fail(error, STATUS_CORRUPT, "the review file is not what the log says was stored");
}

static enum status read_file(void *context, int64_t offset, size_t length, struct buffer *out,
                             struct error *error)
{
    const size_t start = out->length;
    char *bytes = buffer_extend(out, length);
    if (bytes == NULL) {
        return buffer_check(out, error);
    }
    const ssize_t count = pread(*(const int *)context, bytes, length, offset);
    if (count < 0) {
        return fail_errno(error, "cannot read the review file");
    }
    buffer_truncate(out, start + (size_t)count);
    return STATUS_OK;
}

struct review_source review_source_of_file(int *fd)
{
    return (struct review_source){read_file, fd};
}

static enum status read_exactly(struct review_source source, uint64_t offset, size_t length,
                                struct buffer *out, struct error *error)
{
    const size_t start = out->length;
    TRY(length == 0 ? STATUS_OK : source.read(source.context, (int64_t)offset, length, out, error));
    return out->length - start == length ? STATUS_OK : fail_altered(error);
}

/* Gives the spans, and the whole record in `bytes`. */
static enum status read_record(struct review_source source, struct slice member,
                               struct review_span spans[REVIEW_PIECE_COUNT], struct buffer *bytes,
                               struct error *error)
{
    struct slice digits;
    uint64_t offset = 0;
    struct hash logged;
    if (!slice_cut(&member, ':', &digits) || !slice_to_unsigned(digits, REVIEW_LIMIT, &offset) ||
        !hash_parse(member, &logged)) {
        return fail(error, STATUS_CORRUPT, "the entry's place in the review file is damaged");
    }
    TRY(read_exactly(source, offset, SPANS_SIZE, bytes, error));
    memcpy(spans, buffer_text(bytes), SPANS_SIZE);
    size_t count = 0;
    for (size_t i = 0; i < REVIEW_PIECE_COUNT; i++) {
        spans[i] = (struct review_span){be64toh(spans[i].offset), be64toh(spans[i].length)};
        if (spans[i].length > REVIEW_LIMIT) {
            return fail_altered(error);
        }
        count += review_chunk_count((int64_t)spans[i].length);
    }
    TRY(read_exactly(source, offset + SPANS_SIZE, count * HASH_SIZE, bytes, error));
    const struct hash found = hash_of(buffer_slice(bytes));
    return hash_equal(&found, &logged) ? STATUS_OK : fail_altered(error);
}

enum status review_reader_open(struct review_source source, const json_t *entry,
                               enum review_piece piece, struct review_reader *reader,
                               struct error *error)
{
    static const char *const NAMES[] = {"old content", "new content", "patch"};
    const struct slice member = json_get_slice(entry, REVIEW_MEMBER);
    struct review_span spans[REVIEW_PIECE_COUNT] = {0};
    AUTO_BUFFER struct buffer record = buffer_make(SIZE_MAX / 2);
    TRY(member.length == 0 ? STATUS_OK : read_record(source, member, spans, &record, error));
    if (spans[piece].offset == 0) {
        return fail(error, STATUS_NOT_FOUND, "%s has no %s in this review",
                    json_get_slice(entry, "path").data, NAMES[piece]);
    }
    size_t start = SPANS_SIZE;
    for (size_t i = 0; i < piece; i++) {
        start += review_chunk_count((int64_t)spans[i].length) * HASH_SIZE;
    }
    const size_t count = review_chunk_count((int64_t)spans[piece].length);
    review_reader_release(reader);
    *reader = (struct review_reader){.source = source,
                                     .offset = (int64_t)spans[piece].offset,
                                     .length = (int64_t)spans[piece].length,
                                     .hashes = calloc(count + 1, HASH_SIZE),
                                     .chunk = buffer_make(REVIEW_CHUNK_BYTES),
                                     .chunk_offset = -1};
    if (reader->hashes == NULL) {
        return fail_memory(error);
    }
    memcpy(reader->hashes, buffer_text(&record) + start, count * HASH_SIZE);
    return STATUS_OK;
}

static enum status load_chunk(struct review_reader *reader, int64_t offset, struct error *error)
{
    const int64_t left = reader->length - offset;
    reader->chunk_offset = -1;
    buffer_reset(&reader->chunk);
    TRY(read_exactly(reader->source, (uint64_t)(reader->offset + offset),
                     (size_t)(left < REVIEW_CHUNK_BYTES ? left : REVIEW_CHUNK_BYTES),
                     &reader->chunk, error));
    const struct hash found = hash_of(buffer_slice(&reader->chunk));
    if (!hash_equal(&found, &reader->hashes[offset / REVIEW_CHUNK_BYTES])) {
        return fail_altered(error);
    }
    reader->chunk_offset = offset;
    return STATUS_OK;
}

enum status review_read(struct review_reader *reader, int64_t offset, struct slice *bytes,
                        struct error *error)
{
    *bytes = slice_of("");
    if (offset < 0 || offset >= reader->length) {
        return STATUS_OK;
    }
    const int64_t start = offset - offset % REVIEW_CHUNK_BYTES;
    if (reader->chunk_offset != start) {
        TRY(load_chunk(reader, start, error));
    }
    *bytes = slice_from(buffer_slice(&reader->chunk), (size_t)(offset - start));
    return STATUS_OK;
}

/* Git also refuses the names by which Windows would reach `.git`. */
static bool names_git_folder(const char *name)
{
    static const char *const NAMES[] = {".git", "git~1"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strncasecmp(name, NAMES[i], strlen(NAMES[i])) == 0) {
            const char *rest = name + strlen(NAMES[i]);
            return strchr("/\\:", rest[strspn(rest, ". ")]) != NULL;
        }
    }
    return false;
}

bool review_patch_can_carry(const char *path)
{
    for (const char *at = path; *at != '\0'; at++) {
        if ((at == path || at[-1] == '/' || at[-1] == '\\') && names_git_folder(at)) {
            return false;
        }
    }
    return true;
}
