#include "gateway/notify/hmac.h"

#include <openssl/hmac.h>

enum status hmac_of(struct slice key, const struct buffer *message, struct hash *code,
                    struct error *error)
{
    TRY(buffer_check(message, error));
    if (HMAC(EVP_sha256(), key.data, (int)key.length, (const unsigned char *)buffer_text(message),
             message->length, code->bytes, NULL) == NULL) {
        return fail(error, STATUS_SYSTEM, "OpenSSL cannot make an HMAC");
    }
    return STATUS_OK;
}
