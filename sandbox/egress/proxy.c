#include "sandbox/egress/proxy.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>

#include "sandbox/egress/inspect/inspect.h"
#include "sandbox/egress/parse/http_parse.h"
#include "sandbox/egress/parse/tls_hello.h"
#include "sandbox/egress/question/connection_question.h"
#include "sandbox/egress/refusal.h"
#include "sandbox/egress/relay/relay.h"
#include "sandbox/egress/socket_wait.h"

#define THREAD_STACK_SIZE (512 * KIB)
#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

/* How long a client may be silent before it is taken to be waiting for the server. */
#define SILENCE_MS (2 * SECOND_MS)
#define SHORT_SILENCE_MS 200
#define WEB_SILENCE_MS (5 * MINUTE_MS)

struct connection {
    const struct proxy *proxy;
    int client_fd;
    struct host host;
    uint16_t port;          /* 0 until a client of the proxy's own port has said */
    bool awaits_tunnel;     /* it has sent CONNECT, and has no answer yet */
    bool is_for_proxy;      /* it has sent a request for an absolute URL */
    struct buffer seen;     /* its first bytes, which are still unread */
    enum protocol protocol; /* in which it can be told of a refusal */
    bool is_broken;
    bool counts_as_unsent;
};

static atomic_int open_connections;

static uint16_t client_port_of(const struct connection *connection)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {0};
    getpeername(connection->client_fd, &peer.any, &(socklen_t){sizeof peer});
    return ntohs(peer.any.sa_family == AF_INET6 ? peer.v6.sin6_port : peer.v4.sin_port);
}

static void note_sent(void *listener)
{
    struct connection *connection = listener;
    connection->proxy->host_log->unsent -= connection->counts_as_unsent;
    connection->counts_as_unsent = false;
}

/* Names the host in the message, and puts that in the host log. */
static enum status note_failure(const struct connection *connection, enum status status,
                                struct error *error)
{
    const struct host_label label = host_label_of(&connection->host, connection->port);
    error_prefix(error, "%s", label.text);
    (status_is_fault(status) ? host_log_unreached : host_log_refuse)(connection->proxy->host_log,
                                                                     &label, error->message);
    return status;
}

static enum status read_target(struct connection *connection, struct error *error)
{
    const int64_t deadline_ms = clock_steady_ms() + PROXY_HEAD_MS;
    connection->protocol = PROTOCOL_HTTP;
    size_t size = 0;
    while ((size = http_head_size(buffer_slice(&connection->seen))) == 0) {
        if (connection->seen.length == HTTP_HEAD_LIMIT) {
            return fail(error, STATUS_TOO_LARGE, "the headers are over %zu bytes", HTTP_HEAD_LIMIT);
        }
        if (!socket_peek_more(connection->client_fd, &connection->seen, deadline_ms)) {
            return fail(error, STATUS_MALFORMED,
                        clock_steady_ms() < deadline_ms ? "the request ends within its headers"
                                                        : "the headers took too long to arrive");
        }
    }
    buffer_truncate(&connection->seen, size);
    struct proxy_request request;
    TRY(http_parse_target(buffer_slice(&connection->seen), &request, error));
    connection->host = request.host;
    connection->port = request.port;
    connection->awaits_tunnel = request.is_tunnel;
    connection->is_for_proxy = !request.is_tunnel;
    if (request.is_tunnel) {
        socket_skip(connection->client_fd, size);
        buffer_reset(&connection->seen);
    }
    return STATUS_OK;
}

static void open_tunnel(struct connection *connection)
{
    if (connection->awaits_tunnel) {
        send(connection->client_fd, TUNNEL_OPEN, strlen(TUNNEL_OPEN), MSG_NOSIGNAL);
        connection->awaits_tunnel = false;
        connection->protocol = PROTOCOL_UNKNOWN;
    }
}

/* The server is connected to before the client has spoken, since some servers speak first. */
static enum status relay_to(struct connection *connection, int own_fd, struct error *error)
{
    AUTO_CLOSE int server_fd = own_fd;
    AUTO_NAME_GUARD struct name_guard guard =
        name_guard_make(&connection->host, connection->port, connection->is_for_proxy);
    if (own_fd >= 0) {
        name_guard_relax(&guard);
    }
    enum status status = name_guard_from_client(&guard, buffer_slice(&connection->seen), error);
    if (status == STATUS_OK) {
        socket_skip(connection->client_fd, connection->seen.length);
        buffer_release(&connection->seen);
        if (own_fd < 0) {
            TRY(proxy_connect(connection->proxy, &connection->host, connection->port, &server_fd,
                              error));
        }
        open_tunnel(connection);
        const struct relay relay = {connection->client_fd, server_fd, &guard,
                                    PROXY_HEAD_MS,         note_sent, connection};
        status = relay_run(&relay, &connection->is_broken, error);
    }
    connection->protocol = guard.protocol == PROTOCOL_UNKNOWN ? PROTOCOL_OTHER : guard.protocol;
    return status == STATUS_OK || own_fd >= 0 ? status : note_failure(connection, status, error);
}

static enum status ask_about(const struct connection *connection, bool is_unlisted,
                             struct error *error)
{
    const struct connection_subject subject = {
        .label = host_label_of(&connection->host, connection->port),
        .is_unlisted = is_unlisted,
        .client_fd = connection->client_fd,
        .client_port = client_port_of(connection),
    };
    return connection_question_ask(connection->proxy, &subject, error);
}

static bool is_web_port(uint16_t port)
{
    return port == 80 || port == 443;
}

/* FTP, Telnet, SMTP, POP3, IMAP and MySQL. */
static bool server_speaks_first(uint16_t port)
{
    return port == 21 || port == 23 || port == 25 || port == 587 || port == 110 || port == 143 ||
           port == 3306;
}

static void learn_protocol(struct connection *connection, int64_t silence_ms)
{
    int64_t deadline_ms = clock_steady_ms() + silence_ms;
    while (connection->protocol == PROTOCOL_UNKNOWN &&
           socket_peek_more(connection->client_fd, &connection->seen, deadline_ms)) {
        connection->protocol = protocol_of(buffer_slice(&connection->seen));
        if (silence_ms > SILENCE_MS) {
            deadline_ms = clock_steady_ms() + SILENCE_MS;
            silence_ms = SILENCE_MS;
        }
    }
}

static enum status read_hello(struct connection *connection, struct tls_hello *hello,
                              struct error *error)
{
    const int64_t deadline_ms = clock_steady_ms() + PROXY_HEAD_MS;
    do {
        TRY(tls_hello_read(buffer_slice(&connection->seen), hello, error));
        if (hello->size > 0) {
            return tls_hello_check_name(hello, &connection->host, !hello->rules_out_http1, error);
        }
    } while (socket_peek_more(connection->client_fd, &connection->seen, deadline_ms));
    return fail(error, STATUS_MALFORMED, "the TLS ClientHello did not all arrive");
}

static enum status inspect(struct connection *connection, struct error *error)
{
    const uint16_t port = connection->port;
    const int64_t silence_ms = server_speaks_first(port) ? SHORT_SILENCE_MS : SILENCE_MS;
    open_tunnel(connection);
    learn_protocol(connection, is_web_port(port) ? WEB_SILENCE_MS : silence_ms);
    if (connection->seen.length == 0 &&
        (is_web_port(port) || socket_has_hung_up(connection->client_fd))) {
        return STATUS_OK; /* a probe, or a pool's spare: nothing to trouble a person with */
    }
    const bool is_tls = connection->protocol == PROTOCOL_TLS;
    struct tls_hello hello = {0};
    const enum status status = is_tls ? read_hello(connection, &hello, error) : STATUS_OK;
    if (status != STATUS_OK) {
        return note_failure(connection, status, error);
    }
    if (is_tls ? hello.rules_out_http1 : connection->protocol != PROTOCOL_HTTP) {
        TRY(ask_about(connection, false, error));
        return relay_to(connection, -1, error);
    }
    note_sent(connection);
    buffer_release(&connection->seen);
    connection->is_broken = !inspect_serve(
        connection->proxy,
        &(struct inspected_connection){connection->client_fd, client_port_of(connection),
                                       connection->host, port, is_tls});
    return STATUS_OK;
}

static int connect_own_server(const struct connection *connection)
{
    const struct own_servers *own = &connection->proxy->own_servers;
    const struct host *host = &connection->host;
    const bool is_loopback =
        host->is_address ? host_classify(&host->address) == HOST_LOOPBACK : host_is_localhost(host);
    return own->connect != NULL && is_loopback &&
                   host_reach_of(false, &connection->proxy->rules.network.hosts, host,
                                 connection->port) == HOST_REACH_NONE
               ? own->connect(own->context, host, connection->port)
               : -1;
}

static enum status serve(struct connection *connection, struct error *error)
{
    const struct egress_rules *rules = &connection->proxy->rules;
    if (connection->port == 0) {
        TRY(read_target(connection, error));
        const int own_fd = connect_own_server(connection);
        if (own_fd >= 0) {
            return relay_to(connection, own_fd, error);
        }
    }
    if (egress_permit_host(rules, &connection->host, connection->port, error) != STATUS_OK) {
        const struct host_label label = host_label_of(&connection->host, connection->port);
        host_log_refuse(connection->proxy->host_log, &label, error->message);
        return STATUS_FORBIDDEN;
    }
    if (egress_is_unlisted(rules, &connection->host, connection->port)) {
        TRY(ask_about(connection, true, error));
    }
    return egress_is_inspected(rules, &connection->host, connection->port)
               ? inspect(connection, error)
               : relay_to(connection, -1, error);
}

static void *serve_connection(void *owned_connection)
{
    AUTO_FREE struct connection *connection = owned_connection;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    socket_tune(connection->client_fd);
    struct error error;
    const enum status status = serve(connection, &error);
    note_sent(connection);
    if (status != STATUS_OK) {
        learn_protocol(connection, SHORT_SILENCE_MS);
        connection->is_broken =
            !refusal_send(connection->client_fd, connection->protocol, status, &error);
    }
    (connection->is_broken ? socket_abort : socket_linger)(connection->client_fd);
    close(connection->client_fd);
    buffer_release(&connection->seen);
    open_connections--;
    return NULL;
}

static enum status start_thread(const struct connection *model, struct error *error)
{
    if (open_connections >= PROXY_CONNECTION_LIMIT) {
        return fail(error, STATUS_THROTTLED, "a run may have at most %d connections open",
                    PROXY_CONNECTION_LIMIT);
    }
    struct connection *connection = malloc(sizeof *connection);
    if (connection == NULL) {
        return fail_memory(error);
    }
    *connection = *model;
    open_connections++;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_t thread;
    const int failure = pthread_create(&thread, &attributes, serve_connection, connection);
    pthread_attr_destroy(&attributes);
    if (failure != 0) {
        open_connections--;
        free(connection);
        return fail(error, STATUS_THROTTLED, "cannot start a thread");
    }
    return STATUS_OK;
}

void proxy_take(const struct proxy *proxy, int client_fd, const struct host *host, uint16_t port)
{
    struct connection model = {
        .proxy = proxy,
        .client_fd = client_fd,
        .seen = buffer_make(HTTP_HEAD_LIMIT),
        .counts_as_unsent = true,
    };
    if (host != NULL) {
        model.host = *host;
        model.port = port;
    }
    proxy->host_log->unsent++;
    struct error error;
    const enum status status = start_thread(&model, &error);
    if (status == STATUS_OK) {
        return;
    }
    if (host == NULL) {
        refusal_send(client_fd, PROTOCOL_HTTP, status, &error);
    } else {
        note_failure(&model, status, &error);
        socket_abort(client_fd);
    }
    note_sent(&model);
    close(client_fd);
}
