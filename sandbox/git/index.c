/* The format is that of gitformat-index(5). */
#include "sandbox/git/index.h"

#include "sandbox/git/config.h"
#include "sandbox/git/refs.h"

#define HEADER_BYTES 12
#define STAT_BYTES 40
#define FLAG_EXTENDED 0x4000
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

static enum status add_entries(struct slice index, size_t id_bytes, struct string_list *paths,
                               struct error *error)
{
    const size_t version = number_at(index, 4, 4);
    if (!slice_starts_with(index, "DIRC") || version < 2 || version > 4) {
        return fail(error, STATUS_INVALID, "git's index is damaged");
    }
    AUTO_BUFFER struct buffer name = buffer_make(PATH_MAX);
    struct slice rest = slice_from(index, HEADER_BYTES);
    for (size_t left = number_at(index, 8, 4); left > 0; left--) {
        const struct slice entry = rest;
        size_t flags = number_at(entry, STAT_BYTES + id_bytes, 2);
        rest = slice_from(entry, STAT_BYTES + id_bytes + ((flags & FLAG_EXTENDED) != 0 ? 4 : 2));
        size_t dropped = version == 4 ? take_dropped(&rest) : name.length;
        struct slice end;
        if (dropped > name.length || !slice_cut(&rest, '\0', &end)) {
            return fail(error, STATUS_INVALID, "git's index is damaged");
        }
        buffer_truncate(&name, name.length - dropped);
        buffer_append(&name, end);
        TRY(buffer_check(&name, error));
        TRY(string_list_add(paths, buffer_slice(&name), error));
        if (version != 4) {
            rest = slice_from(entry, (entry.length - rest.length + 7) / 8 * 8);
        }
    }
    return STATUS_OK;
}

enum status git_index_list(int git_fd, struct string_list *paths, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_INDEX_LIMIT);
    TRY(git_read_file(git_fd, "config", &text, error));
    const size_t id_bytes = git_config_says_sha256(buffer_slice(&text)) ? 32 : 20;
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(git_fd, "", NAME_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strcmp(name, "index") == 0 || slice_starts_with(slice_of(name), "sharedindex.")) {
            buffer_reset(&text);
            TRY(git_read_file(git_fd, name, &text, error));
            TRY(add_entries(buffer_slice(&text), id_bytes, paths, error));
        }
    }
    string_list_sort(paths);
    return STATUS_OK;
}
