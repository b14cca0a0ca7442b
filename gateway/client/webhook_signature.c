#include "gateway/client/webhook_signature.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/encoding.h"

#define SECRET_PREFIX "whsec_"
#define SHORTEST_KEY 24
#define LONGEST_KEY 64
#define ID_BYTES 16

void signing_secrets_release(struct signing_secrets *secrets)
{
    for (size_t at = 0; at < COUNT_OF(secrets->items); at++) {
        secret_value_release(&secrets->items[at]);
    }
}

enum status signing_secrets_read(const struct yaml_node *node, void *member, struct error *error)
{
    struct signing_secrets *secrets = member;
    if (yaml_item_count(node) == 0 || yaml_item_count(node) > COUNT_OF(secrets->items)) {
        return yaml_fail(node, error, "give one secret, or a list of two while you change it");
    }
    secrets->count = yaml_item_count(node);
    for (size_t at = 0; at < secrets->count; at++) {
        TRY(secret_value_read(yaml_item(node, at), &secrets->items[at], error));
    }
    return STATUS_OK;
}

enum status signing_secrets_load(struct signing_secrets *secrets, const char *folder,
                                 struct error *error)
{
    for (size_t at = 0; at < secrets->count; at++) {
        TRY(secret_value_load(&secrets->items[at], folder, error));
    }
    return STATUS_OK;
}

static enum status read_key(const struct secret_value *secret, struct buffer *key,
                            struct error *error)
{
    struct slice text = slice_of(secret->text);
    text = slice_from(text, slice_starts_with(text, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0);
    if (base64_decode(text, BASE64_STANDARD, key, error) != STATUS_OK ||
        key->length < SHORTEST_KEY) {
        return fail(error, STATUS_INVALID,
                    "%s: a secret is " SECRET_PREFIX " and %d to %d bytes in base64; make one "
                    "with: echo " SECRET_PREFIX "$(openssl rand -base64 32)",
                    secret->place, SHORTEST_KEY, LONGEST_KEY);
    }
    return STATUS_OK;
}

enum status signing_secrets_check(const struct signing_secrets *secrets, struct error *error)
{
    for (size_t at = 0; at < secrets->count; at++) {
        AUTO_BUFFER struct buffer key = buffer_make(LONGEST_KEY);
        TRY(read_key(&secrets->items[at], &key, error));
    }
    return STATUS_OK;
}

enum status webhook_signature_append_headers(const struct signing_secrets *secrets,
                                             const struct hash *identity, struct slice body,
                                             struct buffer *headers, struct error *error)
{
    char id[2 * ID_BYTES + 1];
    hex_encode(slice_upto(hash_slice(identity), ID_BYTES), id);
    int64_t seconds = clock_wall_ms() / SECOND_MS;
    AUTO_BUFFER struct buffer message = buffer_make(body.length + KIB);
    buffer_printf(&message, "msg_%s.%" PRId64 ".", id, seconds);
    buffer_append(&message, body);

    buffer_printf(headers,
                  "webhook-id: msg_%s\nwebhook-timestamp: %" PRId64 "\nwebhook-signature:", id,
                  seconds);
    for (size_t at = 0; at < secrets->count; at++) {
        AUTO_BUFFER struct buffer key = buffer_make(LONGEST_KEY);
        struct hash code;
        TRY(read_key(&secrets->items[at], &key, error));
        TRY(hmac_of(buffer_slice(&key), &message, &code, error));
        buffer_append_text(headers, " v1,");
        base64_append(headers, hash_slice(&code), BASE64_STANDARD);
    }
    buffer_append_byte(headers, '\n');
    return buffer_check(headers, error);
}
