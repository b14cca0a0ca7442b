#include "gateway/client/webhook_signature.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/encoding.h"

#define ID_BYTES 16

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
        AUTO_BUFFER struct buffer key = buffer_make(SIGNING_SECRET_BYTES);
        struct hash code;
        TRY(signing_secrets_decode(&secrets->items[at], &key, error));
        TRY(hmac_of(buffer_slice(&key), &message, &code, error));
        buffer_append_text(headers, " v1,");
        base64_append(headers, hash_slice(&code), BASE64_STANDARD);
    }
    buffer_append_byte(headers, '\n');
    return buffer_check(headers, error);
}
