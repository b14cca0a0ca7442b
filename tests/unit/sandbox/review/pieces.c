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

struct buffer pieces_read(const json_t *entry, enum review_piece piece)
{
    struct error error;
    struct buffer bytes = buffer_make(256 * MIB);
    AUTO_CLOSE int fd = open(PIECES_FILE, O_RDONLY | O_CLOEXEC);
    assert_ok(review_read_all(review_source_of_file(&fd), entry, piece, &bytes, &error));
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
