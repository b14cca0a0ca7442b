#include "sandbox/egress/trust/authority.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <pthread.h>
#include <time.h>

#define DAY_S ((time_t)24 * 60 * 60)

/* The authority must outlast any draft. Browsers refuse a leaf that lasts much over a year. */
#define AUTHORITY_DAYS 3650
#define LEAF_DAYS 90

#define LONGEST_COMMON_NAME 64
#define KEY_ID_SIZE 20

struct authority {
    gnutls_privkey_t key;
    gnutls_x509_crt_t issuer;
    unsigned char key_id[KEY_ID_SIZE];
    struct authority_certificate certificate;

    pthread_mutex_t lock;      /* for issuing */
    gnutls_privkey_t leaf_key; /* of every leaf; made for the first */
};

static void release_certificate(gnutls_x509_crt_t *certificate)
{
    gnutls_x509_crt_deinit(*certificate);
}

static void release_public_key(gnutls_pubkey_t *key)
{
    gnutls_pubkey_deinit(*key);
}

/* P-256 is the quickest kind that every client takes. */
static bool make_key(gnutls_privkey_t *key)
{
    const unsigned curve = GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1);
    gnutls_privkey_t made = NULL;
    if (gnutls_privkey_init(&made) < 0 ||
        gnutls_privkey_generate(made, GNUTLS_PK_ECDSA, curve, 0) < 0) {
        gnutls_privkey_deinit(made);
        return false;
    }
    *key = made;
    return true;
}

/* The caller frees the certificate, also after a failure. */
static bool begin_certificate(gnutls_x509_crt_t *certificate, gnutls_privkey_t key,
                              const char *name, time_t days)
{
    unsigned char serial[16];
    if (gnutls_rnd(GNUTLS_RND_NONCE, serial, sizeof serial) < 0) {
        return false;
    }
    serial[0] = (serial[0] & 0x3F) | 0x40; /* positive, with no leading zero */
    const time_t now = time(NULL);
    CLEANUP(release_public_key) gnutls_pubkey_t public_key = NULL;
    return gnutls_pubkey_init(&public_key) >= 0 &&
           gnutls_pubkey_import_privkey(public_key, key, 0, 0) >= 0 &&
           gnutls_x509_crt_init(certificate) >= 0 &&
           gnutls_x509_crt_set_version(*certificate, 3) >= 0 &&
           gnutls_x509_crt_set_serial(*certificate, serial, sizeof serial) >= 0 &&
           gnutls_x509_crt_set_activation_time(*certificate, now - DAY_S) >= 0 &&
           gnutls_x509_crt_set_expiration_time(*certificate, now + days * DAY_S) >= 0 &&
           gnutls_x509_crt_set_pubkey(*certificate, public_key) >= 0 &&
           gnutls_x509_crt_set_dn_by_oid(*certificate, GNUTLS_OID_X520_COMMON_NAME, 0, name,
                                         (unsigned)strlen(name)) >= 0;
}

static bool sign(const struct authority *authority, gnutls_x509_crt_t certificate)
{
    return gnutls_x509_crt_privkey_sign(certificate, authority->issuer, authority->key,
                                        GNUTLS_DIG_SHA256, 0) >= 0;
}

/* Strict verifiers, as Python's is from 3.13 on, want the key usage and the key's identifier. */
static bool make_issuer(struct authority *authority)
{
    struct authority_certificate *out = &authority->certificate;
    out->length = sizeof out->bytes;
    return make_key(&authority->key) &&
           begin_certificate(&authority->issuer, authority->key, AUTHORITY_NAME, AUTHORITY_DAYS) &&
           gnutls_rnd(GNUTLS_RND_NONCE, authority->key_id, KEY_ID_SIZE) >= 0 &&
           gnutls_x509_crt_set_basic_constraints(authority->issuer, 1, 0) >= 0 &&
           gnutls_x509_crt_set_key_usage(authority->issuer, GNUTLS_KEY_KEY_CERT_SIGN) >= 0 &&
           gnutls_x509_crt_set_subject_key_id(authority->issuer, authority->key_id, KEY_ID_SIZE) >=
               0 &&
           sign(authority, authority->issuer) &&
           gnutls_x509_crt_export(authority->issuer, GNUTLS_X509_FMT_DER, out->bytes,
                                  &out->length) >= 0;
}

enum status authority_new(struct authority **authority, struct error *error)
{
    AUTO_AUTHORITY struct authority *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!make_issuer(made)) {
        return fail(error, STATUS_SYSTEM, "cannot make the sandbox's certificate authority");
    }
    *authority = TAKE(made);
    return STATUS_OK;
}

void authority_free(struct authority *authority)
{
    if (authority == NULL) {
        return;
    }
    gnutls_x509_crt_deinit(authority->issuer);
    gnutls_privkey_deinit(authority->key);
    gnutls_privkey_deinit(authority->leaf_key);
    free(authority);
}

const struct authority_certificate *authority_certificate(const struct authority *authority)
{
    return &authority->certificate;
}

static bool add_name(gnutls_x509_crt_t certificate, gnutls_x509_subject_alt_name_t kind,
                     struct slice name)
{
    return gnutls_x509_crt_set_subject_alt_name(certificate, kind, name.data, (unsigned)name.length,
                                                GNUTLS_FSAN_APPEND) >= 0;
}

/* Through a proxy, npm looks for "localhost" in the certificate of any address. */
static bool name_host(gnutls_x509_crt_t certificate, const struct host *host)
{
    if (!host->is_address) {
        return add_name(certificate, GNUTLS_SAN_DNSNAME, slice_of(host->name));
    }
    const struct slice bytes = slice_make(host->address.bytes, sizeof host->address.bytes);
    const size_t skipped = strchr(host->name, ':') == NULL ? 12 : 0; /* to the IPv4 part */
    return add_name(certificate, GNUTLS_SAN_IPADDRESS, slice_from(bytes, skipped)) &&
           add_name(certificate, GNUTLS_SAN_DNSNAME, slice_of("localhost"));
}

static bool make_leaf(struct authority *authority, const struct host *host, gnutls_pcert_st *leaf)
{
    const char *name = strlen(host->name) <= LONGEST_COMMON_NAME ? host->name : "a long name";
    CLEANUP(release_certificate) gnutls_x509_crt_t certificate = NULL;
    return (authority->leaf_key != NULL || make_key(&authority->leaf_key)) &&
           begin_certificate(&certificate, authority->leaf_key, name, LEAF_DAYS) &&
           name_host(certificate, host) &&
           gnutls_x509_crt_set_basic_constraints(certificate, 0, -1) >= 0 &&
           gnutls_x509_crt_set_key_usage(certificate, GNUTLS_KEY_DIGITAL_SIGNATURE) >= 0 &&
           gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, 0) >= 0 &&
           gnutls_x509_crt_set_authority_key_id(certificate, authority->key_id, KEY_ID_SIZE) >= 0 &&
           sign(authority, certificate) && gnutls_pcert_import_x509(leaf, certificate, 0) >= 0;
}

enum status authority_issue(struct authority *authority, const struct host *host,
                            struct authority_leaf *leaf, struct error *error)
{
    *leaf = (struct authority_leaf){0};
    pthread_mutex_lock(&authority->lock);
    if (make_leaf(authority, host, &leaf->certificate)) {
        leaf->key = authority->leaf_key;
    }
    pthread_mutex_unlock(&authority->lock);
    return leaf->key != NULL
               ? STATUS_OK
               : fail(error, STATUS_SYSTEM, "cannot make a certificate for %s", host->name);
}

void authority_leaf_release(struct authority_leaf *leaf)
{
    if (leaf->key != NULL) {
        gnutls_pcert_deinit(&leaf->certificate);
    }
    *leaf = (struct authority_leaf){0};
}
