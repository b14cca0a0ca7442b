/* SHA-256, HMAC, randomness and Ed25519, on OpenSSL. Everything here is safe on any thread. */
#pragma once

#include <openssl/sha.h>
#include <openssl/types.h>

#include "base/buffer.h"

#define HASH_SIZE 32

struct hash {
    unsigned char bytes[HASH_SIZE];
};

/* "sha256:" and 64 lowercase hex digits: how hashes are written in the API and the log. */
struct hash_text {
    char text[sizeof "sha256:" + 2 * HASH_SIZE];
};

struct hasher {
    SHA256_CTX state;
};

void hasher_start(struct hasher *hasher);
void hasher_add(struct hasher *hasher, struct slice bytes);
struct hash hasher_finish(struct hasher *hasher);

struct hash hash_of(struct slice bytes);

/* In constant time. */
bool hash_equal(const struct hash *left, const struct hash *right);

static inline struct slice hash_slice(const struct hash *hash)
{
    return slice_make(hash->bytes, HASH_SIZE);
}

struct hash_text hash_format(const struct hash *hash);
MUST_CHECK bool hash_parse(struct slice text, struct hash *hash);

/* HMAC-SHA256. Fails if the message's buffer has failed. */
MUST_CHECK enum status hmac_of(struct slice key, const struct buffer *message, struct hash *code,
                               struct error *error);

MUST_CHECK enum status random_fill(void *bytes, size_t size, struct error *error);

/* The same from a supply of this thread's, for ids and salts. Not in a process that has forked. */
MUST_CHECK enum status random_draw(void *bytes, size_t size, struct error *error);

#define PUBLIC_KEY_SIZE 32
#define SIGNATURE_SIZE 64

struct public_key {
    unsigned char bytes[PUBLIC_KEY_SIZE];
};

struct signature {
    unsigned char bytes[SIGNATURE_SIZE];
};

struct signing_key {
    EVP_PKEY *secret;
    struct public_key public_key;
};

void signing_key_release(struct signing_key *key);
#define AUTO_SIGNING_KEY CLEANUP(signing_key_release)

MUST_CHECK enum status signing_key_generate(struct signing_key *key, struct error *error);

/* PKCS #8 in PEM, as `openssl genpkey -algorithm ed25519` writes it. `passphrase` may be NULL. */
MUST_CHECK enum status signing_key_from_pem(struct slice pem, const char *passphrase,
                                            struct signing_key *key, struct error *error);
MUST_CHECK enum status signing_key_to_pem(const struct signing_key *key, const char *passphrase,
                                          struct buffer *out, struct error *error);

MUST_CHECK enum status signature_make(const struct signing_key *key, struct slice message,
                                      struct signature *signature, struct error *error);
MUST_CHECK bool signature_holds(const struct public_key *key, struct slice message,
                                const struct signature *signature);
