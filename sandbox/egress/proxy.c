#include "sandbox/egress/proxy.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#include "sandbox/egress/relay.h"
#include "sandbox/egress/socket_wait.h"

#define THREAD_STACK_SIZE (512 * KIB)
#define LINGER_MS SECOND_MS
#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

struct connection {
    int client_fd;
    const struct proxy *proxy;
    struct host host;
    uint16_t port; /* 0: the proxy's own */
};

static atomic_int open_connections;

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

static enum status read_head(int client_fd, struct buffer *received, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + PROXY_HEAD_MS;
    while (http_parse_head_size(buffer_slice(received)) == 0) {
        char chunk[4 * KIB];
        size_t room = HTTP_HEAD_LIMIT - received->length;
        if (room == 0) {
            return fail(error, STATUS_TOO_LARGE, "the headers are over %zu bytes", HTTP_HEAD_LIMIT);
        }
        if (!socket_wait(client_fd, POLLIN, deadline_ms)) {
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

static enum status reach(const struct proxy *proxy, const struct host *host, uint16_t port,
                         int *server_fd, struct error *error)
{
    TRY(proxy_permit(proxy, host, port, error));
    if (egress_is_unlisted(&proxy->rules, host, port) ||
        egress_is_inspected(&proxy->rules, host, port)) {
        return fail(error, STATUS_FORBIDDEN, "%s needs a decision", host->name);
    }
    return proxy_connect(proxy, host, port, server_fd, error);
}

static enum status serve_request(const struct connection *connection, struct error *error)
{
    socket_tune(connection->client_fd);
    if (connection->port != 0) {
        AUTO_CLOSE int server_fd = -1;
        TRY(reach(connection->proxy, &connection->host, connection->port, &server_fd, error));
        relay_run(connection->client_fd, server_fd,
                  &(struct relay_opening){slice_of(""), slice_of(""), UINT64_MAX, true});
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer received = buffer_make(HTTP_HEAD_LIMIT);
    TRY(read_head(connection->client_fd, &received, error));
    size_t size = http_parse_head_size(buffer_slice(&received));
    struct proxy_request request;
    AUTO_BUFFER struct buffer onward = buffer_make(3 * HTTP_HEAD_LIMIT);
    TRY(http_parse_request(slice_upto(buffer_slice(&received), size), &request, &onward, error));
    struct slice early = slice_upto(slice_from(buffer_slice(&received), size), request.body_bytes);
    buffer_append(&onward, early);
    TRY(buffer_check(&onward, error));

    AUTO_CLOSE int server_fd = -1;
    TRY(reach(connection->proxy, &request.host, request.port, &server_fd, error));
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
    socket_linger(connection->client_fd);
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

void proxy_take(const struct proxy *proxy, int client_fd, const struct host *host, uint16_t port)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    struct connection model = {.client_fd = client_fd, .proxy = proxy};
    if (host != NULL) {
        model.host = *host;
        model.port = port;
    }
    struct error error;
    enum status status = start_thread(&model, &attributes, &error);
    pthread_attr_destroy(&attributes);
    if (status != STATUS_OK) {
        refuse(client_fd, status, &error);
        close(client_fd);
    }
}
