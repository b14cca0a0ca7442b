#include "sandbox/git/index.h"

#include "base/crypto.h"
#include "sandbox/git/config.h"
#include "sandbox/git/refs.h"

#define HEADER_BYTES 12
#define STAT_BYTES 40
#define MODE_AT 24
#define EXTENSION_HEADER_BYTES 8
#define FLAG_EXTENDED 0x4000
#define STAGE_SHIFT 12
#define ALL_FLAGS (GIT_ASSUME_UNCHANGED | GIT_INTENT_TO_ADD | GIT_SKIP_WORKTREE)
#define NAME_LIMIT 100000

static size_t number_at(struct slice bytes, size_t offset, size_t length)
{
    size_t number = 0;
    for (size_t at = offset; at < offset + length && at < bytes.length; at++) {
        number = number << 8 | (unsigned char)bytes.data[at];
    }
    return number;
}

/* In version 4, a name starts with how much of the one before it to drop. */
static size_t take_dropped(struct slice *rest)
{
    size_t dropped = 0;
    for (bool more = true; more && rest->length > 0 && dropped <= PATH_MAX;) {
        size_t byte = number_at(*rest, 0, 1);
        *rest = slice_from(*rest, 1);
        more = byte >= 0x80;
        dropped = (dropped << 7 | (byte & 0x7F)) + (more ? 1 : 0);
    }
    return dropped;
}

struct git_index git_index_start(struct slice bytes, bool is_sha256)
{
    const size_t version = number_at(bytes, 4, 4);
    if (bytes.length < HEADER_BYTES || !slice_starts_with(bytes, "DIRC") || version < 2 ||
        version > 4) {
        return (struct git_index){.rest = slice_of(""), .left = 1};
    }
    return (struct git_index){.rest = slice_from(bytes, HEADER_BYTES),
                              .left = number_at(bytes, 8, 4),
                              .version = version,
                              .id_bytes = is_sha256 ? 32 : 20};
}

bool git_index_next(struct git_index *index)
{
    const struct slice entry = index->rest;
    const size_t flags_at = STAT_BYTES + index->id_bytes;
    const size_t flags = number_at(entry, flags_at, 2);
    const bool is_extended = (flags & FLAG_EXTENDED) != 0;
    struct slice rest = slice_from(entry, flags_at + (is_extended ? 4 : 2));
    const size_t dropped = index->version == 4 ? take_dropped(&rest) : index->path_length;
    const size_t kept = index->path_length - dropped;
    struct slice end;
    if (index->left == 0 || dropped > index->path_length || !slice_cut(&rest, '\0', &end) ||
        !slice_copy_into(end, index->path + kept, sizeof index->path - kept)) {
        return false;
    }
    const size_t length = entry.length - rest.length;
    index->bytes = slice_upto(entry, index->version == 4 ? length : (length + 7) / 8 * 8);
    index->mode = (unsigned)number_at(entry, MODE_AT, 4);
    index->id = slice_make(entry.data + STAT_BYTES, index->id_bytes);
    index->stage = (int)(flags >> STAGE_SHIFT & 3);
    const size_t more_flags = is_extended ? number_at(entry, flags_at + 2, 2) : 0;
    index->flags = (int)((more_flags << 16 | flags) & ALL_FLAGS);
    index->path_length = kept + end.length;
    index->rest = slice_from(entry, index->bytes.length);
    index->left--;
    return true;
}

enum status git_index_check_end(const struct git_index *index, struct error *error)
{
    return index->left == 0 ? STATUS_OK : fail(error, STATUS_INVALID, "git's index is damaged");
}

/* Passes over those with a capital first letter, which are caches. */
static bool next_required_extension(struct git_index *index, struct slice *extension)
{
    while (index->left == 0 && index->rest.length >= EXTENSION_HEADER_BYTES + index->id_bytes) {
        *extension = slice_upto(index->rest, EXTENSION_HEADER_BYTES + number_at(index->rest, 4, 4));
        index->rest = slice_from(index->rest, extension->length);
        if (extension->data[0] < 'A' || extension->data[0] > 'Z') {
            return true;
        }
    }
    return false;
}

bool git_index_is_partial(struct slice bytes, bool is_sha256)
{
    struct git_index index = git_index_start(bytes, is_sha256);
    struct slice extension;
    while (git_index_next(&index)) {
        /* on to the extensions */
    }
    return next_required_extension(&index, &extension);
}

/* Change sets that wait for approval hold such digests. */
static uint64_t digest_as(struct slice bytes, bool is_sha256)
{
    struct git_index index = git_index_start(bytes, is_sha256);
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_upto(bytes, HEADER_BYTES));
    while (git_index_next(&index)) {
        hasher_add(&hasher, slice_make(index.bytes.data + MODE_AT, 4));
        hasher_add(&hasher, slice_from(index.bytes, STAT_BYTES));
    }
    for (struct slice extension; next_required_extension(&index, &extension);) {
        hasher_add(&hasher, extension);
    }
    const struct hash hash = hasher_finish(&hasher);
    uint64_t digest = 0;
    memcpy(&digest, hash.bytes, sizeof digest);
    return index.left == 0 && index.rest.length == index.id_bytes ? digest : 0;
}

/* The index does not say whether its repository uses SHA-1 or SHA-256. */
uint64_t git_index_digest(struct slice bytes)
{
    const uint64_t digest = digest_as(bytes, false);
    return digest != 0 ? digest : digest_as(bytes, true);
}

static enum status add_paths(struct slice bytes, bool is_sha256, struct string_list *paths,
                             struct error *error)
{
    struct git_index index = git_index_start(bytes, is_sha256);
    while (git_index_next(&index)) {
        TRY(string_list_add(paths, slice_of(index.path), error));
    }
    return git_index_check_end(&index, error);
}

enum status git_index_list(int git_fd, struct string_list *paths, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_INDEX_LIMIT);
    TRY(git_read_file(git_fd, "config", &text, error));
    const bool is_sha256 = git_config_says_sha256(buffer_slice(&text));
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(git_fd, "", NAME_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strcmp(name, "index") == 0 || slice_starts_with(slice_of(name), "sharedindex.")) {
            buffer_reset(&text);
            TRY(git_read_file(git_fd, name, &text, error));
            TRY(add_paths(buffer_slice(&text), is_sha256, paths, error));
        }
    }
    string_list_sort(paths);
    return STATUS_OK;
}
