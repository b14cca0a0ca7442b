#include "gateway/http/server.h"

#include <netdb.h>

#include "base/clock.h"
#include "gateway/http/access_log.h"
#include "gateway/http/body_quota.h"
#include "gateway/http/certificate.h"
#include "gateway/http/connections.h"
#include "gateway/http/forwarded.h"
#include "gateway/http/problem.h"
#include "gateway/http/quota.h"
#include "gateway/http/route.h"

/* The slowest that a body may come, beyond `timeouts.request`. */
#define BODY_BYTES_PER_MS 64
#define IDLE_SECONDS 75 /* longer than load balancers keep a connection idle */

#define CONNECTION_MEMORY (12 * KIB) /* which bounds a request's head */
#define MOST_THREADS 8
#define MOST_AWAITED_WITH_TLS 2048

/* A client hears a refusal only once it has finished sending, so a body is read to its end. */
#define LARGEST_DISCARDED_BODY (8 * HTTP_BODY_LIMIT)

#define RECHECK_CALLER_AFTER_MS 2
#define FAREWELL_MS (3 * SECOND_MS)

struct http_server {
    struct http_parts parts;
    const struct services *services;
    struct MHD_Daemon *daemon;
    struct MHD_Response *last_resort;
    struct connections connections;
    struct quotas quotas;
    atomic_int open_requests;
    atomic_int paused_requests;
    atomic_bool is_stopping;
};

static void track_client(void *context, struct MHD_Connection *connection, void **tracked,
                         enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    if (event != MHD_CONNECTION_NOTIFY_STARTED) {
        if (*tracked != NULL) {
            connections_remove(&server->connections, TAKE(*tracked));
        }
        return;
    }
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const union MHD_ConnectionInfo *remote =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    struct host_address address;
    if (remote != NULL && host_address_from_socket(remote->client_addr, &address)) {
        *tracked = connections_add(&server->connections, fd, &address,
                                   clock_steady_ms() + server->parts.config->timeouts.request_ms);
    }
    if (*tracked == NULL) {
        shutdown(fd, SHUT_RDWR);
    }
}

static struct http_connection *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

struct http_load http_server_load(const struct http_server *server)
{
    return (struct http_load){server->open_requests, server->connections.limit};
}

void http_server_drop_slow_clients(struct http_server *server)
{
    connections_drop_late(&server->connections);
}

static enum status refuse_size(struct error *error)
{
    return fail(error, STATUS_TOO_LARGE, "the body is larger than the limit of 8 MB (%zu bytes)",
                HTTP_BODY_LIMIT);
}

static size_t largest_discarded(const struct request *request)
{
    return LARGEST_DISCARDED_BODY + (request->take_body == NULL ? 0 : POLICY_UPLOAD_LIMIT);
}

/* Before the body, so that no memory is spent on a stranger's. */
static enum status admit(struct request *request, const char *method, const char *path,
                         struct error *error)
{
    struct http_server *server = request->server;
    enum status status = forwarded_identify(request, error);
    TRY(access_log_begin(request, error));
    TRY(status);
    status = routes_admit(request, method, path, error);
    connections_assign(&server->connections, request->client,
                       request->caller == NULL ? NULL : &request->caller_id);
    TRY(status);
    TRY(quotas_take(&server->quotas, request->caller, &request->quota, error));
    if ((request->route->roles & ROUTE_STREAMS_BODY) != 0) {
        return TAKE(request->next)(request, error);
    }
    return request_declared_bytes(request) > HTTP_BODY_LIMIT ? refuse_size(error) : STATUS_OK;
}

enum MHD_Result http_server_reply_without_memory(struct http_server *server,
                                                 struct MHD_Connection *connection)
{
    return MHD_queue_response(connection, MHD_HTTP_SERVICE_UNAVAILABLE, server->last_resort);
}

static enum MHD_Result begin_request(struct http_server *server, struct MHD_Connection *connection,
                                     const char *path, const char *method, void **slot)
{
    struct http_connection *client = client_of(connection);
    struct request *request = client == NULL ? NULL : calloc(1, sizeof *request);
    if (request == NULL) {
        return http_server_reply_without_memory(server, connection);
    }
    *slot = request;
    server->open_requests++;
    request->parts = &server->parts;
    request->services = server->services;
    request->server = server;
    request->connection = connection;
    request->client = client;
    request->body = buffer_make(HTTP_BODY_LIMIT);
    client->deadline_ms = clock_steady_ms() + server->parts.config->timeouts.request_ms;

    request->status = admit(request, method, path, &request->error);
    request->admitted_ms = clock_steady_ms();
    bool awaits_go_ahead = request_header(request, MHD_HTTP_HEADER_EXPECT) != NULL;
    if (request->status != STATUS_OK &&
        (awaits_go_ahead || request_declared_bytes(request) > largest_discarded(request))) {
        return request_proceed(request);
    }
    return MHD_YES;
}

static enum MHD_Result take_body(struct request *request, struct slice bytes)
{
    int64_t allowance_ms = (int64_t)(request->received_bytes % BODY_BYTES_PER_MS + bytes.length);
    request->client->deadline_ms += allowance_ms / BODY_BYTES_PER_MS;
    request->received_bytes += bytes.length;
    if (request->status != STATUS_OK) {
        return request->received_bytes > largest_discarded(request) ? MHD_NO : MHD_YES;
    }
    if (request->take_body != NULL) {
        request->status = request->take_body(request, bytes, &request->error);
    } else if (request->received_bytes > HTTP_BODY_LIMIT) {
        request->status = refuse_size(&request->error);
    } else {
        request->status = body_quota_keep(request, bytes, &request->error);
    }
    return MHD_YES;
}

/* A body can be held back, and a token withdrawn meanwhile. */
static void recheck_caller(struct request *request)
{
    if (request->status == STATUS_OK && request->refusal == STATUS_OK && request->caller != NULL &&
        clock_steady_ms() - request->admitted_ms > RECHECK_CALLER_AFTER_MS) {
        AUTO_TRANSACTION struct transaction transaction = {0};
        request->status = request_read(request, &transaction, &request->error);
    }
}

/* Called with the head, with each piece of the body, at its end, and again after each resume. */
static enum MHD_Result serve(void *server, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *upload,
                             size_t *upload_size, void **slot)
{
    (void)version;
    if (*slot == NULL) {
        return begin_request(server, connection, path, method, slot);
    }
    if (*upload_size > 0) {
        struct slice bytes = slice_make(upload, *upload_size);
        *upload_size = 0;
        return take_body(*slot, bytes);
    }
    struct request *request = *slot;
    if (atomic_exchange(&request->client->deadline_ms, CONNECTION_NO_DEADLINE) !=
        CONNECTION_NO_DEADLINE) {
        recheck_caller(request);
    }
    return request_proceed(request);
}

static void end_request(void *context, struct MHD_Connection *connection, void **slot,
                        enum MHD_RequestTerminationCode how)
{
    (void)connection, (void)how;
    struct http_server *server = context;
    struct request *request = TAKE(*slot);
    if (request != NULL) {
        request->client->deadline_ms = clock_steady_ms() + IDLE_SECONDS * SECOND_MS;
        access_log_end(request);
        body_quota_end(request);
        quotas_give_back(&server->quotas, request->quota);
        request_free(request);
        server->open_requests--;
    }
}

DEFINE_CLEANUP(cleanup_addresses, struct addrinfo, freeaddrinfo)

enum status http_listen(const struct config *config, struct config_listen *wanted, int *fd,
                        struct error *error)
{
    wanted->is_https = config->listen.is_https;
    TRY(remote_address_check_listening(wanted->host, wanted->is_https, &config->trusted_proxies,
                                       error));
    if (wanted->is_https) {
        TRY(certificate_load(&config->tls, config->folder, error));
    }
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    CLEANUP(cleanup_addresses) struct addrinfo *found = NULL;
    if (getaddrinfo(wanted->host, NULL, &hints, &found) != 0) {
        return fail(error, STATUS_INVALID, "%s is not an address", wanted->host);
    }
    in_port_t *port = found->ai_family == AF_INET6
                          ? &((struct sockaddr_in6 *)found->ai_addr)->sin6_port
                          : &((struct sockaddr_in *)found->ai_addr)->sin_port;
    *port = htons(wanted->port);
    const int on = 1;
    *fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(*fd, found->ai_addr, found->ai_addrlen) != 0 || listen(*fd, SOMAXCONN) != 0 ||
        getsockname(*fd, found->ai_addr, &found->ai_addrlen) != 0) {
        return fail_errno(error, "cannot listen on port %u of %s", wanted->port, wanted->host);
    }
    wanted->port = ntohs(*port);
    return STATUS_OK;
}

/*
 * Under epoll the library spins for as long as a TLS handshake waits for its client. So TLS gets
 * poll(), whose every round costs in proportion to the awaited clients, and fewer of those.
 */
static struct MHD_Daemon *start_daemon(struct http_server *server, int listener)
{
    struct MHD_OptionItem plain_options[] = {{MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem tls_options[] = {
        {MHD_OPTION_HTTPS_CERT_CALLBACK2, 0, (void *)certificate_retrieve},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)CERTIFICATE_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    bool is_https = server->parts.config->listen.is_https;
    unsigned mode =
        is_https ? MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_TLS : MHD_USE_EPOLL_INTERNAL_THREAD;
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    unsigned threads = cores < 2 ? 2 : cores > MOST_THREADS ? MOST_THREADS : (unsigned)cores;
    return MHD_start_daemon(
        mode | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, serve, server, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_THREAD_POOL_SIZE, threads, MHD_OPTION_CONNECTION_LIMIT,
        server->connections.limit, MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
        track_client, server, MHD_OPTION_NOTIFY_COMPLETED, end_request, server, MHD_OPTION_ARRAY,
        is_https ? tls_options : plain_options, MHD_OPTION_END);
}

enum status http_server_start(const struct http_parts *parts, const struct services *services,
                              int listener, struct http_server **server, struct error *error)
{
    AUTO_FREE struct http_server *started = calloc(1, sizeof *started);
    if (started == NULL || (started->last_resort = problem_make_last_resort()) == NULL) {
        fd_close(&listener);
        return fail_memory(error);
    }
    started->parts = *parts;
    started->services = services;
    connections_init(&started->connections,
                     parts->config->listen.is_https ? MOST_AWAITED_WITH_TLS : UINT_MAX);
    quotas_init(&started->quotas, started->connections.limit);
    started->daemon = start_daemon(started, listener);
    if (started->daemon == NULL) {
        enum status status = fail_errno(error, "cannot start the HTTP server");
        MHD_destroy_response(started->last_resort);
        return status;
    }
    *server = TAKE(started);
    return STATUS_OK;
}

bool http_server_note_pause(struct http_server *server)
{
    server->paused_requests++;
    if (server->is_stopping) {
        server->paused_requests--;
        return false;
    }
    return true;
}

void http_server_note_resume(struct http_server *server)
{
    server->paused_requests--;
}

bool http_server_suspend(struct request *request)
{
    if (!http_server_note_pause(request->server)) {
        return false;
    }
    connections_stop_awaiting(&request->server->connections, request->client);
    MHD_suspend_connection(request->connection);
    return true;
}

void http_server_resume(struct request *request)
{
    struct http_server *server = request->server;
    connections_await(&server->connections, request->client);
    MHD_resume_connection(request->connection);
    http_server_note_resume(server);
}

void http_server_stop(struct http_server *server)
{
    const useconds_t poll_us = 1000;
    server->is_stopping = true;
    /* The library aborts if it is stopped with a connection suspended. */
    int64_t until_ms = clock_steady_ms() + FAREWELL_MS;
    while (server->paused_requests > 0 ||
           (server->open_requests > 0 && clock_steady_ms() < until_ms)) {
        usleep(poll_us);
    }
    MHD_stop_daemon(server->daemon);
    MHD_destroy_response(server->last_resort);
    quotas_release(&server->quotas);
    free(server);
}
