/* The system's folder of authorities gets a layer with longer copies of its two bundles. */
#include "sandbox/jail/mount/rootfs_trust.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "sandbox/egress/trust/upstream_trust.h"
#include "sandbox/jail/mount/java_keystore.h"
#include "sandbox/jail/mount/rootfs.h"

#define FOLDER "/etc/ssl/certs"
#define BUNDLE "/ca-certificates.crt"
#define KEYSTORE "/java/cacerts"
#define OURS_ALONE "/" AUTHORITY_NAME_HASH ".0" /* the name under which OpenSSL looks for it */

#define WORK NAMESPACE_ROOT "/trust"
#define LAYER WORK "/layer"
#define FILE_LIMIT ((off_t)(64 * MIB))
#define PEM_LINE_BYTES 48

const struct sandbox_pair ROOTFS_TRUST_VARIABLES[] = {
    {"REQUESTS_CA_BUNDLE", SYSTEM_CA_BUNDLE}, /* also pip, conda and the AWS client */
    {"HTTPLIB2_CA_CERTS", SYSTEM_CA_BUNDLE},
    {"NODE_EXTRA_CA_CERTS", FOLDER OURS_ALONE},
    {"DENO_CERT", FOLDER OURS_ALONE},
};

const size_t ROOTFS_TRUST_VARIABLE_COUNT = COUNT_OF(ROOTFS_TRUST_VARIABLES);

/* Where a JDK keeps authorities of its own: since version 9, before that, and under conda. */
static const char *const JDK_KEYSTORES[] = {
    "lib/security/cacerts",
    "jre/lib/security/cacerts",
    "lib/jvm/lib/security/cacerts",
};

struct trust {
    struct slice certificate;
    unsigned jdk_count;
};

static void append_pem(struct buffer *out, struct slice der)
{
    buffer_append_text(out, "-----BEGIN CERTIFICATE-----\n");
    for (size_t at = 0; at < der.length; at += PEM_LINE_BYTES) {
        const size_t left = der.length - at;
        base64_append(out, slice_make(der.data + at, left < PEM_LINE_BYTES ? left : PEM_LINE_BYTES),
                      BASE64_STANDARD);
        buffer_append_byte(out, '\n');
    }
    buffer_append_text(out, "-----END CERTIFICATE-----\n");
}

/* Leaves the copy open at its end. It stays empty unless every user can read the source. */
static enum status copy_file(const char *source, const char *target, int *fd, struct error *error)
{
    *fd = open(target, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (*fd < 0) {
        return fail_errno(error, "cannot copy %s", source);
    }
    AUTO_CLOSE int source_fd = open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat about;
    if (source_fd < 0 || fstat(source_fd, &about) != 0 || (about.st_mode & S_IROTH) == 0) {
        return STATUS_OK;
    }
    if (about.st_size > FILE_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "%s has more than 64 MB", source);
    }
    return sendfile(*fd, source_fd, NULL, (size_t)about.st_size) == about.st_size
               ? STATUS_OK
               : fail_errno(error, "cannot copy %s", source);
}

static enum status write_bundle(const struct trust *trust, struct error *error)
{
    AUTO_BUFFER struct buffer pem = buffer_make(4 * KIB);
    buffer_append_byte(&pem, '\n'); /* the system's last line may lack its own */
    append_pem(&pem, trust->certificate);
    TRY(buffer_check(&pem, error));
    AUTO_CLOSE int fd = -1;
    TRY(copy_file(SYSTEM_CA_BUNDLE, LAYER BUNDLE, &fd, error));
    TRY(file_write_fd(fd, buffer_slice(&pem), error));
    return namespace_write(LAYER OURS_ALONE, slice_from(buffer_slice(&pem), 1), error);
}

/* In place of a keystore in another format, Java gets the bundle, which has ours already. */
static enum status write_keystore(const struct trust *trust, const char *source, const char *target,
                                  struct error *error)
{
    AUTO_CLOSE int fd = -1;
    TRY(copy_file(source, target, &fd, error));
    return java_keystore_is_jks(fd)
               ? java_keystore_add(fd, "assent-sandbox", trust->certificate, error)
               : java_keystore_from_pem(fd, LAYER BUNDLE, error);
}

static enum status cover_folder(const struct trust *trust, struct error *error)
{
    TRY(file_make_folders(LAYER "/java", 0755, error));
    TRY(write_bundle(trust, error));
    if (access(FOLDER KEYSTORE, R_OK) == 0) {
        TRY(write_keystore(trust, FOLDER KEYSTORE, LAYER KEYSTORE, error));
    }
    /* No overlay lies on a folder with a mount in it, as a container's may have. The bundles do. */
    TRY(rootfs_check_no_link(ROOTFS "/etc/ssl", error));
    struct error ignored;
    if (rootfs_check_no_link(ROOTFS FOLDER, &ignored) != STATUS_OK) {
        unlink(ROOTFS FOLDER);
    }
    const struct namespace_overlay overlay = {.folder = FOLDER, .whiteouts = LAYER};
    return namespace_overlay(&overlay, ROOTFS FOLDER, &ignored) == STATUS_OK
               ? STATUS_OK
               : namespace_bind(LAYER, ROOTFS FOLDER, NAMESPACE_READ_ONLY, error);
}

/* The distribution's JDKs have a link to the system's keystore, and are passed over. */
static enum status cover_jdk(struct trust *trust, const char *folder, struct error *error)
{
    for (size_t index = 0; index < COUNT_OF(JDK_KEYSTORES); index++) {
        struct file_path named;
        struct file_path real;
        struct file_path target;
        struct file_path copy;
        struct error ignored;
        TRY(file_path_resolve(&named, folder, JDK_KEYSTORES[index], error));
        if (access(named.text, R_OK) != 0 || realpath(named.text, real.text) == NULL ||
            file_path_within(real.text, FOLDER)) {
            continue;
        }
        TRY(file_path_format(&target, error, ROOTFS "%s", real.text));
        if (rootfs_check_no_link(target.text, &ignored) == STATUS_OK &&
            access(target.text, R_OK) == 0) {
            TRY(file_path_format(&copy, error, WORK "/jdk-%u", trust->jdk_count++));
            TRY(write_keystore(trust, real.text, copy.text, error));
            TRY(namespace_bind(copy.text, target.text, NAMESPACE_READ_ONLY, error));
        }
    }
    return STATUS_OK;
}

static enum status cover_jdks(struct trust *trust, const struct string_list *toolchains,
                              struct error *error)
{
    CLEANUP(globfree) glob_t installed = {0};
    if (glob("/usr/lib/jvm/*", GLOB_NOSORT, NULL, &installed) == GLOB_NOSPACE) {
        return fail_memory(error);
    }
    for (size_t index = 0; index < installed.gl_pathc; index++) {
        char link[1];
        if (readlink(installed.gl_pathv[index], link, sizeof link) < 0) { /* not a second name */
            TRY(cover_jdk(trust, installed.gl_pathv[index], error));
        }
    }
    for (size_t index = 0; index < toolchains->count; index++) {
        TRY(cover_jdk(trust, toolchains->items[index], error));
    }
    return STATUS_OK;
}

enum status rootfs_trust(const struct sandbox_job *job,
                         const struct authority_certificate *certificate, struct error *error)
{
    if (certificate->length == 0) {
        return STATUS_OK;
    }
    if (certificate->length > sizeof certificate->bytes) {
        return fail(error, STATUS_MALFORMED, "the egress proxy garbled its certificate");
    }
    struct trust trust = {.certificate = slice_make(certificate->bytes, certificate->length)};
    enum status status = file_remove_tree(WORK, error); /* of a spare that was given up */
    status = status == STATUS_OK ? cover_folder(&trust, error) : status;
    status = status == STATUS_OK ? cover_jdks(&trust, &job->toolchains, error) : status;
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(error, status, "cannot have the sandbox trust its own authority");
}
