#include "gateway/http/certificate.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"

#define PEM_LIMIT (256 * KIB)
#define LONGEST_CHAIN 16

DEFINE_CLEANUP(cleanup_credentials, struct gnutls_certificate_credentials_st,
               gnutls_certificate_free_credentials)
DEFINE_CLEANUP(cleanup_x509, struct gnutls_x509_crt_int, gnutls_x509_crt_deinit)
DEFINE_CLEANUP(cleanup_x509_key, struct gnutls_x509_privkey_int, gnutls_x509_privkey_deinit)
DEFINE_CLEANUP(cleanup_key, struct gnutls_privkey_st, gnutls_privkey_deinit)

struct pair {
    struct buffer chain;
    struct buffer key;
};

/* The library's callback takes no context, so there is one of these to a process. */
static struct {
    pthread_mutex_t lock; /* guards the rest */
    struct pair pair;
    struct certificate_health health;
} in_force = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct pair pair_make(void)
{
    return (struct pair){buffer_make(PEM_LIMIT), buffer_make(PEM_LIMIT)};
}

static void pair_release(struct pair *pair)
{
    buffer_release(&pair->chain);
    buffer_release(&pair->key);
}

static gnutls_datum_t datum_of(const struct buffer *pem)
{
    return (gnutls_datum_t){(unsigned char *)buffer_text(pem), (unsigned)pem->length};
}

/* The file's group may read a key, as with Debian's ssl-cert. A FIFO must not hang the caller. */
static enum status read_pem(const char *folder, const char *name, mode_t forbidden,
                            struct buffer *pem, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, folder, name, error));
    AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat about;
    if (fd < 0 || fstat(fd, &about) != 0) {
        return fail_errno(error, "cannot read %s", path.text);
    }
    if (!S_ISREG(about.st_mode)) {
        return fail(error, STATUS_INVALID, "%s is not a file", path.text);
    }
    if ((about.st_mode & forbidden) != 0) {
        return fail(error, STATUS_INVALID, "%s is open to every user; run: chmod 640 %s", path.text,
                    path.text);
    }
    enum status status = file_read_fd(fd, pem, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", path.text);
}

static enum status read_pair(const struct certificate_files *files, const char *folder,
                             struct pair *pair, struct error *error)
{
    TRY(read_pem(folder, files->chain, S_IWOTH, &pair->chain, error));
    return read_pem(folder, files->key, S_IROTH | S_IWOTH, &pair->key, error);
}

/* What is handed out is the handshake's own to free, so a reload pulls nothing from under it. */
static int import_pair(const struct pair *pair, gnutls_pcert_st **chain, unsigned *length,
                       gnutls_privkey_t *key)
{
    const gnutls_datum_t chain_pem = datum_of(&pair->chain);
    const gnutls_datum_t key_pem = datum_of(&pair->key);
    CLEANUP(cleanup_key) gnutls_privkey_t imported = NULL;
    int result = gnutls_privkey_init(&imported);
    if (result >= 0) {
        result = gnutls_privkey_import_x509_raw(imported, &key_pem, GNUTLS_X509_FMT_PEM, NULL, 0);
    }
    if (result < 0) {
        return result;
    }
    unsigned count = LONGEST_CHAIN;
    gnutls_pcert_st *list = gnutls_calloc(count, sizeof *list);
    result = list == NULL
                 ? GNUTLS_E_MEMORY_ERROR
                 : gnutls_pcert_list_import_x509_raw(list, &count, &chain_pem, GNUTLS_X509_FMT_PEM,
                                                     GNUTLS_X509_CRT_LIST_IMPORT_FAIL_IF_EXCEED);
    if (result < 0) {
        gnutls_free(list);
        return result;
    }
    *chain = list;
    *length = count;
    *key = TAKE(imported);
    return 0;
}

/* Imports as a handshake will, and has the library compare the key with the certificate. */
static int match_pair(const struct pair *pair, gnutls_x509_crt_t leaf)
{
    gnutls_pcert_st *chain = NULL;
    unsigned length = 0;
    CLEANUP(cleanup_key) gnutls_privkey_t imported = NULL;
    int result = import_pair(pair, &chain, &length, &imported);
    for (unsigned at = 0; at < length; at++) {
        gnutls_pcert_deinit(&chain[at]);
    }
    gnutls_free(chain);

    CLEANUP(cleanup_x509_key) gnutls_x509_privkey_t key = NULL;
    CLEANUP(cleanup_credentials) gnutls_certificate_credentials_t trial = NULL;
    result = result < 0 ? result : gnutls_privkey_export_x509(imported, &key);
    result = result < 0 ? result : gnutls_certificate_allocate_credentials(&trial);
    return result < 0 ? result : gnutls_certificate_set_x509_key(trial, &leaf, 1, key);
}

static enum status check_pair(const struct certificate_files *files, const struct pair *pair,
                              int64_t *expires_ms, struct error *error)
{
    CLEANUP(cleanup_x509) gnutls_x509_crt_t leaf = NULL;
    const gnutls_datum_t chain_pem = datum_of(&pair->chain);
    if (gnutls_x509_crt_init(&leaf) < 0) {
        return fail_memory(error);
    }
    if (gnutls_x509_crt_import(leaf, &chain_pem, GNUTLS_X509_FMT_PEM) < 0) {
        return fail(error, STATUS_INVALID, "%s holds no certificate in PEM", files->chain);
    }
    int result = match_pair(pair, leaf);
    if (result < 0) {
        return fail(error, STATUS_INVALID,
                    "%s and %s are not a chain of up to %d certificates and the first one's "
                    "unencrypted key: %s",
                    files->chain, files->key, LONGEST_CHAIN, gnutls_strerror(result));
    }
    int64_t begins_ms = gnutls_x509_crt_get_activation_time(leaf) * SECOND_MS;
    *expires_ms = gnutls_x509_crt_get_expiration_time(leaf) * SECOND_MS;
    if (clock_wall_ms() < begins_ms || clock_wall_ms() > *expires_ms) {
        return fail(error, STATUS_INVALID, "%s is valid only from %s to %s", files->chain,
                    clock_format(begins_ms).text, clock_format(*expires_ms).text);
    }
    return STATUS_OK;
}

enum status certificate_check(const struct certificate_files *files, const char *folder,
                              int64_t *expires_ms, struct error *error)
{
    CLEANUP(pair_release) struct pair pair = pair_make();
    TRY(read_pair(files, folder, &pair, error));
    return check_pair(files, &pair, expires_ms, error);
}

static void replace(struct pair *pair, int64_t expires_ms)
{
    HOLD_LOCK(&in_force.lock);
    struct pair former = in_force.pair;
    in_force.pair = *pair;
    *pair = former;
    in_force.health = (struct certificate_health){.expires_ms = expires_ms};
}

enum status certificate_load(const struct certificate_files *files, const char *folder,
                             struct error *error)
{
    CLEANUP(pair_release) struct pair pair = pair_make();
    int64_t expires_ms = 0;
    TRY(read_pair(files, folder, &pair, error));
    TRY(check_pair(files, &pair, &expires_ms, error));
    replace(&pair, expires_ms);
    log_info("the certificate is in force, until %s", clock_format(expires_ms).text);
    return STATUS_OK;
}

void certificate_reload(const struct certificate_files *files, const char *folder)
{
    struct error error;
    if (files->chain == NULL || certificate_load(files, folder, &error) == STATUS_OK) {
        return;
    }
    pthread_mutex_lock(&in_force.lock);
    in_force.health.is_refusing = true;
    pthread_mutex_unlock(&in_force.lock);
    log_error("certificate not reloaded, and the old one stays in force: %s", error.message);
}

void certificate_stop(void)
{
    CLEANUP(pair_release) struct pair none = pair_make();
    replace(&none, 0);
}

static bool copy_pair(struct pair *copy)
{
    HOLD_LOCK(&in_force.lock);
    buffer_append(&copy->chain, buffer_slice(&in_force.pair.chain));
    buffer_append(&copy->key, buffer_slice(&in_force.pair.key));
    return copy->chain.fault == STATUS_OK && copy->key.fault == STATUS_OK;
}

int certificate_retrieve(gnutls_session_t session, const struct gnutls_cert_retr_st *wanted,
                         gnutls_pcert_st **chain, unsigned *length, gnutls_ocsp_data_st **staples,
                         unsigned *staple_count, gnutls_privkey_t *key, unsigned *flags)
{
    (void)session, (void)wanted;
    *staples = NULL;
    *staple_count = 0;
    *flags = GNUTLS_CERT_RETR_DEINIT_ALL;
    CLEANUP(pair_release) struct pair pair = pair_make();
    return copy_pair(&pair) && import_pair(&pair, chain, length, key) == 0 ? 0 : -1;
}

struct certificate_health certificate_health(void)
{
    HOLD_LOCK(&in_force.lock);
    return in_force.health;
}
