/* The keys of a log, in order. Each rotation is a record that the old and the new key both sign. */
#pragma once

#include "approvals/audit/checkpoint.h"
#include "approvals/audit/record.h"

#define KEYS_MOST 10000

struct key_chain {
    struct key_link {
        struct audit_key key;
        int64_t record; /* from which it signs */
    } * links;
    size_t count;
};

void key_chain_release(struct key_chain *chain);
#define AUTO_KEY_CHAIN CLEANUP(key_chain_release)

/* Takes in a log.created or a key.rotated record, whose signatures it checks. */
MUST_CHECK enum status key_chain_extend(struct key_chain *chain, const json_t *record,
                                        struct error *error);

bool key_chain_has(const struct key_chain *chain, const struct audit_key *key);

/* The one that signs the checkpoint over so many records. The chain must not be empty. */
const struct audit_key *key_chain_at(const struct key_chain *chain, int64_t size);

/* Reads a note that the key in force at its size has signed. */
MUST_CHECK enum status key_chain_open(const struct key_chain *chain, struct slice note,
                                      struct audit_checkpoint *checkpoint, struct error *error);

/* The fields of the key.rotated record that is to be the tree's next leaf. */
MUST_CHECK enum status keys_sign_rotation(const char *origin, const struct signing_key *old_key,
                                          const struct signing_key *new_key,
                                          const struct audit_tree *tree, json_t **record,
                                          struct error *error);
