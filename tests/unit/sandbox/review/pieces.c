#include "tests/unit/sandbox/review/pieces.h"

#include "tests/unit/test.h"

const json_t *pieces_entry(const json_t *changes, const char *path)
{
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (slice_is(json_get_slice(json_array_get(changes, i), "path"), path)) {
            return json_array_get(changes, i);
        }
    }
    fail_test("no entry for %s", path);
}

enum status pieces_append(struct review_source source, const json_t *entry, enum review_piece piece,
                          struct buffer *out, struct error *error)
{
    AUTO_REVIEW_READER struct review_reader reader = {0};
    TRY(review_reader_open(source, entry, piece, &reader, error));
    for (int64_t offset = 0; offset < reader.length; offset += REVIEW_CHUNK_BYTES) {
        struct slice bytes;
        TRY(review_read(&reader, offset, &bytes, error));
        buffer_append(out, bytes);
        TRY(buffer_check(out, error));
    }
    return STATUS_OK;
}

struct buffer pieces_read(const json_t *entry, enum review_piece piece)
{
    struct error error;
    struct buffer bytes = buffer_make(256 * MIB);
    AUTO_CLOSE int fd = open(PIECES_FILE, O_RDONLY | O_CLOEXEC);
    assert_ok(pieces_append(review_source_of_file(&fd), entry, piece, &bytes, &error));
    return bytes;
}

void pieces_save_patch(const json_t *changes, const char *path)
{
    struct error error;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *entry = json_array_get(changes, i);
        if (json_get_integer(entry, "diff_bytes") > 0 &&
            review_patch_can_carry(json_get_slice(entry, "path").data)) {
            AUTO_BUFFER struct buffer section = pieces_read(entry, REVIEW_PATCH);
            assert_int_equal(section.length, json_get_integer(entry, "diff_bytes"));
            assert_ok(file_write_fd(fd, buffer_slice(&section), &error));
        }
    }
}
