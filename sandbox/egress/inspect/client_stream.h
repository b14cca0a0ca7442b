/* The client's side of an inspected connection: bytes in and out, through TLS or plain. */
#pragma once

#include "base/buffer.h"
#include "sandbox/egress/inspect/inspect.h"
#include "sandbox/egress/trust/authority.h"

#define CLIENT_STREAM_INPUT_LIMIT (96 * KIB) /* that has come and is not yet consumed */

#define CLIENT_STREAM_TRUST_ADVICE                                                               \
    "Requests to this host are inspected, so a client must trust the system's authorities, and " \
    "cannot pin a certificate"

/* Begin with zeros. It must stay in place. */
struct client_stream {
    const struct inspected_connection *connection;
    int stop_fd;        /* while it is not -1, a wait fails once this can be read */
    struct slice input; /* the reader moves its start on as it consumes */
    bool has_timed_out;
    bool is_broken; /* nothing more can be written, and the end must not look like a clean one */

    /* Private. */
    char *storage;
    gnutls_session_t session;
    gnutls_certificate_credentials_t credentials;
    struct authority_leaf leaf;
    bool has_shown_certificate;
    struct error wrong_name;
};

/* Says goodbye in TLS. The socket stays open. */
void client_stream_release(struct client_stream *stream);
#define AUTO_CLIENT_STREAM CLEANUP(client_stream_release)

/* Shakes hands, if the connection is one of TLS. STATUS_NOT_FOUND if the client just leaves. */
MUST_CHECK enum status client_stream_open(struct client_stream *stream,
                                          const struct inspected_connection *connection,
                                          struct authority *authority, int64_t deadline_ms,
                                          struct error *error);

/* Makes `input` longer, and may move it. Deadlines are on the steady clock. */
MUST_CHECK enum status client_stream_read_more(struct client_stream *stream, int64_t deadline_ms,
                                               struct error *error);

/* A failure leaves it broken. */
enum status client_stream_write(struct client_stream *stream, struct slice bytes,
                                struct error *error);
