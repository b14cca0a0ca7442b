#include "sandbox/draft/merge/journal.h"

#include <endian.h>

#define STEPS_BYTES_LIMIT (2048 * MIB)

/* Followed by the path. */
struct stored_step {
    uint64_t tree;
    uint64_t group;
    uint64_t from_mode;
    uint64_t to_mode;
    uint64_t offset;
    uint64_t bytes;
    uint64_t looks_old;
    uint64_t path_size;
    struct hash from_hash;
    struct hash to_hash;
};

void journal_release(struct journal *journal)
{
    for (size_t i = 0; i < journal->count; i++) {
        free(journal->steps[i].path);
    }
    free(TAKE(journal->steps));
    journal->count = 0;
}

static enum status find_end(const struct journal *journal, int64_t *end, struct error *error)
{
    *end = lseek(journal->fd, 0, SEEK_END);
    return *end < 0 ? fail_errno(error, "cannot seek") : STATUS_OK;
}

enum status journal_keep_bytes(struct journal *journal, struct slice bytes, struct version *version,
                               struct error *error)
{
    version->state.hash = hash_of(bytes);
    version->state.bytes = (int64_t)bytes.length;
    TRY(find_end(journal, &version->offset, error));
    return file_write_fd(journal->fd, bytes, error);
}

enum status journal_keep(struct journal *journal, int root_fd, const char *path,
                         struct version *version, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(root_fd, path, &about, error));
    *version = (struct version){.state.mode = about.st_mode};
    if (S_ISLNK(about.st_mode)) {
        struct file_path target;
        TRY(beneath_read_link(root_fd, path, &target, error));
        return journal_keep_bytes(journal, slice_of(target.text), version, error);
    }
    if (!S_ISREG(about.st_mode)) {
        return STATUS_OK;
    }
    AUTO_CLOSE int fd = beneath_open_file(root_fd, path, &about);
    if (fd < 0) {
        return fail_errno(error, "cannot read %s", path);
    }
    version->state.bytes = about.st_size;
    TRY(find_end(journal, &version->offset, error));
    enum status status = extent_copy((struct extent){fd, 0, about.st_size}, journal->fd,
                                     &version->state.hash, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "cannot copy %s", path);
}

static enum status push(struct journal *journal, struct journal_step step, struct slice path,
                        struct error *error)
{
    AUTO_FREE char *copy = slice_copy(path);
    struct journal_step *added = copy == NULL ? NULL : LIST_PUSH(journal->steps, journal->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = step;
    added->path = TAKE(copy);
    return STATUS_OK;
}

enum status journal_add(struct journal *journal, enum journal_tree tree, size_t group,
                        const char *path, const struct change_state *from, const struct version *to,
                        struct error *error)
{
    const struct journal_step step = {.tree = tree, .from = *from, .to = *to, .group = group};
    return change_state_equal(from, &to->state) ? STATUS_OK
                                                : push(journal, step, slice_of(path), error);
}

enum status journal_finish(const struct journal *journal, struct error *error)
{
    int64_t start = 0;
    TRY(find_end(journal, &start, error));
    AUTO_BUFFER struct buffer out = buffer_make(STEPS_BYTES_LIMIT);
    for (size_t i = 0; i < journal->count; i++) {
        const struct journal_step *step = &journal->steps[i];
        const struct stored_step stored = {
            .tree = htobe64(step->tree),
            .group = htobe64(step->group),
            .from_mode = htobe64(step->from.mode),
            .to_mode = htobe64(step->to.state.mode),
            .offset = htobe64(step->to.offset),
            .bytes = htobe64(step->to.state.bytes),
            .looks_old = htobe64(step->to.looks_old),
            .path_size = htobe64(strlen(step->path)),
            .from_hash = step->from.hash,
            .to_hash = step->to.state.hash,
        };
        buffer_append(&out, slice_make(&stored, sizeof stored));
        buffer_append_text(&out, step->path);
    }
    const uint64_t trailer = htobe64(start);
    buffer_append(&out, slice_make(&trailer, sizeof trailer));
    TRY(buffer_check(&out, error));
    TRY(file_write_fd(journal->fd, buffer_slice(&out), error));
    return fsync(journal->fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync the journal");
}

static enum status damaged(struct error *error)
{
    return fail(error, STATUS_CORRUPT, "the draft's journal is damaged");
}

static enum status read_step(struct journal *journal, struct slice *rest, struct error *error)
{
    struct stored_step stored;
    if (rest->length < sizeof stored) {
        return damaged(error);
    }
    memcpy(&stored, rest->data, sizeof stored);
    *rest = slice_from(*rest, sizeof stored);
    const struct slice path = slice_upto(*rest, be64toh(stored.path_size));
    *rest = slice_from(*rest, path.length);
    if (path.length != be64toh(stored.path_size) || !beneath_is_plain(path) ||
        be64toh(stored.group) > UINT32_MAX) {
        return damaged(error);
    }
    const struct journal_step step = {
        .tree = be64toh(stored.tree) == JOURNAL_VIEW ? JOURNAL_VIEW : JOURNAL_BASE,
        .group = be64toh(stored.group),
        .from = {.mode = (mode_t)be64toh(stored.from_mode), .hash = stored.from_hash},
        .to = {{(mode_t)be64toh(stored.to_mode), stored.to_hash, (int64_t)be64toh(stored.bytes)},
               (int64_t)be64toh(stored.offset),
               stored.looks_old != 0},
    };
    return push(journal, step, path, error);
}

enum status journal_read(struct journal *journal, struct error *error)
{
    uint64_t trailer = 0;
    int64_t end = 0;
    TRY(find_end(journal, &end, error));
    end -= (int64_t)sizeof trailer;
    if (end < 0 || pread(journal->fd, &trailer, sizeof trailer, end) != sizeof trailer ||
        be64toh(trailer) > (uint64_t)end) {
        return damaged(error);
    }
    const int64_t start = (int64_t)be64toh(trailer);
    AUTO_BUFFER struct buffer steps = buffer_make(STEPS_BYTES_LIMIT);
    TRY(extent_read((struct extent){journal->fd, start, end - start}, &steps, error));
    for (struct slice rest = buffer_slice(&steps); rest.length > 0;) {
        TRY(read_step(journal, &rest, error));
    }
    return STATUS_OK;
}
