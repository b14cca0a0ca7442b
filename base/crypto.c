/* The direct SHA-256 calls cannot fail and allocate nothing, which the EVP ones both do. */
#define OPENSSL_API_COMPAT 10101

#include "base/crypto.h"

#include <errno.h>
#include <limits.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <sys/random.h>

#include "base/encoding.h"

#define HASH_LABEL "sha256:"
#define PASSPHRASE_ROUNDS 600000 /* of PBKDF2; OpenSSL's default is 2,048 */

DEFINE_CLEANUP(cleanup_bio, BIO, BIO_free)
DEFINE_CLEANUP(cleanup_key, EVP_PKEY, EVP_PKEY_free)
DEFINE_CLEANUP(cleanup_plain_key, PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free)
DEFINE_CLEANUP(cleanup_sealed_key, X509_SIG, X509_SIG_free)
DEFINE_CLEANUP(cleanup_context, EVP_MD_CTX, EVP_MD_CTX_free)

void hasher_start(struct hasher *hasher)
{
    SHA256_Init(&hasher->state);
}

void hasher_add(struct hasher *hasher, struct slice bytes)
{
    SHA256_Update(&hasher->state, bytes.data, bytes.length);
}

struct hash hasher_finish(struct hasher *hasher)
{
    struct hash hash;
    SHA256_Final(hash.bytes, &hasher->state);
    return hash;
}

struct hash hash_of(struct slice bytes)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, bytes);
    return hasher_finish(&hasher);
}

bool hash_equal(const struct hash *left, const struct hash *right)
{
    return CRYPTO_memcmp(left->bytes, right->bytes, HASH_SIZE) == 0;
}

struct hash_text hash_format(const struct hash *hash)
{
    struct hash_text formatted = {HASH_LABEL};
    hex_encode(hash_slice(hash), formatted.text + strlen(HASH_LABEL));
    return formatted;
}

bool hash_parse(struct slice text, struct hash *hash)
{
    return slice_starts_with(text, HASH_LABEL) &&
           hex_decode(slice_from(text, strlen(HASH_LABEL)), hash->bytes, HASH_SIZE);
}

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

enum status random_fill(void *bytes, size_t size, struct error *error)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)bytes + filled, size - filled, 0);
        if (count < 0 && errno != EINTR) {
            return fail_errno(error, "cannot get random bytes");
        }
        filled += count < 0 ? 0 : (size_t)count;
    }
    return STATUS_OK;
}

enum status random_draw(void *bytes, size_t size, struct error *error)
{
    static _Thread_local unsigned char supply[KIB];
    static _Thread_local size_t left;
    if (size > sizeof supply) {
        return random_fill(bytes, size, error);
    }
    if (left < size) {
        TRY(random_fill(supply, sizeof supply, error));
        left = sizeof supply;
    }
    left -= size;
    memcpy(bytes, supply + left, size);
    explicit_bzero(supply + left, size);
    return STATUS_OK;
}

void signing_key_release(struct signing_key *key)
{
    EVP_PKEY_free(key->secret);
    key->secret = NULL;
}

static enum status adopt(EVP_PKEY *adopted, struct signing_key *key, struct error *error)
{
    CLEANUP(cleanup_key) EVP_PKEY *secret = adopted;
    size_t size = PUBLIC_KEY_SIZE;
    if (secret == NULL || EVP_PKEY_get_id(secret) != EVP_PKEY_ED25519 ||
        EVP_PKEY_get_raw_public_key(secret, key->public_key.bytes, &size) != 1) {
        return fail(error, STATUS_MALFORMED, "not an Ed25519 private key in PEM");
    }
    key->secret = TAKE(secret);
    return STATUS_OK;
}

enum status signing_key_generate(struct signing_key *key, struct error *error)
{
    EVP_PKEY *secret = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    if (secret == NULL) {
        return fail(error, STATUS_SYSTEM, "OpenSSL cannot make an Ed25519 key");
    }
    return adopt(secret, key, error);
}

enum status signing_key_from_pem(struct slice pem, const char *passphrase, struct signing_key *key,
                                 struct error *error)
{
    if (pem.length > INT_MAX) {
        return fail(error, STATUS_TOO_LARGE, "too large to be a key");
    }
    CLEANUP(cleanup_bio) BIO *source = BIO_new_mem_buf(pem.data, (int)pem.length);
    if (source == NULL) {
        return fail_memory(error);
    }
    /* Never NULL, or OpenSSL would prompt on the terminal. */
    EVP_PKEY *secret =
        PEM_read_bio_PrivateKey(source, NULL, NULL, (void *)slice_of(passphrase).data);
    if (secret == NULL && memmem(pem.data, pem.length, "ENCRYPTED", strlen("ENCRYPTED")) != NULL) {
        return fail(error, STATUS_FORBIDDEN, "the key is encrypted, and %s",
                    passphrase == NULL ? "key_passphrase is not set" : "its passphrase is another");
    }
    return adopt(secret, key, error);
}

static bool write_key(BIO *sink, const struct signing_key *key, const char *passphrase)
{
    if (passphrase == NULL) {
        return PEM_write_bio_PrivateKey(sink, key->secret, NULL, NULL, 0, NULL, NULL) == 1;
    }
    CLEANUP(cleanup_plain_key) PKCS8_PRIV_KEY_INFO *plain = EVP_PKEY2PKCS8(key->secret);
    CLEANUP(cleanup_sealed_key)
    X509_SIG *sealed = plain == NULL ? NULL
                                     : PKCS8_encrypt(-1, EVP_aes_256_cbc(), passphrase, -1, NULL, 0,
                                                     PASSPHRASE_ROUNDS, plain);
    return sealed != NULL && PEM_write_bio_PKCS8(sink, sealed) == 1;
}

enum status signing_key_to_pem(const struct signing_key *key, const char *passphrase,
                               struct buffer *out, struct error *error)
{
    CLEANUP(cleanup_bio) BIO *sink = BIO_new(BIO_s_secmem());
    if (sink == NULL || !write_key(sink, key, passphrase)) {
        return fail(error, STATUS_SYSTEM, "OpenSSL cannot write the key");
    }
    char *pem = NULL;
    long length = BIO_get_mem_data(sink, &pem);
    buffer_append(out, slice_make(pem, (size_t)length));
    return buffer_check(out, error);
}

enum status signature_make(const struct signing_key *key, struct slice message,
                           struct signature *signature, struct error *error)
{
    CLEANUP(cleanup_context) EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t size = SIGNATURE_SIZE;
    if (context == NULL || EVP_DigestSignInit(context, NULL, NULL, NULL, key->secret) != 1 ||
        EVP_DigestSign(context, signature->bytes, &size, (const unsigned char *)message.data,
                       message.length) != 1) {
        return fail(error, STATUS_SYSTEM, "OpenSSL cannot sign");
    }
    return STATUS_OK;
}

bool signature_holds(const struct public_key *key, struct slice message,
                     const struct signature *signature)
{
    CLEANUP(cleanup_context) EVP_MD_CTX *context = EVP_MD_CTX_new();
    CLEANUP(cleanup_key)
    EVP_PKEY *verifier =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->bytes, PUBLIC_KEY_SIZE);
    return context != NULL && verifier != NULL &&
           EVP_DigestVerifyInit(context, NULL, NULL, NULL, verifier) == 1 &&
           EVP_DigestVerify(context, signature->bytes, SIGNATURE_SIZE,
                            (const unsigned char *)message.data, message.length) == 1;
}
