#include "sandbox/changes/git.h"

#include "base/text.h"

#define INDEX_LIMIT (64 * MIB)

/* A folder such as refs/heads/x can be made to serve as a git folder, so these count anywhere. */
static const char *const STEERING[] = {
    "config", "config.worktree", "hooks", "commondir", "gitdir", "attributes", "alternates", ".git",
};

/* What follows the first `.git` part of the path, or NULL if it has none. */
static const char *within_git(const char *path)
{
    struct slice rest = slice_of(path);
    for (bool more = true; more;) {
        struct slice part;
        more = slice_cut(&rest, '/', &part);
        if (slice_is(part, ".git")) {
            return more ? rest.data : "";
        }
    }
    return NULL;
}

static bool has_dangerous_part(const char *path)
{
    struct slice rest = slice_of(path);
    while (rest.length > 0) {
        struct slice part;
        slice_cut(&rest, '/', &part);
        if (text_index_of(part, STEERING, COUNT_OF(STEERING)) >= 0) {
            return true;
        }
    }
    return false;
}

bool git_is_steered_by(const char *path)
{
    const char *inner = within_git(path);
    return inner != NULL && (inner[0] == '\0' || has_dangerous_part(inner));
}

bool git_is_history(const char *path)
{
    static const char *const HISTORY[] = {"HEAD",        "index",     "objects",
                                          "packed-refs", "refs",      "modules",
                                          "worktrees",   "commondir", "reftable"};
    struct slice rest = slice_of(within_git(path));
    struct slice first;
    slice_cut(&rest, '/', &first);
    return text_index_of(first, HISTORY, COUNT_OF(HISTORY)) >= 0 ||
           slice_starts_with(first, "sharedindex.") || slice_is(first, "logs");
}

bool git_is_index(const char *path)
{
    const char *inner = within_git(path);
    return inner != NULL && strcmp(beneath_name(inner), GIT_INDEX_NAME) == 0 &&
           !has_dangerous_part(inner) &&
           (strcmp(inner, GIT_INDEX_NAME) == 0 || file_path_within(inner, "modules") ||
            file_path_within(inner, "worktrees"));
}

/* The index format is described in gitformat-index(5). */
enum {
    INDEX_HEADER_SIZE = 12,
    ENTRY_STAT_SIZE = 40,
    ENTRY_MODE_OFFSET = 24,
    ENTRY_EXTENDED_FLAG = 0x40,
    ENTRY_ALIGNMENT = 8,
    VARINT_CONTINUES = 0x80,
    EXTENSION_HEADER_SIZE = 8,
    PREFIX_COMPRESSED_VERSION = 4,
};

static uint32_t number_at(struct slice bytes, size_t offset)
{
    uint32_t number = 0;
    memcpy(&number, bytes.data + offset, sizeof number);
    return be32toh(number);
}

/* The size of the entry that starts `rest`, or 0 if it is cut short. */
static size_t entry_size(struct slice rest, uint32_t version, size_t id_size)
{
    size_t size = ENTRY_STAT_SIZE + id_size + sizeof(uint16_t);
    if (rest.length < size) {
        return 0;
    }
    if ((rest.data[size - sizeof(uint16_t)] & ENTRY_EXTENDED_FLAG) != 0) {
        size += sizeof(uint16_t);
    }
    if (version == PREFIX_COMPRESSED_VERSION) {
        while (size < rest.length && (rest.data[size] & VARINT_CONTINUES) != 0) {
            size++;
        }
        size++;
    }
    struct slice name = slice_from(rest, size);
    size += strnlen(name.data, name.length) + 1;
    if (version != PREFIX_COMPRESSED_VERSION) {
        size = (size + ENTRY_ALIGNMENT - 1) / ENTRY_ALIGNMENT * ENTRY_ALIGNMENT;
    }
    return size <= rest.length ? size : 0;
}

/* Extensions with a capital first letter are caches; the others change what the entries mean. */
static bool hash_extensions(struct slice rest, size_t id_size, struct hasher *hasher)
{
    while (rest.length >= EXTENSION_HEADER_SIZE + id_size) {
        size_t size = EXTENSION_HEADER_SIZE + (size_t)number_at(rest, sizeof(uint32_t));
        if (rest.data[0] < 'A' || rest.data[0] > 'Z') {
            hasher_add(hasher, slice_upto(rest, size));
        }
        rest = slice_from(rest, size);
    }
    return rest.length == id_size;
}

static bool hash_index(struct slice index, size_t id_size, struct hash *hash)
{
    if (index.length < INDEX_HEADER_SIZE || !slice_starts_with(index, "DIRC")) {
        return false;
    }
    uint32_t version = number_at(index, sizeof(uint32_t));
    uint32_t count = number_at(index, 2 * sizeof(uint32_t));
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_upto(index, INDEX_HEADER_SIZE));
    struct slice rest = slice_from(index, INDEX_HEADER_SIZE);
    for (uint32_t i = 0; i < count; i++) {
        size_t size = entry_size(rest, version, id_size);
        if (size == 0) {
            return false;
        }
        hasher_add(&hasher, slice_make(rest.data + ENTRY_MODE_OFFSET, sizeof(uint32_t)));
        hasher_add(&hasher, slice_from(slice_upto(rest, size), ENTRY_STAT_SIZE));
        rest = slice_from(rest, size);
    }
    bool whole = hash_extensions(rest, id_size, &hasher);
    *hash = hasher_finish(&hasher);
    return whole && version >= 2 && version <= PREFIX_COMPRESSED_VERSION;
}

uint64_t git_index_digest(struct slice index)
{
    /* The index does not say whether its repository uses SHA-1 or SHA-256. */
    static const size_t ID_SIZES[] = {20, 32};
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(ID_SIZES) && digest == 0; i++) {
        struct hash hash;
        if (hash_index(index, ID_SIZES[i], &hash)) {
            memcpy(&digest, hash.bytes, sizeof digest);
        }
    }
    return digest;
}

uint64_t git_index_digest_of(int fd)
{
    struct stat about;
    struct error ignored;
    AUTO_BUFFER struct buffer index = buffer_make(INDEX_LIMIT);
    return fd >= 0 && fstat(fd, &about) == 0 &&
                   extent_read((struct extent){fd, 0, about.st_size}, &index, &ignored) == STATUS_OK
               ? git_index_digest(buffer_slice(&index))
               : 0;
}

uint64_t git_index_digest_at(int folder_fd, const char *path)
{
    struct stat about;
    AUTO_CLOSE int fd = git_is_index(path) ? beneath_open_file(folder_fd, path, &about) : -1;
    return git_index_digest_of(fd);
}
