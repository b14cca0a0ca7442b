#include "sandbox/egress/trust/upstream_trust.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/list.h"

#define MOST_AUTHORITIES 10000
#define AUTHORITIES_FILE "the gateway's SSL_CERT_FILE or, without that, " SYSTEM_CA_BUNDLE

/* Undecoded, but for their names. */
struct bundle {
    struct bundled {
        X509_NAME *subject;
        unsigned char *der;
        long length;
    } * items;
    size_t count;
};

int upstream_trust_open(const char *path)
{
    return open(path != NULL ? path : SYSTEM_CA_BUNDLE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* Steps into the certificate and its signed part, and over the fields before the subject. */
static X509_NAME *read_subject(const unsigned char *at, long size)
{
    const unsigned char *end = at + size;
    for (int step = 0; step < 6;) {
        long length = 0;
        int tag = 0;
        int class = 0;
        if ((ASN1_get_object(&at, &length, &tag, &class, end - at) & 0x80) != 0) {
            return NULL;
        }
        at += step < 2 ? 0 : length;
        step += class == V_ASN1_UNIVERSAL; /* the version, which is optional, is not */
    }
    return d2i_X509_NAME(NULL, &at, end - at);
}

static void free_bundle(X509_LOOKUP *lookup)
{
    struct bundle *bundle = X509_LOOKUP_get_method_data(lookup);
    for (size_t index = 0; bundle != NULL && index < bundle->count; index++) {
        X509_NAME_free(bundle->items[index].subject);
        OPENSSL_free(bundle->items[index].der);
    }
    free(bundle == NULL ? NULL : bundle->items);
    free(bundle);
}

/* All of that name go into the store, where OpenSSL chooses among them. */
static void decode_named(const struct bundle *bundle, const X509_NAME *name, X509_STORE *store)
{
    for (size_t index = 0; index < bundle->count; index++) {
        const unsigned char *der = bundle->items[index].der;
        if (X509_NAME_cmp(bundle->items[index].subject, name) == 0) {
            X509 *certificate = d2i_X509_AUX(NULL, &der, bundle->items[index].length);
            X509_STORE_add_cert(store, certificate);
            X509_free(certificate);
        }
    }
}

/* Else one thread could find the first of two in the store, while another decodes the second. */
static void decode_namesakes(const struct bundle *bundle, X509_STORE *store)
{
    for (size_t index = 0; index < bundle->count; index++) {
        const X509_NAME *name = bundle->items[index].subject;
        size_t earlier = 0;
        for (size_t other = 0; other < index; other++) {
            earlier += X509_NAME_cmp(bundle->items[other].subject, name) == 0;
        }
        if (earlier == 1) {
            decode_named(bundle, name, store);
        }
    }
}

static int find_by_subject(X509_LOOKUP *lookup, X509_LOOKUP_TYPE type, const X509_NAME *name,
                           X509_OBJECT *found)
{
    X509_STORE *store = X509_LOOKUP_get_store(lookup);
    decode_named(X509_LOOKUP_get_method_data(lookup), name, store);
    if (X509_STORE_lock(store) != 1) {
        return 0;
    }
    X509 *kept = X509_OBJECT_get0_X509(
        X509_OBJECT_retrieve_by_subject(X509_STORE_get0_objects(store), type, name));
    X509_STORE_unlock(store);
    if (kept == NULL || X509_OBJECT_set1_X509(found, kept) != 1) {
        return 0;
    }
    X509_free(kept); /* a lookup lends what it finds, and the store keeps it alive */
    return 1;
}

static X509_LOOKUP_METHOD *lookup_method;

static void make_lookup_method(void)
{
    lookup_method = X509_LOOKUP_meth_new("bundle");
    if (lookup_method != NULL) {
        X509_LOOKUP_meth_set_get_by_subject(lookup_method, find_by_subject);
        X509_LOOKUP_meth_set_free(lookup_method, free_bundle);
    }
}

static bool read_bundle(BIO *file, struct bundle *bundle)
{
    struct bundled next = {0};
    while (bundle->count <= MOST_AUTHORITIES &&
           PEM_bytes_read_bio(&next.der, &next.length, NULL, PEM_STRING_X509_TRUSTED, file, NULL,
                              NULL) == 1) {
        next.subject = read_subject(next.der, next.length);
        struct bundled *place =
            next.subject == NULL ? NULL : LIST_PUSH(bundle->items, bundle->count);
        if (place == NULL) {
            X509_NAME_free(next.subject);
            OPENSSL_free(next.der);
            return false;
        }
        *place = next;
    }
    return bundle->count > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

static bool fill_store(X509_STORE *store, int fd)
{
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
    if (CRYPTO_THREAD_run_once(&once, make_lookup_method) != 1 || lookup_method == NULL) {
        return false;
    }
    X509_LOOKUP *lookup = X509_STORE_add_lookup(store, lookup_method);
    struct bundle *bundle = lookup == NULL ? NULL : calloc(1, sizeof *bundle);
    if (bundle == NULL) {
        return false;
    }
    X509_LOOKUP_set_method_data(lookup, bundle);
    BIO *plain = BIO_new_fd(fd, BIO_NOCLOSE);
    BIO *buffered = BIO_new(BIO_f_buffer());
    bool is_read = plain != NULL && buffered != NULL && lseek(fd, 0, SEEK_SET) == 0 &&
                   read_bundle(BIO_push(buffered, plain), bundle);
    BIO_free(buffered);
    BIO_free(plain);
    decode_namesakes(bundle, store);
    /* As libcurl has it: an intermediate authority in the file is trusted by itself. */
    return is_read && X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN) == 1;
}

enum status upstream_trust_load(int fd, X509_STORE **store, struct error *error)
{
    if (fd < 0) {
        return fail(error, STATUS_SYSTEM, "cannot open " AUTHORITIES_FILE);
    }
    X509_STORE *made = X509_STORE_new();
    bool is_filled = made != NULL && fill_store(made, fd);
    ERR_clear_error();
    if (!is_filled) {
        X509_STORE_free(made);
        return fail(error, STATUS_SYSTEM,
                    "cannot read " AUTHORITIES_FILE ": it takes 1 to %d certificates in PEM",
                    MOST_AUTHORITIES);
    }
    *store = made;
    return STATUS_OK;
}
