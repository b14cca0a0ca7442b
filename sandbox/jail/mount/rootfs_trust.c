/* The system's folder of authorities gets a layer with longer copies of its two bundles. */
#include "sandbox/jail/mount/rootfs_trust.h"

#include <glob.h>

#include "base/encoding.h"
#include "sandbox/egress/upstream_trust.h"
#include "sandbox/jail/mount/java_keystore.h"
#include "sandbox/jail/mount/rootfs.h"

#define FOLDER "/etc/ssl/certs"
#define BUNDLE "/ca-certificates.crt"
#define KEYSTORE "/java/cacerts"
#define OURS_ALONE "/" AUTHORITY_NAME_HASH ".0" /* the name under which OpenSSL looks for it */

#define WORK NAMESPACE_ROOT "/trust"
#define LAYER WORK "/layer"
#define FILE_LIMIT (64 * MIB)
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
    struct buffer system_bundle;
    unsigned jdk_count;
};

static void trust_release(struct trust *trust)
{
    buffer_release(&trust->system_bundle);
}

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

static enum status write_bundle(struct trust *trust, struct error *error)
{
    struct buffer *bundle = &trust->system_bundle;
    TRY(access(SYSTEM_CA_BUNDLE, R_OK) == 0 ? file_read(SYSTEM_CA_BUNDLE, bundle, error)
                                            : STATUS_OK);
    buffer_append_text(bundle, slice_ends_with(buffer_slice(bundle), "\n") ? "" : "\n");
    const size_t length = bundle->length;
    append_pem(bundle, trust->certificate);
    TRY(buffer_check(bundle, error));
    TRY(namespace_write(LAYER BUNDLE, buffer_slice(bundle), error));
    TRY(namespace_write(LAYER OURS_ALONE, slice_from(buffer_slice(bundle), length), error));
    buffer_truncate(bundle, length);
    return STATUS_OK;
}

/* In place of a keystore in another format, Java gets the system's authorities. */
static enum status write_keystore(const struct trust *trust, const char *source, const char *target,
                                  struct error *error)
{
    AUTO_BUFFER struct buffer keystore = buffer_make(FILE_LIMIT);
    TRY(file_read(source, &keystore, error));
    if (!java_keystore_is_jks(buffer_slice(&keystore))) {
        buffer_reset(&keystore);
        TRY(java_keystore_from_pem(buffer_slice(&trust->system_bundle), &keystore, error));
    }
    TRY(java_keystore_add(&keystore, "assent-sandbox", trust->certificate, error));
    return namespace_write(target, buffer_slice(&keystore), error);
}

static enum status cover_folder(struct trust *trust, struct error *error)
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
    CLEANUP(trust_release)
    struct trust trust = {.certificate = slice_make(certificate->bytes, certificate->length),
                          .system_bundle = buffer_make(FILE_LIMIT)};
    enum status status = file_remove_tree(WORK, error); /* of a spare that was given up */
    status = status == STATUS_OK ? cover_folder(&trust, error) : status;
    status = status == STATUS_OK ? cover_jdks(&trust, &job->toolchains, error) : status;
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(error, status, "cannot have the sandbox trust its own authority");
}
