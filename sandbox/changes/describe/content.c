#include "sandbox/changes/describe/content.h"

#include <sys/mman.h>

#include "base/media_type.h"
#include "sandbox/changes/conflicts.h"

#define MAPPED_FROM ((int64_t)(32 * MIB))
#define COUNTED_AT_ONCE ((int64_t)MIB)
#define SNIFFED_BYTES 8000 /* as by git */

void content_release(struct content *content)
{
    buffer_release(&content->copy);
    if (content->mapping != NULL) {
        munmap(content->mapping, content->mapped_bytes);
    }
    *content = (struct content){0};
}

/* A file that others can write is never mapped: its bytes would change, or go, under the diff. */
static enum status read_extent(struct extent from, bool is_ours, struct content *content,
                               struct error *error)
{
    if (!is_ours || from.length < MAPPED_FROM) {
        TRY(extent_read(from, &content->copy, error));
        content->bytes = buffer_slice(&content->copy);
        return STATUS_OK;
    }
    const int64_t lead = from.offset % sysconf(_SC_PAGESIZE);
    const size_t length = (size_t)(lead + from.length);
    char *mapping = mmap(NULL, length, PROT_READ, MAP_SHARED, from.fd, from.offset - lead);
    if (mapping == MAP_FAILED) {
        return fail_errno(error, "cannot read it");
    }
    content->mapping = mapping;
    content->mapped_bytes = length;
    content->bytes = slice_make(mapping + lead, (size_t)from.length);
    return STATUS_OK;
}

static enum status open_in_folder(const char *path, const struct describe_side *side, int *fd,
                                  struct error *error)
{
    struct stat about;
    *fd = beneath_open_file(side->extent.fd, path, &about);
    if (*fd < 0 && !beneath_is_absent(errno)) {
        return fail_errno(error, "cannot read it");
    }
    return *fd >= 0 && about.st_size == side->state.bytes ? STATUS_OK
                                                          : conflicts_report(path, error);
}

/* Opens what lies in a file, and else gives the bytes. */
static enum status locate(const char *path, const struct describe_side *side, int *fd,
                          struct extent *extent, struct content *content, struct error *error)
{
    if (side->place == DESCRIBE_IN_FILE) {
        *extent = side->extent;
        return STATUS_OK;
    }
    if (side->place == DESCRIBE_IN_FOLDER && S_ISREG(side->state.mode)) {
        TRY(open_in_folder(path, side, fd, error));
        *extent = (struct extent){*fd, 0, side->state.bytes};
        return STATUS_OK;
    }
    if (side->place == DESCRIBE_IN_FOLDER) {
        struct file_path target;
        TRY(beneath_read_link(side->extent.fd, path, &target, error));
        buffer_append_text(&content->copy, target.text);
    } else if (side->place == DESCRIBE_AS_GITLINK) {
        buffer_printf(&content->copy, "Subproject commit %s\n", side->id);
    }
    content->bytes = side->place == DESCRIBE_IN_MEMORY
                         ? slice_make(side->text.data, side->text.length)
                         : buffer_slice(&content->copy);
    return buffer_check(&content->copy, error);
}

static enum status keep(const char *path, const struct describe_side *side, struct extent extent,
                        struct content_store *store, struct content *content, struct error *error)
{
    const struct hash_text key = hash_format(&side->state.hash);
    const struct slice known = json_get_slice(store->pieces, key.text);
    if (known.length == sizeof content->stored && side->place != DESCRIBE_AS_GITLINK) {
        memcpy(&content->stored, known.data, known.length);
        return STATUS_OK;
    }
    const bool may_have_changed = side->place == DESCRIBE_IN_FOLDER;
    struct hash hash = hash_of(content->bytes);
    if (extent.fd >= 0) {
        TRY(review_store(&store->writer, extent, &content->stored, may_have_changed ? &hash : NULL,
                         error));
    } else {
        const struct text_sink sink = review_start_piece(&store->writer);
        sink.write(sink.context, content->bytes);
        TRY(review_end_piece(&store->writer, &content->stored, error));
    }
    if (!store->writer.is_on || side->place == DESCRIBE_AS_GITLINK) {
        return STATUS_OK;
    }
    if (may_have_changed && !hash_equal(&hash, &side->state.hash)) {
        return conflicts_report(path, error);
    }
    return json_put(store->pieces, key.text,
                    json_stringn_nocheck((const char *)&content->stored, sizeof content->stored),
                    error);
}

/* A PDF, say, can start with pages of text. */
static const char *binary_type_of(struct slice bytes)
{
    const char *type = media_type_of_bytes(bytes);
    const struct slice sniffed = type == NULL ? slice_upto(bytes, SNIFFED_BYTES) : bytes;
    if (memchr(sniffed.data, '\0', sniffed.length) == NULL) {
        return NULL;
    }
    return type == NULL ? MEDIA_TYPE_UNKNOWN : type;
}

static enum status count(const char *path, const struct describe_side *side,
                         struct content *content, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    TRY(open_in_folder(path, side, &fd, error));
    for (int64_t at = 0; at < side->state.bytes; at += COUNTED_AT_ONCE) {
        const int64_t left = side->state.bytes - at;
        const struct extent part = {fd, at, left < COUNTED_AT_ONCE ? left : COUNTED_AT_ONCE};
        buffer_reset(&content->copy);
        TRY(extent_read(part, &content->copy, error));
        const struct slice bytes = buffer_slice(&content->copy);
        content->binary_type = at == 0 ? binary_type_of(bytes) : NULL;
        if (content->binary_type != NULL) {
            break;
        }
        const bool ends_in_mid_line = left > part.length && !slice_ends_with(bytes, "\n");
        content->counted_lines += diff_count_lines(bytes) - ends_in_mid_line;
    }
    return STATUS_OK;
}

enum status content_load(const char *path, const struct describe_side *side,
                         struct content_store *store, struct content *content, struct error *error)
{
    *content = (struct content){.bytes = slice_of(""),
                                .is_known = content_is_known(side),
                                .copy = buffer_make(CONTENT_COPIED_LIMIT)};
    if (!content->is_known) {
        return side->place == DESCRIBE_ONLY_COUNTED ? count(path, side, content, error) : STATUS_OK;
    }
    AUTO_CLOSE int fd = -1;
    struct extent extent = {.fd = -1};
    TRY(locate(path, side, &fd, &extent, content, error));
    bool is_ours = side->place != DESCRIBE_IN_FOLDER;
    if (store != NULL && store->writer.is_on) {
        TRY(keep(path, side, extent, store, content, error));
        if (extent.fd >= 0 && store->writer.is_on) {
            extent = (struct extent){store->writer.file.fd, content->stored.offset,
                                     content->stored.length};
            is_ours = true;
        }
    }
    TRY(extent.fd < 0 ? STATUS_OK : read_extent(extent, is_ours, content, error));
    content->binary_type = binary_type_of(content->bytes);
    return STATUS_OK;
}

enum status content_find_secret(const struct scrubber *scrubber, const char *path,
                                const struct describe_side *side, bool *is_found,
                                struct error *error)
{
    *is_found = false;
    if (!content_is_known(side)) {
        return STATUS_OK;
    }
    AUTO_CONTENT struct content content = {.copy = buffer_make(CONTENT_COPIED_LIMIT)};
    AUTO_CLOSE int fd = -1;
    struct extent extent = {.fd = -1};
    TRY(locate(path, side, &fd, &extent, &content, error));
    const enum status status = extent.fd < 0
                                   ? scrubber_finds(scrubber, content.bytes, is_found, error)
                                   : scrubber_finds_in_file(scrubber, extent.fd, extent.offset,
                                                            extent.length, is_found, error);
    return status == STATUS_CONFLICT ? conflicts_report(path, error) : status;
}
