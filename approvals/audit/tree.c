#include "approvals/audit/tree.h"

#include <inttypes.h>

struct hash audit_leaf_hash(struct slice leaf)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make("\x00", 1));
    hasher_add(&hasher, leaf);
    return hasher_finish(&hasher);
}

static struct hash join(struct hash left, struct hash right)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make("\x01", 1));
    hasher_add(&hasher, hash_slice(&left));
    hasher_add(&hasher, hash_slice(&right));
    return hasher_finish(&hasher);
}

static bool has_peak(int64_t size, unsigned level)
{
    return (size >> level & 1) != 0;
}

void audit_tree_append(struct audit_tree *tree, struct slice leaf, struct audit_path *completed)
{
    audit_tree_append_hash(tree, audit_leaf_hash(leaf), completed);
}

void audit_tree_append_hash(struct audit_tree *tree, struct hash hash, struct audit_path *completed)
{
    tree->last_leaf = hash;
    for (unsigned level = 0;; level++) {
        if (completed != NULL) {
            completed->hashes[level] = hash;
            completed->count = level + 1;
        }
        if (!has_peak(tree->size, level)) {
            tree->peaks[level] = hash;
            break;
        }
        hash = join(tree->peaks[level], hash);
    }
    tree->size++;
}

struct hash audit_tree_root(const struct audit_tree *tree)
{
    if (tree->size == 0) {
        return hash_of(slice_of(""));
    }
    unsigned level = (unsigned)__builtin_ctzll(tree->size);
    struct hash root = tree->peaks[level];
    for (level++; level < AUDIT_TREE_LEVELS; level++) {
        if (has_peak(tree->size, level)) {
            root = join(tree->peaks[level], root);
        }
    }
    return root;
}

/* The peaks over leaves [first, first + size), where `first` is a boundary of the highest. */
static enum status load_peaks(const struct audit_subtrees *subtrees, int64_t first, int64_t size,
                              struct audit_tree *tree, struct error *error)
{
    tree->size = size;
    for (unsigned level = 0; level < AUDIT_TREE_LEVELS; level++) {
        if (has_peak(size, level)) {
            int64_t position = ((first + size) >> level) - 1;
            TRY(subtrees->read(subtrees->source, level, position, &tree->peaks[level], error));
        }
    }
    return STATUS_OK;
}

enum status audit_tree_load(const struct audit_subtrees *subtrees, int64_t size,
                            struct audit_tree *tree, struct error *error)
{
    *tree = (struct audit_tree){0};
    TRY(load_peaks(subtrees, 0, size, tree, error));
    return size == 0 ? STATUS_OK
                     : subtrees->read(subtrees->source, 0, size - 1, &tree->last_leaf, error);
}

static enum status add_range(const struct audit_subtrees *subtrees, int64_t first, int64_t end,
                             struct audit_path *proof, struct error *error)
{
    struct audit_tree range;
    TRY(load_peaks(subtrees, first, end - first, &range, error));
    proof->hashes[proof->count++] = audit_tree_root(&range);
    return STATUS_OK;
}

/* Where the leaves [first, end) split: after the largest power of two that is fewer than all. */
static int64_t split(int64_t first, int64_t end)
{
    return first + ((int64_t)1 << (63 - __builtin_clzll(end - first - 1)));
}

static enum status walk_inclusion(const struct audit_subtrees *subtrees, int64_t index,
                                  int64_t first, int64_t end, struct audit_path *proof,
                                  struct error *error)
{
    if (end - first == 1) {
        return STATUS_OK;
    }
    int64_t middle = split(first, end);
    if (index < middle) {
        TRY(walk_inclusion(subtrees, index, first, middle, proof, error));
        return add_range(subtrees, middle, end, proof, error);
    }
    TRY(walk_inclusion(subtrees, index, middle, end, proof, error));
    return add_range(subtrees, first, middle, proof, error);
}

enum status audit_prove_inclusion(const struct audit_subtrees *subtrees, int64_t index,
                                  int64_t size, struct audit_path *proof, struct error *error)
{
    if (index < 0 || index >= size) {
        return fail(error, STATUS_INVALID, "a log of %" PRId64 " records has no record %" PRId64,
                    size, index);
    }
    proof->count = 0;
    return walk_inclusion(subtrees, index, 0, size, proof, error);
}

static enum status walk_consistency(const struct audit_subtrees *subtrees, int64_t old_size,
                                    int64_t first, int64_t end, struct audit_path *proof,
                                    struct error *error)
{
    if (end == old_size) {
        /* From leaf 0, this is the old root, which the checker has. */
        return first == 0 ? STATUS_OK : add_range(subtrees, first, end, proof, error);
    }
    int64_t middle = split(first, end);
    if (old_size <= middle) {
        TRY(walk_consistency(subtrees, old_size, first, middle, proof, error));
        return add_range(subtrees, middle, end, proof, error);
    }
    TRY(walk_consistency(subtrees, old_size, middle, end, proof, error));
    return add_range(subtrees, first, middle, proof, error);
}

enum status audit_prove_consistency(const struct audit_subtrees *subtrees, int64_t old_size,
                                    int64_t size, struct audit_path *proof, struct error *error)
{
    if (old_size < 1 || old_size > size) {
        return fail(error, STATUS_INVALID,
                    "a log of %" PRId64 " records extends none of %" PRId64 " records", size,
                    old_size);
    }
    proof->count = 0;
    return walk_consistency(subtrees, old_size, 0, size, proof, error);
}

bool audit_inclusion_holds(struct slice leaf, int64_t index, int64_t size,
                           const struct audit_path *proof, const struct hash *root)
{
    if (index < 0 || index >= size) {
        return false;
    }
    struct hash hash = audit_leaf_hash(leaf);
    size_t used = 0;
    for (int64_t last = size - 1; last > 0; index /= 2, last /= 2) {
        bool is_right = index % 2 == 1;
        if (!is_right && index == last) {
            continue; /* no sibling at this level */
        }
        if (used == proof->count) {
            return false;
        }
        struct hash sibling = proof->hashes[used++];
        hash = is_right ? join(sibling, hash) : join(hash, sibling);
    }
    return used == proof->count && hash_equal(&hash, root);
}
