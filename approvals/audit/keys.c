#include "approvals/audit/keys.h"

#include <inttypes.h>

#include "base/encoding.h"

/* No checkpoint starts like this, since an origin has no spaces. */
#define STATEMENT_LABEL "assent key rotation v1\n"

void key_chain_release(struct key_chain *chain)
{
    free(chain->links);
    *chain = (struct key_chain){0};
}

static enum status write_statement(const json_t *record, struct buffer *statement,
                                   struct error *error)
{
    buffer_printf(statement, STATEMENT_LABEL "%" PRId64 "\n%s\n%s\n%s\n",
                  json_get_integer(record, "index"), json_get_slice(record, "follows").data,
                  json_get_slice(record, "replaces").data, json_get_slice(record, "key").data);
    return buffer_check(statement, error);
}

static bool same_key(const struct audit_key *left, const struct audit_key *right)
{
    return strcmp(left->name, right->name) == 0 &&
           memcmp(left->public_key.bytes, right->public_key.bytes, PUBLIC_KEY_SIZE) == 0;
}

static bool has_signed(const struct audit_key *key, const struct buffer *statement,
                       struct slice text)
{
    struct signature signature;
    return base64_decode_exactly(text, &signature, sizeof signature) &&
           signature_holds(&key->public_key, buffer_slice(statement), &signature);
}

static enum status check_rotation(const struct key_link *old, const struct key_link *new,
                                  const json_t *record, struct error *error)
{
    struct audit_key replaced;
    TRY(audit_key_parse(json_get_slice(record, "replaces"), &replaced, error));
    if (!same_key(&replaced, &old->key) || strcmp(new->key.name, old->key.name) != 0 ||
        new->record <= old->record) {
        return fail(error, STATUS_INVALID, "it does not replace the key that was in force");
    }
    AUTO_BUFFER struct buffer statement = buffer_make(4 * KIB);
    TRY(write_statement(record, &statement, error));
    return has_signed(&old->key, &statement, json_get_slice(record, "old_signature")) &&
                   has_signed(&new->key, &statement, json_get_slice(record, "new_signature"))
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "the rotation is not signed by both keys");
}

enum status key_chain_extend(struct key_chain *chain, const json_t *record, struct error *error)
{
    struct key_link link = {.record = json_get_integer(record, "index")};
    if (!slice_is(json_get_slice(record, "type"),
                  chain->count == 0 ? RECORD_LOG_CREATED : RECORD_KEY_ROTATED)) {
        return fail(error, STATUS_INVALID, "it neither begins a log nor rotates its key");
    }
    if (chain->count == KEYS_MOST) {
        return fail(error, STATUS_TOO_LARGE, "a log has at most %d keys", KEYS_MOST);
    }
    TRY(audit_key_parse(json_get_slice(record, "key"), &link.key, error));
    if (chain->count > 0) {
        TRY(check_rotation(&chain->links[chain->count - 1], &link, record, error));
    } else if (!slice_is(json_get_slice(record, "origin"), link.key.name)) {
        return fail(error, STATUS_INVALID, "its key is not of its origin");
    }
    struct key_link *added = LIST_PUSH(chain->links, chain->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = link;
    return STATUS_OK;
}

bool key_chain_has(const struct key_chain *chain, const struct audit_key *key)
{
    for (size_t at = 0; at < chain->count; at++) {
        if (same_key(&chain->links[at].key, key)) {
            return true;
        }
    }
    return false;
}

const struct audit_key *key_chain_at(const struct key_chain *chain, int64_t size)
{
    size_t at = chain->count - 1;
    while (at > 0 && chain->links[at].record >= size) {
        at--;
    }
    return &chain->links[at].key;
}

enum status key_chain_open(const struct key_chain *chain, struct slice note,
                           struct audit_checkpoint *checkpoint, struct error *error)
{
    /* The size only picks the key. It is read again once the signature holds. */
    struct slice rest = note;
    struct slice line;
    uint64_t size = INT64_MAX;
    slice_cut(&rest, '\n', &line);
    slice_cut(&rest, '\n', &line);
    slice_to_unsigned(line, INT64_MAX, &size);
    return audit_checkpoint_open(note, key_chain_at(chain, (int64_t)size), checkpoint, error);
}

static enum status put_key(json_t *record, const char *field, const char *origin,
                           const struct signing_key *secret, struct error *error)
{
    struct audit_key key;
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    TRY(audit_key_make(origin, &secret->public_key, &key, error));
    audit_key_append(&text, &key);
    TRY(buffer_check(&text, error));
    return json_put(record, field, json_string(text.data), error);
}

static enum status put_signature(json_t *record, const char *field,
                                 const struct signing_key *secret, struct error *error)
{
    struct signature signature;
    AUTO_BUFFER struct buffer statement = buffer_make(4 * KIB);
    TRY(write_statement(record, &statement, error));
    TRY(signature_make(secret, buffer_slice(&statement), &signature, error));
    return json_put(record, field, json_from_base64_of(slice_make(&signature, sizeof signature)),
                    error);
}

enum status keys_sign_rotation(const char *origin, const struct signing_key *old_key,
                               const struct signing_key *new_key, const struct audit_tree *tree,
                               json_t **record, struct error *error)
{
    TRY(json_yield(record,
                   json_pack("{sI ss}", "index", (json_int_t)tree->size, "follows",
                             hash_format(&tree->last_leaf).text),
                   error));
    TRY(put_key(*record, "replaces", origin, old_key, error));
    TRY(put_key(*record, "key", origin, new_key, error));
    TRY(put_signature(*record, "old_signature", old_key, error));
    return put_signature(*record, "new_signature", new_key, error);
}
