/* What the proxy reads of a TLS handshake that it does not take part in. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/host.h"

#define TLS_HELLO_LIMIT (32 * KIB) /* with the headers of its records */
#define TLS_RECORD_HEADER_SIZE 5
#define TLS_START_SIZE 7 /* enough to tell TLS from other protocols */

enum tls_record_type {
    TLS_CHANGE_CIPHER = 20,
    TLS_ALERT = 21,
    TLS_HANDSHAKE = 22,
    TLS_DATA = 23,
};

/* With its header, which `bytes` must hold. */
size_t tls_record_size(struct slice bytes);

/* Whether a lenient server could take these first bytes for TLS. False for too few. */
bool tls_could_start(struct slice bytes);

/* Whether they start as clients' hellos really do, which other bytes do once in four billion. */
bool tls_plainly_starts(struct slice bytes);

struct tls_hello {
    size_t size; /* of its records. 0: it has not all come */
    bool has_name;
    struct host name;
    bool rules_out_http1; /* it lists the protocols that it speaks, and HTTP/1 is not among them */
};

/* Reads the ClientHello that starts `bytes`, over however many records it is spread. */
MUST_CHECK enum status tls_hello_read(struct slice bytes, struct tls_hello *hello,
                                      struct error *error);

/* STATUS_FORBIDDEN unless the hello's server name is `host`. */
MUST_CHECK enum status tls_hello_check_name(const struct tls_hello *hello, const struct host *host,
                                            bool may_lack_name, struct error *error);

/* Whether a server's first bytes accept the hello, so that it will read no second one. */
bool tls_server_has_accepted(struct slice bytes);
