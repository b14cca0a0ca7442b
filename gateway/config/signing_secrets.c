#include "gateway/config/signing_secrets.h"

#include "base/encoding.h"

#define SECRET_PREFIX "whsec_"
#define SHORTEST_KEY 24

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

enum status signing_secrets_decode(const struct secret_value *secret, struct buffer *key,
                                   struct error *error)
{
    struct slice text = slice_of(secret->text);
    text = slice_from(text, slice_starts_with(text, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0);
    if (base64_decode(text, BASE64_STANDARD, key, error) != STATUS_OK ||
        key->length < SHORTEST_KEY) {
        return fail(error, STATUS_INVALID,
                    "%s: a secret is " SECRET_PREFIX " and %d to %d bytes in base64; make one "
                    "with: echo " SECRET_PREFIX "$(openssl rand -base64 32)",
                    secret->place, SHORTEST_KEY, SIGNING_SECRET_BYTES);
    }
    return STATUS_OK;
}

enum status signing_secrets_check(const struct signing_secrets *secrets, struct error *error)
{
    for (size_t at = 0; at < secrets->count; at++) {
        AUTO_BUFFER struct buffer key = buffer_make(SIGNING_SECRET_BYTES);
        TRY(signing_secrets_decode(&secrets->items[at], &key, error));
    }
    return STATUS_OK;
}
