#include "sandbox/changes/git/stored.h"

#include <endian.h>

#define LIST_LIMIT (256 * MIB)

static enum status list_file(int stored_fd, json_t *repository, const struct change *change,
                             struct error *error)
{
    const off_t at = lseek(stored_fd, 0, SEEK_END);
    json_t *file = change_to_json(change);
    TRY(json_push(json_object_get(repository, "files"), file, error));
    return at < 0 ? fail_errno(error, "cannot seek")
                  : json_put(file, "at", json_integer(at), error);
}

enum status stored_add_file(int stored_fd, json_t *repository, const struct change *change,
                            struct extent content, struct error *error)
{
    TRY(list_file(stored_fd, repository, change, error));
    return extent_copy(content, stored_fd, NULL, error);
}

enum status stored_add_text(int stored_fd, json_t *repository, struct change *change,
                            struct slice content, struct error *error)
{
    change->new.hash = hash_of(content);
    change->new.bytes = (int64_t)content.length;
    TRY(list_file(stored_fd, repository, change, error));
    return file_write_fd(stored_fd, content, error);
}

enum status stored_finish(int stored_fd, const json_t *repositories, struct hash *hash,
                          struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(LIST_LIMIT);
    json_append(&text, repositories);
    *hash = hash_of(buffer_slice(&text));
    const uint64_t size = htobe64(text.length);
    buffer_append(&text, slice_make(&size, sizeof size));
    TRY(buffer_check(&text, error));
    return lseek(stored_fd, 0, SEEK_END) < 0 ? fail_errno(error, "cannot seek")
                                             : file_write_fd(stored_fd, buffer_slice(&text), error);
}

static enum status damaged(struct error *error)
{
    return fail(error, STATUS_CORRUPT, "what was stored for git is missing or damaged");
}

enum status stored_read(struct extent record, json_t **repositories, struct hash *hash,
                        struct error *error)
{
    uint64_t trailer = 0;
    const int64_t end = record.length - (int64_t)sizeof trailer;
    if (end < 0 ||
        pread(record.fd, &trailer, sizeof trailer, record.offset + end) != sizeof trailer ||
        be64toh(trailer) > (uint64_t)end) {
        return damaged(error);
    }
    const int64_t size = (int64_t)be64toh(trailer);
    AUTO_BUFFER struct buffer text = buffer_make(LIST_LIMIT);
    TRY(extent_read((struct extent){record.fd, record.offset + end - size, size}, &text, error));
    *hash = hash_of(buffer_slice(&text));
    return json_parse_stored(buffer_slice(&text), repositories, error) == STATUS_OK
               ? STATUS_OK
               : damaged(error);
}

enum status stored_read_file(const json_t *file, struct change *change, struct error *error)
{
    *change = (struct change){.path = (char *)json_get_slice(file, "path").data,
                              .new.bytes = json_get_integer(file, "new_bytes"),
                              .stored_at = json_get_integer(file, "at")};
    return change_states_from_json(file, change) && change->new.bytes >= 0 &&
                   change->stored_at >= 0 && change->stored_at < INT64_MAX / 2
               ? STATUS_OK
               : damaged(error);
}
