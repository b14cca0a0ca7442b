#include "sandbox/egress/parse/tls_hello.h"

#define CLIENT_HELLO 1
#define SERVER_HELLO 2
#define MESSAGE_HEADER_SIZE 4
#define VERSION_SIZE 2
#define RANDOM_SIZE 32
#define LONGEST_RECORD (TLS_RECORD_HEADER_SIZE + 18 * KIB)
#define EXTENSION_SERVER_NAME 0
#define EXTENSION_PROTOCOLS 16

/* A ServerHello with this in place of its random bytes asks for another ClientHello. */
static const unsigned char RETRY_REQUEST[RANDOM_SIZE] = {
    0xCF, 0x21, 0xAD, 0x74, 0xE5, 0x9A, 0x61, 0x11, 0xBE, 0x1D, 0x8C, 0x02, 0x1E, 0x65, 0xB8, 0x91,
    0xC2, 0xA2, 0x11, 0x16, 0x7A, 0xBB, 0x8C, 0x5E, 0x07, 0x9E, 0x09, 0xE2, 0xC8, 0xA8, 0x33, 0x9C,
};

/* Most significant byte first. */
static size_t number_at(struct slice bytes, size_t offset, size_t width)
{
    const struct slice digits = slice_upto(slice_from(bytes, offset), width);
    size_t number = 0;
    for (size_t at = 0; at < digits.length; at++) {
        number = number << 8 | (unsigned char)digits.data[at];
    }
    return number;
}

static size_t byte_at(struct slice bytes, size_t offset)
{
    return number_at(bytes, offset, 1);
}

size_t tls_record_size(struct slice bytes)
{
    return TLS_RECORD_HEADER_SIZE + number_at(bytes, 3, 2);
}

bool tls_plainly_starts(struct slice bytes)
{
    return bytes.length >= TLS_START_SIZE && byte_at(bytes, 0) == TLS_HANDSHAKE &&
           byte_at(bytes, 1) == 3 && byte_at(bytes, 2) <= 4 &&
           tls_record_size(bytes) > TLS_RECORD_HEADER_SIZE &&
           tls_record_size(bytes) <= LONGEST_RECORD && byte_at(bytes, 5) == CLIENT_HELLO;
}

/*
 * Servers differ in the versions that they take in a record's header, and some pass over warnings
 * and empty records. But MongoDB and MySQL start with a length, whose first byte can be any type.
 */
bool tls_could_start(struct slice bytes)
{
    if (bytes.length < TLS_START_SIZE) {
        return false;
    }
    const size_t type = byte_at(bytes, 0);
    const size_t version = number_at(bytes, 1, 2);
    const size_t length = number_at(bytes, 3, 2);
    const size_t first = byte_at(bytes, 5);
    if (type >= 0x80) { /* SSL 2's form of a hello, which has no room for a name */
        return byte_at(bytes, 2) == CLIENT_HELLO && length >= 0x0300 && length <= 0x0304 &&
               first == 0;
    }
    if (type < TLS_CHANGE_CIPHER || type > TLS_DATA || version >= 0x1000) {
        return false;
    }
    const bool is_hello = first == CLIENT_HELLO && (length == 1 || byte_at(bytes, 6) <= 2);
    return (version >= 0x0301 && version <= 0x0304) ||
           (type == TLS_HANDSHAKE && (length == 0 ? first == TLS_HANDSHAKE : is_hello)) ||
           (type == TLS_ALERT && length == 2 && first == 1);
}

static bool take(struct slice *rest, size_t size, struct slice *taken)
{
    *taken = slice_upto(*rest, size);
    *rest = slice_from(*rest, size);
    return taken->length == size;
}

/* A length of `width` bytes, and then as many bytes. */
static bool take_vector(struct slice *rest, size_t width, struct slice *taken)
{
    return take(rest, width, taken) && take(rest, number_at(*taken, 0, width), taken);
}

/* Servers differ on which of two names counts, so there must be one. */
static bool read_name(struct slice extension, struct tls_hello *hello)
{
    struct error ignored;
    struct slice list;
    struct slice kind;
    struct slice name;
    const bool is_first = !hello->has_name;
    hello->has_name = true;
    return is_first && take_vector(&extension, 2, &list) && extension.length == 0 &&
           take(&list, 1, &kind) && kind.data[0] == 0 && take_vector(&list, 2, &name) &&
           list.length == 0 && host_parse(name, &hello->name, &ignored) == STATUS_OK;
}

static bool read_protocols(struct slice extension, struct tls_hello *hello)
{
    struct slice list;
    bool is_sound = take_vector(&extension, 2, &list);
    hello->rules_out_http1 = true;
    while (is_sound && list.length > 0) {
        struct slice protocol;
        is_sound = take_vector(&list, 1, &protocol);
        if (slice_is(protocol, "http/1.1") || slice_is(protocol, "http/1.0")) {
            hello->rules_out_http1 = false;
        }
    }
    return is_sound;
}

static bool read_body(struct slice rest, struct tls_hello *hello)
{
    struct slice skipped;
    struct slice extensions = slice_of("");
    bool is_sound = take(&rest, VERSION_SIZE + RANDOM_SIZE, &skipped) &&
                    take_vector(&rest, 1, &skipped) && /* the session */
                    take_vector(&rest, 2, &skipped) && /* ciphers */
                    take_vector(&rest, 1, &skipped) && /* compression */
                    (rest.length == 0 || take_vector(&rest, 2, &extensions)) && rest.length == 0;
    while (is_sound && extensions.length > 0) {
        struct slice type;
        struct slice extension;
        is_sound = take(&extensions, 2, &type) && take_vector(&extensions, 2, &extension);
        if (is_sound && number_at(type, 0, 2) == EXTENSION_SERVER_NAME) {
            is_sound = read_name(extension, hello);
        } else if (is_sound && number_at(type, 0, 2) == EXTENSION_PROTOCOLS) {
            is_sound = read_protocols(extension, hello);
        }
    }
    return is_sound;
}

static enum status fail_malformed(struct error *error)
{
    return fail(error, STATUS_MALFORMED, "the TLS ClientHello is malformed");
}

enum status tls_hello_read(struct slice bytes, struct tls_hello *hello, struct error *error)
{
    *hello = (struct tls_hello){0};
    bytes = slice_upto(bytes, TLS_HELLO_LIMIT);
    AUTO_BUFFER struct buffer joined = buffer_make(TLS_HELLO_LIMIT);
    for (struct slice rest = bytes, record; rest.length >= TLS_RECORD_HEADER_SIZE;) {
        if (byte_at(rest, 0) != TLS_HANDSHAKE || tls_record_size(rest) == TLS_RECORD_HEADER_SIZE) {
            return fail_malformed(error);
        }
        if (!take(&rest, tls_record_size(rest), &record)) {
            break;
        }
        buffer_append(&joined, slice_from(record, TLS_RECORD_HEADER_SIZE));
        TRY(buffer_check(&joined, error));
        const struct slice message = buffer_slice(&joined);
        const size_t size = MESSAGE_HEADER_SIZE + number_at(message, 1, 3);
        if (byte_at(message, 0) != CLIENT_HELLO || message.length > size) {
            return fail_malformed(error);
        }
        if (message.length == size) {
            hello->size = bytes.length - rest.length;
            return read_body(slice_from(message, MESSAGE_HEADER_SIZE), hello)
                       ? STATUS_OK
                       : fail_malformed(error);
        }
    }
    return bytes.length < TLS_HELLO_LIMIT
               ? STATUS_OK
               : fail(error, STATUS_TOO_LARGE, "the TLS ClientHello is over %zu bytes",
                      TLS_HELLO_LIMIT);
}

enum status tls_hello_check_name(const struct tls_hello *hello, const struct host *host,
                                 bool may_lack_name, struct error *error)
{
    if (hello->has_name) {
        return host_goes_by(host, &hello->name)
                   ? STATUS_OK
                   : fail(error, STATUS_FORBIDDEN,
                          "the TLS server name is %s, which is another host", hello->name.name);
    }
    /* TLS has no way to name an address, and Java sends no name that lacks a dot. */
    return may_lack_name || host->is_address || strchr(host->name, '.') == NULL
               ? STATUS_OK
               : fail(error, STATUS_FORBIDDEN, "the TLS server name (SNI) is missing: send %s",
                      host->name);
}

bool tls_server_has_accepted(struct slice bytes)
{
    /* Some first warn that they do not know the name. */
    if (byte_at(bytes, 0) == TLS_ALERT) {
        bytes = slice_from(bytes, tls_record_size(bytes));
    }
    const size_t random_at = TLS_RECORD_HEADER_SIZE + MESSAGE_HEADER_SIZE + VERSION_SIZE;
    return bytes.length >= random_at + RANDOM_SIZE && byte_at(bytes, 0) == TLS_HANDSHAKE &&
           tls_record_size(bytes) >= random_at + RANDOM_SIZE && byte_at(bytes, 5) == SERVER_HELLO &&
           memcmp(bytes.data + random_at, RETRY_REQUEST, RANDOM_SIZE) != 0;
}
