/* The file is a head, the entries, and a seal: the SHA-1 of the password and all that. */
#include "sandbox/jail/mount/java_keystore.h"

#include <endian.h>
#include <gnutls/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>

#include "base/file.h"

#define MARK 0xFEEDFEED
#define VERSION 2
#define TRUSTED_CERTIFICATE 2
#define SEAL_SIZE 20
#define ENTRIES_LIMIT (64 * MIB)

/* "changeit" in UTF-16, and the format's own salt. */
static const char SEAL_PREFIX[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";

/* Big-endian, as all its numbers are. */
struct head {
    uint32_t mark;
    uint32_t version;
    uint32_t count;
};

static bool read_head(int fd, struct head *head)
{
    return lseek(fd, 0, SEEK_END) >= (off_t)sizeof *head + SEAL_SIZE &&
           pread(fd, head, sizeof *head, 0) == sizeof *head && be32toh(head->mark) == MARK &&
           be32toh(head->version) == VERSION;
}

bool java_keystore_is_jks(int fd)
{
    struct head head;
    return read_head(fd, &head);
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

static void append_entry(struct buffer *out, const char *alias, struct slice certificate)
{
    append_number(out, TRUSTED_CERTIFICATE, 4);
    append_counted(out, slice_of(alias), 2);
    append_number(out, 0, 8); /* when it was added */
    append_counted(out, slice_of("X.509"), 2);
    append_counted(out, certificate, 4);
}

/* Writes the head, the entries from `offset` on in place of what is there, and the seal. */
static enum status finish(int fd, uint32_t count, off_t offset, const struct buffer *entries,
                          struct error *error)
{
    const struct head head = {htobe32(MARK), htobe32(VERSION), htobe32(count)};
    TRY(buffer_check(entries, error));
    if (ftruncate(fd, offset) != 0 || pwrite(fd, &head, sizeof head, 0) != sizeof head ||
        lseek(fd, offset, SEEK_SET) < 0) {
        return fail_errno(error, "cannot write Java's keystore");
    }
    TRY(file_write_fd(fd, buffer_slice(entries), error));
    gnutls_hash_hd_t hasher = NULL;
    if (lseek(fd, 0, SEEK_SET) < 0 || gnutls_hash_init(&hasher, GNUTLS_DIG_SHA1) < 0) {
        return fail(error, STATUS_SYSTEM, "cannot seal Java's keystore");
    }
    gnutls_hash(hasher, SEAL_PREFIX, sizeof SEAL_PREFIX - 1);
    char chunk[16 * KIB];
    ssize_t length = 0;
    while ((length = read(fd, chunk, sizeof chunk)) > 0) {
        gnutls_hash(hasher, chunk, (size_t)length);
    }
    gnutls_hash_deinit(hasher, chunk);
    return length < 0 ? fail_errno(error, "cannot seal Java's keystore")
                      : file_write_fd(fd, slice_make(chunk, SEAL_SIZE), error);
}

enum status java_keystore_from_pem(int fd, const char *pem_path, struct error *error)
{
    BIO *file = BIO_new_file(pem_path, "re");
    if (file == NULL) {
        return fail_errno(error, "cannot open %s", pem_path);
    }
    AUTO_BUFFER struct buffer entries = buffer_make(ENTRIES_LIMIT);
    uint32_t count = 0;
    unsigned char *der = NULL;
    long length = 0;
    while (PEM_bytes_read_bio(&der, &length, NULL, PEM_STRING_X509, file, NULL, NULL) == 1) {
        char alias[32];
        snprintf(alias, sizeof alias, "system-%u", count++);
        append_entry(&entries, alias, slice_make(der, (size_t)length));
        OPENSSL_free(der);
    }
    BIO_free(file);
    ERR_clear_error();
    return finish(fd, count, sizeof(struct head), &entries, error);
}

enum status java_keystore_add(int fd, const char *alias, struct slice certificate,
                              struct error *error)
{
    struct head head;
    if (!read_head(fd, &head)) {
        return fail(error, STATUS_MALFORMED, "Java's keystore is not in the JKS format");
    }
    AUTO_BUFFER struct buffer entry = buffer_make(ENTRIES_LIMIT);
    append_entry(&entry, alias, certificate);
    return finish(fd, be32toh(head.count) + 1, lseek(fd, -SEAL_SIZE, SEEK_END), &entry, error);
}
