/* The Merkle tree of RFC 6962. */
#pragma once

#include "base/crypto.h"

#define AUDIT_TREE_LEVELS 63

/* The right edge of a tree: all that is needed to extend it. All zeros is the empty tree. */
struct audit_tree {
    int64_t size;
    struct hash last_leaf;
    struct hash peaks[AUDIT_TREE_LEVELS]; /* peaks[n] is in use if bit n of the size is set */
};

/* Hashes, from a leaf upward. */
struct audit_path {
    struct hash hashes[AUDIT_TREE_LEVELS + 1];
    size_t count;
};

struct hash audit_leaf_hash(struct slice leaf);

/* `completed`, unless NULL, gets the leaf's hash and that of each subtree which it completes. */
void audit_tree_append(struct audit_tree *tree, struct slice leaf, struct audit_path *completed);
void audit_tree_append_hash(struct audit_tree *tree, struct hash hash,
                            struct audit_path *completed);

struct hash audit_tree_root(const struct audit_tree *tree);

/* Gives the hash of the complete subtree over leaves [position << level, (position + 1) << level).
 */
typedef enum status audit_subtree_reader(void *source, unsigned level, int64_t position,
                                         struct hash *hash, struct error *error);

/* Stored subtree hashes. Each call below reads a logarithmic number of them. */
struct audit_subtrees {
    audit_subtree_reader *read;
    void *source;
};

MUST_CHECK enum status audit_tree_load(const struct audit_subtrees *subtrees, int64_t size,
                                       struct audit_tree *tree, struct error *error);

/* That leaf `index` is in the tree of `size` leaves. */
MUST_CHECK enum status audit_prove_inclusion(const struct audit_subtrees *subtrees, int64_t index,
                                             int64_t size, struct audit_path *proof,
                                             struct error *error);

/* That the tree of `size` leaves extends the one of `old_size`. */
MUST_CHECK enum status audit_prove_consistency(const struct audit_subtrees *subtrees,
                                               int64_t old_size, int64_t size,
                                               struct audit_path *proof, struct error *error);

MUST_CHECK bool audit_inclusion_holds(struct slice leaf, int64_t index, int64_t size,
                                      const struct audit_path *proof, const struct hash *root);
