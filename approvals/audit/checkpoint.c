#include "approvals/audit/checkpoint.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/text.h"

#define SIGNATURE_LINE_START "\xE2\x80\x94 " /* an em dash */
#define ED25519_TYPE 0x01
#define KEY_ID_SIZE 4

struct typed_key {
    unsigned char type;
    struct public_key public_key;
};

struct keyed_signature {
    unsigned char key_id[KEY_ID_SIZE];
    struct signature signature;
};

/* The id is the start of this hash. */
static struct hash hash_key(const struct audit_key *key)
{
    struct typed_key typed = {ED25519_TYPE, key->public_key};
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_of(key->name));
    hasher_add(&hasher, slice_of("\n"));
    hasher_add(&hasher, slice_make(&typed, sizeof typed));
    return hasher_finish(&hasher);
}

static bool set_name(struct audit_key *key, struct slice name)
{
    return text_is_name(name, AUDIT_ORIGIN_LIMIT, "./:_-") &&
           slice_copy_into(name, key->name, sizeof key->name);
}

enum status audit_key_make(const char *origin, const struct public_key *public_key,
                           struct audit_key *key, struct error *error)
{
    if (!set_name(key, slice_of(origin))) {
        return fail(error, STATUS_INVALID,
                    "an origin is up to %d letters, digits and . / : _ -, as in example.com/assent",
                    AUDIT_ORIGIN_LIMIT);
    }
    key->public_key = *public_key;
    return STATUS_OK;
}

void audit_key_append(struct buffer *out, const struct audit_key *key)
{
    struct typed_key typed = {ED25519_TYPE, key->public_key};
    struct hash hash = hash_key(key);
    char id[2 * KEY_ID_SIZE + 1];
    hex_encode(slice_make(hash.bytes, KEY_ID_SIZE), id);
    buffer_printf(out, "%s+%s+", key->name, id);
    base64_append(out, slice_make(&typed, sizeof typed), BASE64_STANDARD);
}

enum status audit_key_parse(struct slice text, struct audit_key *key, struct error *error)
{
    struct slice name;
    struct slice id_digits;
    unsigned char id[KEY_ID_SIZE];
    struct typed_key typed;
    if (!slice_cut(&text, '+', &name) || !slice_cut(&text, '+', &id_digits) ||
        !set_name(key, name) || !hex_decode(id_digits, id, sizeof id) ||
        !base64_decode_exactly(text, &typed, sizeof typed) || typed.type != ED25519_TYPE) {
        return fail(error, STATUS_MALFORMED,
                    "not a verifier key: expected NAME+ID+KEY, as `assent audit key` prints it");
    }
    key->public_key = typed.public_key;
    struct hash hash = hash_key(key);
    if (memcmp(hash.bytes, id, sizeof id) != 0) {
        return fail(error, STATUS_MALFORMED, "the verifier key's id does not fit its name and key");
    }
    return STATUS_OK;
}

enum status audit_checkpoint_sign(const struct audit_tree *tree, const struct audit_key *key,
                                  const struct signing_key *secret, struct buffer *note,
                                  struct error *error)
{
    struct hash root = audit_tree_root(tree);
    buffer_reset(note);
    buffer_printf(note, "%s\n%" PRId64 "\n", key->name, tree->size);
    base64_append(note, hash_slice(&root), BASE64_STANDARD);
    buffer_append_byte(note, '\n');
    TRY(buffer_check(note, error));

    struct keyed_signature keyed;
    struct hash key_hash = hash_key(key);
    memcpy(keyed.key_id, key_hash.bytes, KEY_ID_SIZE);
    TRY(signature_make(secret, buffer_slice(note), &keyed.signature, error));
    buffer_printf(note, "\n" SIGNATURE_LINE_START "%s ", key->name);
    base64_append(note, slice_make(&keyed, sizeof keyed), BASE64_STANDARD);
    buffer_append_byte(note, '\n');
    return buffer_check(note, error);
}

static enum status check_signatures(struct slice text, struct slice lines,
                                    const struct audit_key *key, struct error *error)
{
    struct hash key_hash = hash_key(key);
    bool is_signed = false;
    while (lines.length > 0) {
        struct slice line;
        struct slice name;
        struct keyed_signature keyed;
        if (!slice_cut(&lines, '\n', &line) || !slice_starts_with(line, SIGNATURE_LINE_START)) {
            return fail(error, STATUS_MALFORMED, "the checkpoint has a malformed signature line");
        }
        line = slice_from(line, strlen(SIGNATURE_LINE_START));
        if (!slice_cut(&line, ' ', &name) || !slice_is(name, key->name) ||
            !base64_decode_exactly(line, &keyed, sizeof keyed) ||
            memcmp(keyed.key_id, key_hash.bytes, KEY_ID_SIZE) != 0) {
            continue;
        }
        if (!signature_holds(&key->public_key, text, &keyed.signature)) {
            return fail(error, STATUS_INVALID, "the checkpoint's signature is wrong");
        }
        is_signed = true;
    }
    return is_signed ? STATUS_OK
                     : fail(error, STATUS_INVALID, "the checkpoint is not signed by this key");
}

enum status audit_checkpoint_open(struct slice note, const struct audit_key *key,
                                  struct audit_checkpoint *checkpoint, struct error *error)
{
    const char *gap = memmem(note.data, note.length, "\n\n", 2);
    if (gap == NULL) {
        return fail(error, STATUS_MALFORMED, "the checkpoint is not a signed note");
    }
    struct slice text = slice_upto(note, (size_t)(gap - note.data) + 1);
    TRY(check_signatures(text, slice_from(note, text.length + 1), key, error));

    struct slice origin;
    struct slice digits;
    struct slice root;
    uint64_t size = 0;
    if (!slice_cut(&text, '\n', &origin) || !slice_cut(&text, '\n', &digits) ||
        !slice_cut(&text, '\n', &root) || !slice_to_unsigned(digits, INT64_MAX / 2, &size) ||
        !base64_decode_exactly(root, checkpoint->root.bytes, HASH_SIZE)) {
        return fail(error, STATUS_MALFORMED, "the signed note is not a checkpoint");
    }
    if (!slice_is(origin, key->name)) {
        return fail(error, STATUS_INVALID, "the checkpoint is of another log than %s", key->name);
    }
    checkpoint->size = (int64_t)size;
    return STATUS_OK;
}
