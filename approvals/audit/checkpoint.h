/* Checkpoints as C2SP signed notes. The key's name is the log's origin. */
#pragma once

#include "approvals/audit/tree.h"

#define AUDIT_ORIGIN_LIMIT 200
#define AUDIT_CHECKPOINT_LIMIT (64 * KIB) /* leaves room for witnesses' signatures */

struct audit_key {
    char name[AUDIT_ORIGIN_LIMIT + 1];
    struct public_key public_key;
};

struct audit_checkpoint {
    int64_t size;
    struct hash root;
};

MUST_CHECK enum status audit_key_make(const char *origin, const struct public_key *public_key,
                                      struct audit_key *key, struct error *error);

/* The verifier key's text: NAME+ID+KEY. */
void audit_key_append(struct buffer *out, const struct audit_key *key);
MUST_CHECK enum status audit_key_parse(struct slice text, struct audit_key *key,
                                       struct error *error);

MUST_CHECK enum status audit_checkpoint_sign(const struct audit_tree *tree,
                                             const struct audit_key *key,
                                             const struct signing_key *secret, struct buffer *note,
                                             struct error *error);

/* Reads a note that `key` signed for its own origin. Signatures by other keys are passed over. */
MUST_CHECK enum status audit_checkpoint_open(struct slice note, const struct audit_key *key,
                                             struct audit_checkpoint *checkpoint,
                                             struct error *error);
