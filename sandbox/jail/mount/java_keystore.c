/* The file is a mark, a version, a count, the entries, and a SHA-1 of the password and all that. */
#include "sandbox/jail/mount/java_keystore.h"

#include <endian.h>
#include <gnutls/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>

#define SEAL_SIZE 20
#define TRUSTED_CERTIFICATE 2

static const char MARK_AND_VERSION[8] = "\xFE\xED\xFE\xED\0\0\0\2";
#define HEAD_SIZE (sizeof MARK_AND_VERSION + sizeof(uint32_t))

/* "changeit" in UTF-16, and the format's own salt. */
static const char SEAL_PREFIX[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";

bool java_keystore_is_jks(struct slice file)
{
    return file.length >= HEAD_SIZE + SEAL_SIZE &&
           memcmp(file.data, MARK_AND_VERSION, sizeof MARK_AND_VERSION) == 0;
}

static void append_number(struct buffer *out, uint64_t number, size_t size)
{
    const uint64_t big_endian = htobe64(number);
    buffer_append(out, slice_from(slice_make(&big_endian, sizeof big_endian), 8 - size));
}

static void append_counted(struct buffer *out, struct slice bytes, size_t count_size)
{
    append_number(out, bytes.length, count_size);
    buffer_append(out, bytes);
}

/* For a keystore that has its head, and no seal. */
static void append_entry(struct buffer *keystore, const char *alias, struct slice certificate)
{
    append_number(keystore, TRUSTED_CERTIFICATE, 4);
    append_counted(keystore, slice_of(alias), 2);
    append_number(keystore, 0, 8); /* when it was added */
    append_counted(keystore, slice_of("X.509"), 2);
    append_counted(keystore, certificate, 4);
    if (keystore->fault == STATUS_OK) {
        uint32_t count = 0;
        memcpy(&count, keystore->data + sizeof MARK_AND_VERSION, sizeof count);
        count = htobe32(be32toh(count) + 1);
        memcpy(keystore->data + sizeof MARK_AND_VERSION, &count, sizeof count);
    }
}

static enum status seal(struct buffer *keystore, struct error *error)
{
    char *digest = buffer_extend(keystore, SEAL_SIZE);
    TRY(buffer_check(keystore, error));
    gnutls_hash_hd_t hasher = NULL;
    if (gnutls_hash_init(&hasher, GNUTLS_DIG_SHA1) < 0) {
        return fail(error, STATUS_SYSTEM, "cannot seal Java's keystore");
    }
    gnutls_hash(hasher, SEAL_PREFIX, sizeof SEAL_PREFIX - 1);
    gnutls_hash(hasher, keystore->data, keystore->length - SEAL_SIZE);
    gnutls_hash_deinit(hasher, digest);
    return STATUS_OK;
}

enum status java_keystore_from_pem(struct slice pem, struct buffer *keystore, struct error *error)
{
    buffer_append(keystore, slice_make(MARK_AND_VERSION, sizeof MARK_AND_VERSION));
    append_number(keystore, 0, 4);
    BIO *file = BIO_new_mem_buf(pem.length == 0 ? "" : pem.data, (int)pem.length);
    if (file == NULL) {
        return fail_memory(error);
    }
    unsigned char *der = NULL;
    long length = 0;
    for (int number = 0;
         PEM_bytes_read_bio(&der, &length, NULL, PEM_STRING_X509, file, NULL, NULL) == 1;
         number++) {
        char alias[32];
        snprintf(alias, sizeof alias, "system-%d", number);
        append_entry(keystore, alias, slice_make(der, (size_t)length));
        OPENSSL_free(der);
    }
    BIO_free(file);
    ERR_clear_error();
    return seal(keystore, error);
}

enum status java_keystore_add(struct buffer *keystore, const char *alias, struct slice certificate,
                              struct error *error)
{
    if (!java_keystore_is_jks(buffer_slice(keystore))) {
        return fail(error, STATUS_MALFORMED, "Java's keystore is not in the JKS format");
    }
    buffer_truncate(keystore, keystore->length - SEAL_SIZE);
    append_entry(keystore, alias, certificate);
    return seal(keystore, error);
}
