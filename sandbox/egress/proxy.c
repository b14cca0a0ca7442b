#include "sandbox/egress/proxy.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#include "sandbox/egress/relay.h"

#define THREAD_STACK_SIZE (512 * KIB)
#define LINGER_MS SECOND_MS
#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

DEFINE_CLEANUP(cleanup_addresses, struct addrinfo, freeaddrinfo)

struct connection {
    int client_fd;
    const struct egress_rules *rules;
    struct host_log *host_log;
};

static atomic_int open_connections;

static bool wait_for(int fd, short events, int64_t deadline_ms)
{
    for (int64_t left_ms = 0; (left_ms = deadline_ms - clock_steady_ms()) > 0;) {
        if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)left_ms) > 0) {
            return true;
        }
    }
    return false;
}

static int http_status_of(enum status status)
{
    switch (status) {
    case STATUS_MALFORMED:
    case STATUS_INVALID:
        return 400;
    case STATUS_FORBIDDEN:
        return 403;
    case STATUS_TOO_LARGE:
        return 431;
    case STATUS_THROTTLED:
        return 503;
    default:
        return 502;
    }
}

/* The reason goes in the status line too: of a refused tunnel, most clients show no more. */
static void refuse(int client_fd, enum status status, struct error *error)
{
    error_prefix(error, "Assent's proxy");
    for (char *at = error->message; *at != '\0'; at++) {
        if (*at < ' ' || *at > '~') {
            *at = '?';
        }
    }
    AUTO_BUFFER struct buffer reply = buffer_make(4 * KIB);
    buffer_printf(&reply,
                  "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n%s\n",
                  http_status_of(status), error->message, strlen(error->message) + 1,
                  error->message);
    send(client_fd, buffer_text(&reply), reply.length, MSG_NOSIGNAL);
}

/* Closing with unread bytes resets the connection, and the client could lose the reply. */
static void linger(int client_fd)
{
    shutdown(client_fd, SHUT_WR);
    int64_t deadline_ms = clock_steady_ms() + LINGER_MS;
    char ignored[4 * KIB];
    while (wait_for(client_fd, POLLIN, deadline_ms) &&
           recv(client_fd, ignored, sizeof ignored, 0) > 0) {
    }
}

static enum status read_head(int client_fd, struct buffer *received, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + PROXY_HEAD_MS;
    while (http_parse_head_size(buffer_slice(received)) == 0) {
        char chunk[4 * KIB];
        size_t room = HTTP_HEAD_LIMIT - received->length;
        if (room == 0) {
            return fail(error, STATUS_TOO_LARGE, "the headers are over %zu bytes", HTTP_HEAD_LIMIT);
        }
        if (!wait_for(client_fd, POLLIN, deadline_ms)) {
            return fail(error, STATUS_MALFORMED, "the headers took too long to arrive");
        }
        ssize_t count = recv(client_fd, chunk, room < sizeof chunk ? room : sizeof chunk, 0);
        if (count <= 0) {
            return fail(error, STATUS_MALFORMED, "the request ends within its headers");
        }
        buffer_append(received, slice_make(chunk, (size_t)count));
        TRY(buffer_check(received, error));
    }
    return STATUS_OK;
}

static void send_promptly(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* Gives a socket, or -1 and errno. */
static int connect_to(const struct addrinfo *address)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        return -1;
    }
    int failure = ETIMEDOUT;
    if (wait_for(fd, POLLOUT, clock_steady_ms() + PROXY_CONNECT_MS)) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    }
    errno = failure;
    return failure == 0 ? fd_take(&fd) : -1;
}

static enum status resolve(const struct proxy_request *request, struct addrinfo **addresses,
                           struct error *error)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", request->port);
    const struct addrinfo hints = {
        .ai_socktype = SOCK_STREAM,
        .ai_flags = AI_NUMERICSERV | (request->host.is_address ? AI_NUMERICHOST : 0),
    };
    int failure = getaddrinfo(request->host.name, port, &hints, addresses);
    return failure == 0 ? STATUS_OK
                        : fail(error, STATUS_UNAVAILABLE, "cannot resolve %s: %s",
                               request->host.name, gai_strerror(failure));
}

/* The name is resolved once, and each address is checked just before it is connected to. */
static enum status reach(const struct connection *connection, const struct proxy_request *request,
                         const struct host_label *label, int *server_fd, struct error *error)
{
    TRY(egress_permit_host(connection->rules, &request->host, request->port, error));
    CLEANUP(cleanup_addresses) struct addrinfo *addresses = NULL;
    enum status resolved = resolve(request, &addresses, error);
    int attempts = 0;
    struct error refusal = {0};
    for (const struct addrinfo *address = addresses;
         address != NULL && *server_fd < 0 && attempts < PROXY_ADDRESS_LIMIT;
         address = address->ai_next) {
        if (egress_permit_address(connection->rules, &request->host, request->port,
                                  address->ai_addr, &refusal) != STATUS_OK) {
            continue;
        }
        if (!host_log_add(&connection->host_log->contacted, label)) {
            return fail(error, STATUS_FORBIDDEN, "a run may contact at most %d hosts",
                        HOST_LOG_LIMIT);
        }
        attempts++;
        *server_fd = connect_to(address);
        error_set_errno(error, "cannot connect to %s", label->text);
    }
    if (*server_fd >= 0) {
        return STATUS_OK;
    }
    return resolved != STATUS_OK || attempts > 0
               ? STATUS_UNAVAILABLE
               : fail(error, STATUS_FORBIDDEN, "%s", refusal.message);
}

static enum status serve_request(const struct connection *connection, struct error *error)
{
    AUTO_BUFFER struct buffer received = buffer_make(HTTP_HEAD_LIMIT);
    TRY(read_head(connection->client_fd, &received, error));
    size_t size = http_parse_head_size(buffer_slice(&received));
    struct proxy_request request;
    AUTO_BUFFER struct buffer onward = buffer_make(3 * HTTP_HEAD_LIMIT);
    TRY(http_parse_request(slice_upto(buffer_slice(&received), size), &request, &onward, error));
    struct slice early = slice_upto(slice_from(buffer_slice(&received), size), request.body_bytes);
    buffer_append(&onward, early);
    TRY(buffer_check(&onward, error));

    struct host_label label = host_label_of(&request.host, request.port);
    AUTO_CLOSE int server_fd = -1;
    enum status status = reach(connection, &request, &label, &server_fd, error);
    if (status != STATUS_OK) {
        /* A name that did not resolve is listed too: the query for it left this machine. */
        struct host_log *host_log = connection->host_log;
        if (!host_log_add(status == STATUS_FORBIDDEN ? &host_log->refused : &host_log->contacted,
                          &label)) {
            host_log->refused_more = true;
        }
        return status;
    }
    send_promptly(connection->client_fd);
    send_promptly(server_fd);
    relay_run(connection->client_fd, server_fd,
              &(struct relay_opening){
                  .to_server = buffer_slice(&onward),
                  .to_client = slice_of(request.is_tunnel ? TUNNEL_OPEN : ""),
                  .upload_bytes = request.body_bytes - early.length,
                  .is_tunnel = request.is_tunnel,
              });
    return STATUS_OK;
}

static void *serve_connection(void *owned_connection)
{
    AUTO_FREE struct connection *connection = owned_connection;
    struct error error;
    enum status status = serve_request(connection, &error);
    if (status != STATUS_OK) {
        refuse(connection->client_fd, status, &error);
    }
    linger(connection->client_fd);
    close(connection->client_fd);
    open_connections--;
    return NULL;
}

static enum status start_thread(const struct connection *model, const pthread_attr_t *attributes,
                                struct error *error)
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
    pthread_t thread;
    if (pthread_create(&thread, attributes, serve_connection, connection) != 0) {
        open_connections--;
        free(connection);
        return fail(error, STATUS_THROTTLED, "cannot start a thread");
    }
    return STATUS_OK;
}

void proxy_serve(int listener_fd, const struct egress_rules *rules, struct host_log *host_log)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0 ||
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) != 0 ||
        pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE) != 0) {
        return;
    }
    for (;;) {
        int client_fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (client_fd < 0 && errno != EINTR && errno != ECONNABORTED) {
            return;
        }
        if (client_fd < 0) {
            continue;
        }
        struct error error;
        enum status status =
            start_thread(&(struct connection){client_fd, rules, host_log}, &attributes, &error);
        if (status != STATUS_OK) {
            refuse(client_fd, status, &error);
            close(client_fd);
        }
    }
}
