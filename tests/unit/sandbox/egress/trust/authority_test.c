/* What GnuTLS issues is verified by OpenSSL, through the store that the proxy has for servers. */
#include "tests/unit/test.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>

#include "base/file.h"
#include "sandbox/egress/trust/authority.h"
#include "sandbox/egress/trust/upstream_trust.h"

DEFINE_CLEANUP(cleanup_store, X509_STORE, X509_STORE_free)
DEFINE_CLEANUP(cleanup_x509, X509, X509_free)

static struct authority *new_authority(void)
{
    struct error error;
    struct authority *authority = NULL;
    assert_ok(authority_new(&authority, &error));
    return authority;
}

static X509 *decode(const unsigned char *der, size_t length)
{
    X509 *certificate = d2i_X509(NULL, &der, (long)length);
    require(certificate != NULL);
    return certificate;
}

static void write_text(int fd, const char *text)
{
    struct error error;
    assert_ok(file_write_fd(fd, slice_of(text), &error));
}

static void write_pem(int fd, const struct authority *authority)
{
    const struct authority_certificate *own = authority_certificate(authority);
    BIO *file = BIO_new_fd(fd, BIO_NOCLOSE);
    assert_true(PEM_write_bio(file, PEM_STRING_X509, "", own->bytes, (long)own->length) > 0);
    BIO_free(file);
}

static X509_STORE *load(int fd)
{
    struct error error;
    X509_STORE *store = NULL;
    assert_ok(upstream_trust_load(fd, &store, &error));
    return store;
}

/* Whether a strict client that asks for `wanted` takes the leaf for `name`. */
static bool verifies(X509_STORE *store, struct authority *authority, const char *name,
                     const char *wanted)
{
    struct error error;
    struct host host;
    AUTO_LEAF struct authority_leaf leaf = {0};
    assert_ok(host_parse(slice_of(name), &host, &error));
    assert_ok(authority_issue(authority, &host, &leaf, &error));
    CLEANUP(cleanup_x509)
    X509 *certificate = decode(leaf.certificate.cert.data, leaf.certificate.cert.size);
    X509_STORE_CTX *context = X509_STORE_CTX_new();
    require(context != NULL && X509_STORE_CTX_init(context, store, certificate, NULL) == 1);
    X509_VERIFY_PARAM *asked = X509_STORE_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_flags(asked, X509_V_FLAG_X509_STRICT);
    X509_VERIFY_PARAM_set_purpose(asked, X509_PURPOSE_SSL_SERVER);
    X509_VERIFY_PARAM_set_hostflags(asked, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    require(X509_VERIFY_PARAM_set1_ip_asc(asked, wanted) == 1 ||
            X509_VERIFY_PARAM_set1_host(asked, wanted, 0) == 1);
    const bool holds = X509_verify_cert(context) == 1;
    X509_STORE_CTX_free(context);
    return holds;
}

TEST(a_leaf_holds_for_its_own_host_under_its_own_authority)
{
    static const char *const HOSTS[] = {
        "api.example.org", "10.0.0.7", "2001:db8::7", "under_score.example.org",
        "a-name-that-is-longer-than-the-sixty-four-bytes.that-a-common-name-may-have.example.org"};
    AUTO_AUTHORITY struct authority *ours = new_authority();
    AUTO_AUTHORITY struct authority *another = new_authority();
    AUTO_CLOSE int fd = memfd_create("bundle", MFD_CLOEXEC);
    write_pem(fd, ours);
    CLEANUP(cleanup_store) X509_STORE *store = load(fd);
    for (size_t index = 0; index < COUNT_OF(HOSTS); index++) {
        assert_true(verifies(store, ours, HOSTS[index], HOSTS[index]));
        assert_false(verifies(store, ours, HOSTS[index], HOSTS[(index + 1) % COUNT_OF(HOSTS)]));
        assert_false(verifies(store, another, HOSTS[index], HOSTS[index]));
    }
    assert_true(verifies(store, ours, "10.0.0.7", "localhost"));
    assert_false(verifies(store, ours, "api.example.org", "localhost"));
}

TEST(the_hash_of_the_name_is_the_one_that_openssl_looks_for)
{
    AUTO_AUTHORITY struct authority *authority = new_authority();
    const struct authority_certificate *own = authority_certificate(authority);
    CLEANUP(cleanup_x509) X509 *certificate = decode(own->bytes, own->length);
    assert_int_equal(X509_subject_name_hash(certificate), strtoul(AUTHORITY_NAME_HASH, NULL, 16));
}

TEST(a_bundle_may_have_comments_keys_and_namesakes_and_is_decoded_as_needed)
{
    struct error error;
    AUTO_AUTHORITY struct authority *older = new_authority();
    AUTO_AUTHORITY struct authority *newer = new_authority();
    AUTO_BUFFER struct buffer system = buffer_make(16 * MIB);
    assert_ok(file_read(SYSTEM_CA_BUNDLE, &system, &error));
    AUTO_CLOSE int fd = memfd_create("bundle", MFD_CLOEXEC);
    write_text(fd, "\xEF\xBB\xBF");
    write_pem(fd, older);
    write_text(fd, "\r\n# The system's\r\n");
    write_text(fd, buffer_text(&system));
    write_text(fd, "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n");
    write_pem(fd, newer);
    CLEANUP(cleanup_store) X509_STORE *store = load(fd);
    assert_true(verifies(store, newer, "example.org", "example.org"));
    assert_true(verifies(store, older, "example.org", "example.org"));
    assert_true(sk_X509_OBJECT_num(X509_STORE_get0_objects(store)) < 20);
}

TEST(a_bundle_that_is_missing_empty_or_damaged_is_an_error)
{
    static const char *const ENDINGS[] = {
        "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n",
        "-----BEGIN CERTIFICATE-----\nMIIB\n"};
    struct error error;
    X509_STORE *store = NULL;
    AUTO_AUTHORITY struct authority *authority = new_authority();
    assert_fails(upstream_trust_load(upstream_trust_open("/no/such/file"), &store, &error),
                 STATUS_SYSTEM, "cannot open the gateway's SSL_CERT_FILE");
    for (size_t index = 0; index < COUNT_OF(ENDINGS); index++) {
        AUTO_CLOSE int fd = memfd_create("bundle", MFD_CLOEXEC);
        assert_fails(upstream_trust_load(fd, &store, &error), STATUS_SYSTEM, "SSL_CERT_FILE");
        write_pem(fd, authority);
        write_text(fd, ENDINGS[index]);
        assert_fails(upstream_trust_load(fd, &store, &error), STATUS_SYSTEM, "SSL_CERT_FILE");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leaf_holds_for_its_own_host_under_its_own_authority),
        cmocka_unit_test(the_hash_of_the_name_is_the_one_that_openssl_looks_for),
        cmocka_unit_test(a_bundle_may_have_comments_keys_and_namesakes_and_is_decoded_as_needed),
        cmocka_unit_test(a_bundle_that_is_missing_empty_or_damaged_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
