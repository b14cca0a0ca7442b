#include "approvals/ledger/rebuild.h"

#include <inttypes.h>

#include "approvals/ledger/record_load.h"
#include "approvals/store/principals.h"

#define CHECKED_TAIL 256
#define LONGEST_CATCH_UP 256

enum status rebuild_origin(struct store *store, char **origin, struct error *error)
{
    int64_t count = 0;
    TRY(store_record_count(store, &count, error));
    if (count == 0) {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry first = {0};
    TRY(record_load(store, 0, &first, error));
    *origin = slice_copy(json_get_slice(first.record, "origin"));
    return *origin == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status extend(void *tree, struct slice leaf, struct error *error)
{
    (void)error;
    audit_tree_append(tree, leaf, NULL);
    return STATUS_OK;
}

static enum status check_extension(struct store *store, const struct audit_checkpoint *expected,
                                   struct audit_tree *tree, struct error *error)
{
    TRY(store_records_read(store, tree->size, expected->size, extend, tree, error));
    struct hash root = audit_tree_root(tree);
    if (!hash_equal(&root, &expected->root)) {
        return fail(error, STATUS_CORRUPT, "its first %" PRId64 " records are not those signed",
                    expected->size);
    }
    return STATUS_OK;
}

/* Takes the stored subtrees for the first `trusted` leaves, and hashes the rest afresh. */
static enum status check_root(struct store *store, int64_t trusted,
                              const struct audit_checkpoint *expected, struct audit_tree *tree,
                              struct error *error)
{
    TRY(audit_tree_load(&(struct audit_subtrees){store_subtree_read, store}, trusted, tree, error));
    return check_extension(store, expected, tree, error);
}

static enum status check_log(struct store *store, const struct store_head *head,
                             const struct audit_key *key, struct audit_tree *tree,
                             struct error *error)
{
    int64_t count = 0;
    TRY(store_record_count(store, &count, error));
    struct audit_tree rebuilt = {0};
    struct audit_checkpoint newest = {.root = audit_tree_root(&rebuilt)};
    if (head->size > 0) {
        TRY(audit_checkpoint_open(slice_of(head->checkpoint), key, &newest, error));
    }
    int64_t signed_count = tree->size > newest.size ? tree->size : newest.size;
    if (count != signed_count || head->size != count || newest.size != count) {
        return fail(error, STATUS_CORRUPT, "it holds %" PRId64 " records; %" PRId64 " were signed",
                    count, signed_count);
    }
    if (tree->size > 0 && count - tree->size <= LONGEST_CATCH_UP) {
        rebuilt = *tree;
        TRY(check_extension(store, &newest, &rebuilt, error));
        *tree = rebuilt;
        return STATUS_OK;
    }
    if (tree->size > 0) {
        struct audit_checkpoint known = {tree->size, audit_tree_root(tree)};
        TRY(check_root(store, known.size, &known, &rebuilt, error));
    }
    TRY(check_root(store, count, &newest, &rebuilt, error));
    TRY(check_root(store, count > CHECKED_TAIL ? count - CHECKED_TAIL : 0, &newest, &rebuilt,
                   error));
    *tree = rebuilt;
    return STATUS_OK;
}

enum status rebuild_tree(struct store *store, const struct store_head *head,
                         const struct audit_key *key, struct audit_tree *tree, struct error *error)
{
    enum status status = check_log(store, head, key, tree, error);
    if (status == STATUS_CORRUPT || (status != STATUS_OK && !status_is_fault(status))) {
        return fail_within(error, STATUS_CORRUPT, "refusing to extend the log");
    }
    return status;
}

struct recovery {
    struct store *store;
    struct snapshot *snapshot;
};

static enum status recover_principal(void *context, const struct store_principal *row,
                                     struct error *error)
{
    const struct recovery *recovery = context;
    struct snapshot *snapshot = recovery->snapshot;
    AUTO_ENTRIES struct entries entries = {0};
    TRY(record_load_chain(recovery->store, row->record, &entries, error));
    for (size_t at = 0; at < entries.count; at++) {
        TRY(snapshot_absorb(snapshot, &entries.items[at], error));
    }
    size_t count = snapshot->principal_count;
    if (count == 0 || !id_is(&snapshot->principals[count - 1]->id, row->id.text)) {
        return fail(error, STATUS_CORRUPT, "the log does not describe %s", row->id.text);
    }
    snapshot->principals[count - 1]->token_hash = row->token_hash;
    return STATUS_OK;
}

enum status rebuild_snapshot(struct store *store, const struct store_head *head,
                             const struct snapshot *known, struct snapshot **snapshot,
                             struct error *error)
{
    AUTO_SNAPSHOT struct snapshot *built = NULL;
    TRY(snapshot_new(&built, error));
    built->generation = head->generation;
    if (known != NULL && known->policy_record == head->policy_record) {
        snapshot_share_policy(built, known);
    } else if (head->policy_record != 0) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load(store, head->policy_record, &entry, error));
        TRY(snapshot_absorb(built, &entry, error));
    }
    TRY(store_principals_read(store, recover_principal, &(struct recovery){store, built}, error));
    TRY(store_freezes_read(store, &built->frozen, error));
    *snapshot = TAKE(built);
    return STATUS_OK;
}
