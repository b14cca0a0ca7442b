#include "sandbox/egress/inspect/client_stream.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "base/clock.h"

#define WRITE_PATIENCE_MS (10 * MINUTE_MS)
#define FULL_RECORD_SIZE (16 * KIB)

void client_stream_release(struct client_stream *stream)
{
    if (stream->session != NULL) {
        if (!stream->is_broken) {
            gnutls_bye(stream->session, GNUTLS_SHUT_WR);
        }
        gnutls_deinit(stream->session);
    }
    if (stream->credentials != NULL) {
        gnutls_certificate_free_credentials(stream->credentials);
    }
    authority_leaf_release(&stream->leaf);
    free(stream->storage);
}

/* TLS may need to write in order to read, and the reverse. */
static enum status await(struct client_stream *stream, short events, int64_t deadline_ms,
                         struct error *error)
{
    if (stream->session != NULL) {
        events = gnutls_record_get_direction(stream->session) == 0 ? POLLIN : POLLOUT;
    }
    struct pollfd watched[] = {{.fd = stream->connection->client_fd, .events = events},
                               {.fd = stream->stop_fd, .events = POLLIN}};
    for (int64_t left_ms = 0; (left_ms = deadline_ms - clock_steady_ms()) > 0;) {
        if (poll(watched, COUNT_OF(watched), (int)left_ms) > 0) {
            return watched[1].revents == 0 ? STATUS_OK
                                           : fail(error, STATUS_FORBIDDEN, "it was stopped");
        }
    }
    stream->has_timed_out = true;
    return fail(error, STATUS_MALFORMED, "the client took too long");
}

static bool is_again(const struct client_stream *stream, ssize_t result)
{
    return stream->session == NULL ? result < 0 && (errno == EAGAIN || errno == EINTR)
                                   : result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED;
}

/* A client that names no server is served, since the real one is always told its own name. */
static bool names_its_host(struct client_stream *stream)
{
    char name[2 * HOST_LONGEST_NAME];
    size_t length = sizeof name;
    unsigned kind = 0;
    int result = gnutls_server_name_get(stream->session, name, &length, &kind, 0);
    if (result == GNUTLS_E_REQUESTED_DATA_NOT_AVAILABLE) {
        return true;
    }
    struct host named;
    const struct host *wanted = &stream->connection->host;
    bool is_host = result == GNUTLS_E_SUCCESS &&
                   host_parse(slice_make(name, length), &named, &(struct error){0}) == STATUS_OK;
    if (is_host && host_goes_by(wanted, &named)) {
        return true;
    }
    error_set(&stream->wrong_name, "the TLS server name is %s, and the connection is to %s",
              is_host ? named.name : "malformed", wanted->name);
    return false;
}

static int show_certificate(gnutls_session_t session, const struct gnutls_cert_retr_st *wishes,
                            gnutls_pcert_st **chain, unsigned *chain_length,
                            gnutls_ocsp_data_st **statuses, unsigned *status_count,
                            gnutls_privkey_t *key, unsigned *flags)
{
    (void)wishes;
    struct client_stream *stream = gnutls_session_get_ptr(session);
    *chain = &stream->leaf.certificate;
    *chain_length = 1;
    *statuses = NULL;
    *status_count = 0;
    *key = stream->leaf.key;
    *flags = 0;
    stream->has_shown_certificate = names_its_host(stream);
    return stream->has_shown_certificate ? 0 : -1;
}

static enum status start_session(struct client_stream *stream, struct error *error)
{
    static unsigned char HTTP_1_1[] = "http/1.1";
    const gnutls_datum_t protocol = {HTTP_1_1, sizeof HTTP_1_1 - 1};
    gnutls_session_t session = NULL;
    if (gnutls_certificate_allocate_credentials(&stream->credentials) != 0 ||
        gnutls_init(&session,
                    GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL | GNUTLS_NO_TICKETS) != 0) {
        return fail_memory(error);
    }
    stream->session = session;
    gnutls_session_set_ptr(session, stream);
    gnutls_transport_set_int(session, stream->connection->client_fd);
    gnutls_certificate_set_retrieve_function3(stream->credentials, show_certificate);
    return gnutls_set_default_priority(session) == 0 &&
                   gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, stream->credentials) ==
                       0 &&
                   gnutls_alpn_set_protocols(session, &protocol, 1, 0) == 0
               ? STATUS_OK
               : fail(error, STATUS_SYSTEM, "GnuTLS cannot be set up");
}

static enum status shake_hands(struct client_stream *stream, int64_t deadline_ms,
                               struct error *error)
{
    int result = 0;
    while (is_again(stream, result = gnutls_handshake(stream->session))) {
        enum status status = await(stream, POLLIN, deadline_ms, error);
        TRY(status == STATUS_OK ? status : fail_within(error, status, "TLS was not set up"));
    }
    if (result == GNUTLS_E_SUCCESS) {
        return STATUS_OK;
    }
    if (stream->wrong_name.message[0] != '\0') {
        gnutls_alert_send(stream->session, GNUTLS_AL_FATAL, GNUTLS_A_UNRECOGNIZED_NAME);
        return fail(error, STATUS_FORBIDDEN, "%s", stream->wrong_name.message);
    }
    gnutls_alert_send_appropriate(stream->session, result);
    if (result == GNUTLS_E_PREMATURE_TERMINATION || result == GNUTLS_E_PULL_ERROR ||
        result == GNUTLS_E_PUSH_ERROR) {
        return fail(error, STATUS_NOT_FOUND, "the client hung up");
    }
    if (stream->has_shown_certificate) {
        return fail(error, STATUS_FORBIDDEN,
                    "the client refused the sandbox's certificate. " CLIENT_STREAM_TRUST_ADVICE);
    }
    return fail(error, STATUS_MALFORMED, "TLS was not set up: %s", gnutls_strerror(result));
}

enum status client_stream_open(struct client_stream *stream,
                               const struct inspected_connection *connection,
                               struct authority *authority, int64_t deadline_ms,
                               struct error *error)
{
    stream->connection = connection;
    stream->stop_fd = -1;
    stream->storage = malloc(CLIENT_STREAM_INPUT_LIMIT);
    if (stream->storage == NULL) {
        return fail_memory(error);
    }
    stream->input = slice_make(stream->storage, 0);
    if (!connection->is_tls) {
        return STATUS_OK;
    }
    if (authority == NULL) {
        return fail(error, STATUS_UNAVAILABLE, "this sandbox has no certificate authority");
    }
    stream->is_broken = true;
    TRY(authority_issue(authority, &connection->host, &stream->leaf, error));
    TRY(start_session(stream, error));
    TRY(shake_hands(stream, deadline_ms, error));
    stream->is_broken = false;
    return STATUS_OK;
}

enum status client_stream_read_more(struct client_stream *stream, int64_t deadline_ms,
                                    struct error *error)
{
    if (stream->input.data != stream->storage) {
        stream->input.data = memmove(stream->storage, stream->input.data, stream->input.length);
    }
    for (size_t before = stream->input.length;;) {
        char *room = stream->storage + stream->input.length;
        size_t size = CLIENT_STREAM_INPUT_LIMIT - stream->input.length;
        ssize_t count = stream->session == NULL ? recv(stream->connection->client_fd, room, size, 0)
                                                : gnutls_record_recv(stream->session, room, size);
        stream->input.length += count > 0 ? (size_t)count : 0;
        if (count == FULL_RECORD_SIZE && size >= 2 * FULL_RECORD_SIZE) {
            continue; /* more is likely there, and large pieces are cheaper to pass on */
        }
        if (stream->input.length > before) {
            return STATUS_OK;
        }
        if (!is_again(stream, count)) {
            return fail(error, STATUS_MALFORMED, "the client hung up");
        }
        TRY(await(stream, POLLIN, deadline_ms, error));
    }
}

static void set_cork(const struct client_stream *stream, int is_corked)
{
    setsockopt(stream->connection->client_fd, IPPROTO_TCP, TCP_CORK, &is_corked, sizeof is_corked);
}

/* GnuTLS sends each record by itself. Corked, they leave together and wake the client once. */
enum status client_stream_write(struct client_stream *stream, struct slice bytes,
                                struct error *error)
{
    enum status status =
        stream->is_broken ? fail(error, STATUS_MALFORMED, "the client hung up") : STATUS_OK;
    const bool corks = stream->session != NULL && bytes.length > FULL_RECORD_SIZE;
    if (corks) {
        set_cork(stream, 1);
    }
    while (status == STATUS_OK && bytes.length > 0) {
        ssize_t count =
            stream->session == NULL
                ? send(stream->connection->client_fd, bytes.data, bytes.length, MSG_NOSIGNAL)
                : gnutls_record_send(stream->session, bytes.data, bytes.length);
        if (count > 0) {
            bytes = slice_from(bytes, (size_t)count);
        } else if (is_again(stream, count)) {
            status = await(stream, POLLOUT, clock_steady_ms() + WRITE_PATIENCE_MS, error);
        } else {
            status = fail(error, STATUS_MALFORMED, "the client hung up");
        }
    }
    if (corks) {
        set_cork(stream, 0);
    }
    stream->is_broken = status != STATUS_OK;
    return status;
}
