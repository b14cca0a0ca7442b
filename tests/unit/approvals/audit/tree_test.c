#include "approvals/audit/checkpoint.h"
#include "tests/unit/test.h"

#define LEAF_COUNT 70

static struct audit_path stored[LEAF_COUNT];
static struct audit_tree trees[LEAF_COUNT + 1]; /* by size */

static struct slice leaf_at(int64_t index)
{
    static const char letters[LEAF_COUNT] = {0};
    return slice_make(letters, (size_t)index);
}

/* The tree as RFC 6962 defines it, with nothing stored. */
static struct hash defined_root(int64_t first, int64_t count)
{
    if (count == 1) {
        return audit_leaf_hash(leaf_at(first));
    }
    int64_t split = 1;
    while (2 * split < count) {
        split *= 2;
    }
    const struct {
        unsigned char mark;
        struct hash left;
        struct hash right;
    } node = {1, defined_root(first, split), defined_root(first + split, count - split)};
    return hash_of(slice_make(&node, sizeof node));
}

static enum status read_subtree(void *reads, unsigned level, int64_t position, struct hash *hash,
                                struct error *error)
{
    (void)error;
    const struct audit_path *path = &stored[((position + 1) << level) - 1];
    require(level < path->count);
    *hash = path->hashes[level];
    *(int *)reads += 1;
    return STATUS_OK;
}

static int grow(void **state)
{
    (void)state;
    for (int64_t index = 0; index < LEAF_COUNT; index++) {
        trees[index + 1] = trees[index];
        audit_tree_append(&trees[index + 1], leaf_at(index), &stored[index]);
    }
    return 0;
}

TEST(a_grown_and_a_loaded_tree_have_the_defined_root)
{
    for (int64_t size = 1; size <= LEAF_COUNT; size++) {
        struct error error;
        struct audit_tree loaded;
        int reads = 0;
        assert_ok(
            audit_tree_load(&(struct audit_subtrees){read_subtree, &reads}, size, &loaded, &error));
        struct hash roots[] = {defined_root(0, size), audit_tree_root(&trees[size]),
                               audit_tree_root(&loaded)};
        require(hash_equal(&roots[0], &roots[1]) && hash_equal(&roots[0], &roots[2]));
        require(hash_equal(&loaded.last_leaf, &trees[size].last_leaf));
    }
}

static void check_proof(int64_t index, int64_t size)
{
    struct error error;
    struct audit_path proof;
    int reads = 0;
    struct hash root = audit_tree_root(&trees[size]);
    assert_ok(audit_prove_inclusion(&(struct audit_subtrees){read_subtree, &reads}, index, size,
                                    &proof, &error));
    require(reads <= 2 * 7);
    require(audit_inclusion_holds(leaf_at(index), index, size, &proof, &root));
    require(!audit_inclusion_holds(leaf_at(index + 1), index, size, &proof, &root));
    require(!audit_inclusion_holds(leaf_at(index), index + 1, size, &proof, &root));

    struct audit_path damaged = proof;
    damaged.hashes[damaged.count++] = root;
    require(!audit_inclusion_holds(leaf_at(index), index, size, &damaged, &root));
    for (size_t at = 0; at < proof.count; at++) {
        damaged = proof;
        damaged.hashes[at].bytes[0] ^= 1;
        require(!audit_inclusion_holds(leaf_at(index), index, size, &damaged, &root));
        damaged.count = at;
        require(!audit_inclusion_holds(leaf_at(index), index, size, &damaged, &root));
    }
}

TEST(every_proof_holds_and_no_damaged_one_does)
{
    for (int64_t size = 1; size <= LEAF_COUNT; size++) {
        for (int64_t index = 0; index < size; index++) {
            check_proof(index, size);
        }
    }
}

TEST(a_checkpoint_opens_only_whole_and_with_its_own_key)
{
    struct error error;
    AUTO_SIGNING_KEY struct signing_key secret = {0};
    AUTO_BUFFER struct buffer note = buffer_make(KIB);
    struct audit_key key;
    struct audit_key renamed;
    struct audit_checkpoint checkpoint;
    assert_ok(signing_key_generate(&secret, &error));
    assert_ok(audit_key_make("example.com/log", &secret.public_key, &key, &error));
    assert_ok(audit_key_make("example.com/other", &secret.public_key, &renamed, &error));
    assert_ok(audit_checkpoint_sign(&trees[5], &key, &secret, &note, &error));
    for (size_t at = 0; at < note.length; at++) {
        note.data[at] ^= 1;
        require(audit_checkpoint_open(buffer_slice(&note), &key, &checkpoint, &error) != STATUS_OK);
        note.data[at] ^= 1;
    }
    assert_fails(audit_checkpoint_open(buffer_slice(&note), &renamed, &checkpoint, &error),
                 STATUS_INVALID, "not signed by this key");

    buffer_append_text(&note, "\xE2\x80\x94 example.org/witness AAAAAAAA\n");
    assert_ok(audit_checkpoint_open(buffer_slice(&note), &key, &checkpoint, &error));
    assert_int_equal(checkpoint.size, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grown_and_a_loaded_tree_have_the_defined_root),
        cmocka_unit_test(every_proof_holds_and_no_damaged_one_does),
        cmocka_unit_test(a_checkpoint_opens_only_whole_and_with_its_own_key),
    };
    return cmocka_run_group_tests(tests, grow, NULL);
}
